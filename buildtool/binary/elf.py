"""Reads an ELF file as the dynamic loader does, through its dynamic segment.

pyelftools parses the records. The symbols are unpacked in bulk, which is a hundred times faster.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.construct import ConstructError

from buildtool.binary.elf_image import MAX_RECORDS, ElfImage
from buildtool.binary.elf_start_up import read_start_up
from buildtool.binary.model import BinaryFile, Export, FileKind, Import, SymbolKind
from buildtool.binary.source import (
    MAX_LIBRARIES,
    MAX_SYMBOLS,
    Malformed,
    Source,
    Span,
    Strings,
    find_span,
    within_limit,
)

# The key is the machine, the word size, and whether the file is little-endian.
_ARCHITECTURES = {
    ("EM_X86_64", 64, True): "x86_64",
    ("EM_AARCH64", 64, True): "aarch64",
    ("EM_PPC64", 64, True): "ppc64le",
    ("EM_PPC64", 64, False): "ppc64",
    ("EM_386", 32, True): "i686",
    ("EM_ARM", 32, True): "armv7l",
    ("EM_S390", 64, False): "s390x",
    ("EM_RISCV", 64, True): "riscv64",
    ("EM_LOONGARCH", 64, True): "loongarch64",
}
_GPUS = ("EM_CUDA", "EM_AMDGPU")
# By symbol type: OBJECT, FUNC, COMMON, TLS and GNU_IFUNC.
_KINDS: dict[int, SymbolKind] = {1: "data", 2: "function", 5: "data", 6: "tls", 10: "function"}
_STB_LOCAL, _STB_WEAK = 0, 2
_STV_INTERNAL, _STV_HIDDEN = 1, 2
_SHN_UNDEF, _SHN_ABS = 0, 0xFFF1
_PF_X, _SHF_EXECINSTR = 1, 4
_DF_1_PIE = 0x08000000
_VER_FLG_BASE, _VER_FLG_WEAK, _VERSYM_HIDDEN = 1, 2, 0x8000


def read(path: Path, source: Source) -> BinaryFile:
    """Describes an ELF file. Raises `Malformed` if it is damaged."""
    try:
        return _Elf(source).describe(path)
    except ConstructError as cause:
        raise Malformed(f"a record can't be parsed ({cause})") from None


class _Elf(ElfImage):
    def describe(self, path: Path) -> BinaryFile:
        machine = self.header.e_machine
        unknown = f"{str(machine).removeprefix('EM_').lower()} ({self.bits}-bit)"
        arch = _ARCHITECTURES.get((machine, self.bits, self.is_little), unknown)
        kind = self._kind()
        if kind == "other":
            return BinaryFile(path, "elf", arch, kind)
        for span in self.spans:
            self.source.require(span.offset, span.size, "a segment")
        strings = Strings(self.table("DT_STRTAB", self.tags.get("DT_STRSZ", 0)))
        needed = [strings.at(value) for tag, value in self.dynamic if tag == "DT_NEEDED"]
        within_limit(len(needed), MAX_LIBRARIES, "needed libraries")
        run_path = self.tags.get("DT_RUNPATH", self.tags.get("DT_RPATH"))
        run_paths = "" if run_path is None else strings.at(run_path)
        wanted = list(self._needed_versions(strings))
        versions: dict[int, tuple[str | None, str]] = dict(self._defined_versions(strings))
        versions.update((index, (library, name)) for index, library, name, _ in wanted)
        exports, imports = self._symbols(strings, versions)
        stack = self.segments("PT_GNU_STACK")
        start_up = read_start_up(self, strings)
        return BinaryFile(
            path,
            "elf",
            arch,
            kind,
            soname=strings.at(self.tags["DT_SONAME"]) if "DT_SONAME" in self.tags else None,
            needed=tuple(needed),
            run_paths=tuple(run_paths.split(":")) if run_paths else (),
            inherits_run_paths="DT_RUNPATH" not in self.tags,
            exports=tuple(exports),
            imports=tuple(imports),
            needed_versions=tuple((library, name) for _, library, name, weak in wanted if not weak),
            executable_stack=bool(stack[-1].p_flags & _PF_X) if stack else None,
            alignment=min(map(_alignment, self.loads)),
            thread_storage=start_up.thread_storage,
            constructors=start_up.constructors,
        )

    def _kind(self) -> FileKind:
        if self.header.e_type not in ("ET_DYN", "ET_EXEC") or not self.loads:
            return "other"
        if self.header.e_machine in _GPUS:
            return "other"
        if self.header.e_type == "ET_EXEC" or self.tags.get("DT_FLAGS_1", 0) & _DF_1_PIE:
            return "executable"
        if not self.dynamic:
            return "other"  # Split debug information keeps the headers but not their content.
        is_old_pie = self.segments("PT_INTERP") and "DT_SONAME" not in self.tags
        return "executable" if is_old_pie else "library"

    def _chain(self, record: Any, offset: int, link: str) -> Iterator[tuple[int, Any]]:
        """Yields the offset and the content of each record of a version table.

        The field that `link` names holds the distance from a record to the next one.
        """
        for _ in range(MAX_RECORDS):
            (entry,) = self.records(record, offset, 1, "a version table")
            yield offset, entry
            if not entry[link]:
                return
            offset += entry[link]
        raise Malformed("a version table has no end")

    def _defined_versions(self, strings: Strings) -> Iterator[tuple[int, tuple[None, str]]]:
        if "DT_VERDEF" not in self.tags:
            return
        structs = self.structs
        for offset, entry in self._chain(structs.Elf_Verdef, self.offset("DT_VERDEF"), "vd_next"):
            if not entry.vd_flags & _VER_FLG_BASE:
                (name,) = self.records(structs.Elf_Verdaux, offset + entry.vd_aux, 1, "a version")
                yield entry.vd_ndx, (None, strings.at(name.vda_name))

    def _needed_versions(self, strings: Strings) -> Iterator[tuple[int, str, str, bool]]:
        """Yields the index, library and name of each needed version, and whether it is optional."""
        if "DT_VERNEED" not in self.tags:
            return
        structs, count = self.structs, 0
        for offset, file in self._chain(structs.Elf_Verneed, self.offset("DT_VERNEED"), "vn_next"):
            library = strings.at(file.vn_file)
            for _, entry in self._chain(structs.Elf_Vernaux, offset + file.vn_aux, "vna_next"):
                count = within_limit(count + 1, MAX_RECORDS, "symbol versions")
                is_weak = bool(entry.vna_flags & _VER_FLG_WEAK)
                yield entry.vna_other, library, strings.at(entry.vna_name), is_weak

    def _code(self) -> list[Span]:
        sections = [s for s in self.sections if s.sh_flags & _SHF_EXECINSTR]
        return [Span(s.sh_addr, s.sh_size, s.sh_offset) for s in sections] or [
            Span(s.p_vaddr, s.p_memsz, s.p_offset) for s in self.loads if s.p_flags & _PF_X
        ]

    def _symbol_count(self) -> int:
        """Returns the number of dynamic symbols.

        No field holds that number, so it is worked out from a section header or from a hash table.
        """
        for section in self.sections:
            if section.sh_type == "SHT_DYNSYM":
                return int(section.sh_size // self.structs.Elf_Sym.sizeof())
        if "DT_HASH" in self.tags:
            return self._words(self.offset("DT_HASH"), 2)[1]
        if "DT_GNU_HASH" not in self.tags:
            return 0
        start = self.offset("DT_GNU_HASH")
        bucket_count, first_hashed, bloom_words, _ = self._words(start, 4)
        buckets = start + 16 + bloom_words * self.bits // 8
        last = max(self._words(buckets, bucket_count), default=0)
        if last < first_hashed:
            return first_hashed
        # The last bucket's chain ends at the last symbol, and its low bit says so.
        chains = buckets + 4 * (bucket_count - first_hashed)
        while last < MAX_SYMBOLS and not self._words(chains + 4 * last, 1)[0] & 1:
            last += 1
        return last + 1

    def _words(self, offset: int, count: int) -> tuple[int, ...]:
        within_limit(count, MAX_SYMBOLS, "hash buckets")
        return self.source.unpack(f"{self.order}{count}I", offset, "the hash table")

    def _symbols(
        self, strings: Strings, versions: dict[int, tuple[str | None, str]]
    ) -> tuple[list[Export], list[Import]]:
        count = within_limit(self._symbol_count(), MAX_SYMBOLS, "symbols")
        table = self.table("DT_SYMTAB", count * self.structs.Elf_Sym.sizeof())
        if self.bits == 64:
            rows: Iterator[tuple[Any, ...]] = struct.iter_unpack(f"{self.order}IBBHQ8x", table)
        else:
            narrow = struct.iter_unpack(f"{self.order}II4xBBH", table)
            rows = ((name, *rest, value) for name, value, *rest in narrow)
        version_table = self.table("DT_VERSYM", 2 * count) or bytes(2 * count)
        indexes = struct.iter_unpack(f"{self.order}H", version_table)
        exports, imports, code = [], [], self._code()
        for (name_offset, info, other, section, value), (index,) in zip(
            rows, indexes, strict=False
        ):
            binding = info >> 4
            if binding == _STB_LOCAL or not name_offset:
                continue
            name = strings.at(name_offset)
            library, version = versions.get(index & ~_VERSYM_HIDDEN, (None, None))
            if section == _SHN_UNDEF:
                imports.append(Import(name, library, version, binding == _STB_WEAK))
            elif other & 3 in (_STV_INTERNAL, _STV_HIDDEN):
                continue
            elif section != _SHN_ABS or name != version:  # GNU ld makes each version a symbol.
                kind = _KINDS.get(info & 15) or ("function" if find_span(code, value) else "data")
                exports.append(Export(name, kind, version, not index & _VERSYM_HIDDEN))
        return exports, imports


def _alignment(segment: Any) -> int:
    """Returns the largest page size that a segment can be mapped with.

    That is the alignment that it declares, or less if its address and its offset in the file don't
    agree modulo that alignment.
    """
    bits = int(segment.p_align or 1) | abs(int(segment.p_vaddr - segment.p_offset))
    return bits & -bits
