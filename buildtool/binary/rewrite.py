"""Rewrites the names in a linked binary, with repairwheel, delvewheel, macholib and pyelftools."""

import io
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from delvewheel import _dll_utils
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerDefSection
from elftools.elf.hash import ELFHashTable
from elftools.elf.sections import SymbolTableSection
from macholib import mach_o
from macholib.MachO import MachO, lc_str_value
from macholib.ptypes import sizeof

from buildtool.base.errors import AuditError
from buildtool.binary.model import BinaryFile, Patch, patched

_VERSION_HASH_OFFSET = 8


@dataclass(frozen=True)
class LibraryNames:
    """The names and run paths that a binary should have inside a wheel."""

    own_name: str | None
    """Its new soname or install name, or `None` to keep the present one."""
    needed: Mapping[str, str]
    """For each library name that it asks for, the name of that library's file in the wheel."""
    folder: str = "."
    """The relative path from its own folder to the folder of those files."""
    run_paths: tuple[str, ...] = ()
    """The existing run paths to keep. All others are removed."""


def rename_libraries(file: Path, binary: BinaryFile, changes: LibraryNames) -> None:
    """Rewrites the library names and run paths in `file`, which is a copy of `binary`.

    Raises `AuditError` if the file can't be patched.
    """
    rewrite, advice = {
        "elf": (_rewrite_elf, "keep its section headers"),
        "pe": (_rewrite_pe, "strip it, since nothing may follow its last section"),
        "macho": (_rewrite_macho, "link it with -Wl,-headerpad_max_install_names"),
    }[binary.format]
    try:
        rewrite(file, binary, changes)
    except OSError:
        raise
    except Exception as cause:  # The patchers have no error class of their own.
        reason = " ".join(str(cause).split()).partition(". ")[0]
        raise AuditError(
            f"cannot rewrite the library names in {binary.path}: {reason}",
            hint=f"{advice}; or link its dependencies statically.",
        ) from None


def _from(origin: str, folder: str) -> str:
    return origin if folder == "." else f"{origin}/{folder}"


def _rewrite_elf(file: Path, binary: BinaryFile, changes: LibraryNames) -> None:
    own = [_from("$ORIGIN", changes.folder)]
    with file.open("r+b") as stream:
        from repairwheel.linux.elffile import ElfFile

        ElfFile(stream).rewrite(
            new_soname=changes.own_name.encode() if changes.own_name else None,
            new_rpath=":".join((*own * bool(changes.needed), *changes.run_paths)).encode(),
            needed_replacements={old.encode(): new.encode() for old, new in changes.needed.items()},
        )


def _rewrite_pe(file: Path, binary: BinaryFile, changes: LibraryNames) -> None:
    renamed = {old: new for old, new in changes.needed.items() if old.lower() != new.lower()}
    if renamed:
        _dll_utils.replace_needed(str(file), list(renamed), renamed, strip=False, direct=True)


def _rewrite_macho(file: Path, binary: BinaryFile, changes: LibraryNames) -> None:
    folder = _from("@loader_path", changes.folder)
    names = {old: f"{folder}/{new}" for old, new in changes.needed.items()}
    if changes.own_name and binary.soname:
        names[binary.soname] = f"@rpath/{changes.own_name}"
    image, staying = MachO(str(file)), [path.encode() for path in changes.run_paths]
    for header in image.headers:
        kept = []
        for command, fields, data in header.commands:
            # The wheel's libraries are now named by their paths, so they need no run path.
            if command.cmd == mach_o.LC_RPATH and data.rstrip(b"\0") not in staying:
                header.sizediff -= command.cmdsize
                continue
            content = data
            if isinstance(fields, mach_o.dylib_command):
                old = lc_str_value(fields.name, (command, fields, data)).decode(errors="replace")
                if old in names:
                    text = names[old].encode()
                    content = text + bytes(8 - len(text) % 8)
                    header.sizediff += len(content) - len(data)
                    fields.name = sizeof(command) + sizeof(fields)
                    command.cmdsize = fields.name + len(content)
            kept.append((command, fields, content))
        header.commands, header.header.ncmds = kept, len(kept)
    with file.open("r+b") as stream:
        image.write(stream)
    if binary.is_signed or len(image.headers) > 1:
        from repairwheel.macos import machosign

        machosign.ad_hoc_sign(str(file))


def rename_version(file: Path, old: str, new: str) -> None:
    """Renames a symbol version that an ELF file defines, in place. The length must not change."""
    data = file.read_bytes()
    elf = ELFFile(io.BytesIO(data))
    section = elf.get_section_by_name(".gnu.version_d")
    assert isinstance(section, GNUVerDefSection)
    assert len(old) == len(new)
    offset, patches = section["sh_offset"], list[Patch]()
    for version, names in section.iter_versions():
        if (name := next(names)).name == old:
            hashed = struct.pack("<I" if elf.little_endian else ">I", ELFHashTable.elf_hash(new))
            text = Patch(section.stringtable["sh_offset"] + name["vda_name"], new.encode())
            patches += (Patch(offset + _VERSION_HASH_OFFSET, hashed), text)
        offset += version["vd_next"]
    file.write_bytes(patched(data, patches))


def replace_initials(file: Path, is_chosen: Callable[[str], bool], initial: str) -> None:
    """Gives some of an ELF file's dynamic symbols another first letter, in place.

    GNU's hash table would have to be sorted again, so a file that defines any of these symbols
    must be linked with `--hash-style=sysv`. Undefined symbols are not in that table.
    """
    data = file.read_bytes()
    elf = ELFFile(io.BytesIO(data))
    table = elf.get_section_by_name(".dynsym")
    assert isinstance(table, SymbolTableSection)
    names, patches = [], []
    for symbol in table.iter_symbols():
        names.append(symbol.name)
        if symbol.name and is_chosen(symbol.name):
            names[-1] = initial + symbol.name[1:]
            offset = table.stringtable["sh_offset"] + symbol["st_name"]
            patches.append(Patch(offset, initial.encode()))
    if hashes := elf.get_section_by_name(".hash"):
        order, start = "<" if elf.little_endian else ">", hashes["sh_offset"]
        buckets = [0] * struct.unpack_from(f"{order}I", data, start)[0]
        chains = [0] * len(names)
        for index, name in enumerate(names[1:], 1):
            bucket = ELFHashTable.elf_hash(name) % len(buckets)
            chains[index], buckets[bucket] = buckets[bucket], index
        words = (*buckets, *chains)
        patches.append(Patch(start + 8, struct.pack(f"{order}{len(words)}I", *words)))
    file.write_bytes(patched(data, patches))
