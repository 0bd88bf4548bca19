"""Reads Mach-O files with macholib's records.

macholib's own `MachO` class is not used, because it would read every section into memory.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from macholib import mach_o
from macholib.ptypes import sizeof

from buildtool.binary.model import BinaryFile, Export, FileKind, Import, SymbolKind
from buildtool.binary.source import (
    MAX_CONSTRUCTORS,
    MAX_LIBRARIES,
    MAX_SYMBOLS,
    MAX_TABLE_BYTES,
    Malformed,
    Source,
    Span,
    Strings,
    code_at,
    decode,
    find_span,
    within_limit,
)

_ARCHITECTURES = {0x1000007: "x86_64", 0x100000C: "aarch64", 7: "i686", 12: "armv7l"}
_KINDS: dict[int, FileKind] = {
    mach_o.MH_EXECUTE: "executable",
    mach_o.MH_DYLIB: "library",
    mach_o.MH_BUNDLE: "library",
}
_OPTIONAL = (mach_o.LC_LOAD_WEAK_DYLIB, mach_o.LC_LAZY_LOAD_DYLIB)
_LOADS = (mach_o.LC_LOAD_DYLIB, mach_o.LC_REEXPORT_DYLIB, mach_o.LC_LOAD_UPWARD_DYLIB, *_OPTIONAL)
_HOLDS_INSTRUCTIONS = 0x80000400
_EXPORT_KIND, _EXPORT_THREAD_LOCAL, _EXPORT_REEXPORT = 3, 1, 8
# By section type: S_MOD_INIT_FUNC_POINTERS holds pointers, and S_INIT_FUNC_OFFSETS offsets.
_CONSTRUCTOR_LISTS = {0x9: "Q", 0x16: "I"}
_CHAINED_TARGET = (1 << 36) - 1  # A chained fixup uses a pointer's upper bits for itself.
_PLATFORM_MACOS = 1
_COMMAND_HEADER = 8


def read(path: Path, source: Source, arch: str | None) -> BinaryFile:
    """Describes a Mach-O file. Raises `Malformed` if it is damaged.

    From a universal file it reads the part for `arch`, or the first part if there is none for it.
    """
    part = _pick_part(source, arch)
    if part.read(0, 8, "the header") == b"!<arch>\n":  # A universal static library.
        return BinaryFile(path, "macho", "unknown", "other")
    return _MachO(part).describe(path)


def c_name(symbol: str) -> str:
    """Returns a symbol's name as C spells it, without Mach-O's leading underscore."""
    return symbol.removeprefix("_")


def _parse(record: Any, data: bytes, offset: int = 0, order: str = ">") -> Any:
    size = sizeof(record)
    if offset + size > len(data):
        raise Malformed("a load command is cut short")
    return record.from_str(data[offset : offset + size], _endian_=order)


def _pick_part(source: Source, arch: str | None) -> Source:
    magic, count = source.unpack(">II", 0, "the header")
    if magic not in (mach_o.FAT_MAGIC, mach_o.FAT_MAGIC_64):
        return source
    record = mach_o.fat_arch if magic == mach_o.FAT_MAGIC else mach_o.fat_arch64
    table = source.read(8, count * sizeof(record), "the list of architectures")
    parts = [_parse(record, table, number * sizeof(record)) for number in range(count)]
    part = next((p for p in parts if _ARCHITECTURES.get(p.cputype, "") == arch), parts[0])
    return source.part(part.offset, part.size, "an architecture's part")


class _MachO:
    def __init__(self, source: Source) -> None:
        (magic,) = source.unpack("<I", 0, "the header")
        if magic not in (mach_o.MH_MAGIC, mach_o.MH_MAGIC_64, mach_o.MH_CIGAM, mach_o.MH_CIGAM_64):
            raise Malformed("an architecture's part has no header")
        self.source = source
        self.order = "<" if magic in (mach_o.MH_MAGIC, mach_o.MH_MAGIC_64) else ">"
        self.is_wide = magic in (mach_o.MH_MAGIC_64, mach_o.MH_CIGAM_64)
        record = mach_o.mach_header_64 if self.is_wide else mach_o.mach_header
        self.header = _parse(record, source.read(0, sizeof(record), "the header"), 0, self.order)
        table = source.read(sizeof(record), self.header.sizeofcmds, "the load commands")
        self.commands: list[tuple[int, bytes]] = []
        offset = 0
        for _ in range(within_limit(self.header.ncmds, 2 * MAX_LIBRARIES, "load commands")):
            kind, size = struct.unpack_from(f"{self.order}II", table, offset)
            if not _COMMAND_HEADER <= size <= len(table) - offset:
                raise Malformed("a load command has an impossible size")
            self.commands.append((kind, table[offset : offset + size]))
            offset += size

    def describe(self, path: Path) -> BinaryFile:
        arch = _ARCHITECTURES.get(self.header.cputype, f"CPU type {self.header.cputype:#x}")
        kind = _KINDS.get(self.header.filetype, "other")
        if kind == "other":
            return BinaryFile(path, "macho", arch, kind)
        needed = self._names(*_LOADS)
        segments = self._records(mach_o.LC_SEGMENT, mach_o.LC_SEGMENT_64)
        boundaries = 0
        for segment, _ in segments:
            self.source.require(segment.fileoff, segment.filesize, "a segment")
            boundaries |= segment.vmaddr | segment.fileoff
        sections = list(self._sections(segments))
        code = [span for flags, span in sections if flags & _HOLDS_INSTRUCTIONS]
        return BinaryFile(
            path,
            "macho",
            arch,
            kind,
            soname=next(iter(self._names(mach_o.LC_ID_DYLIB)), None),
            needed=needed,
            optional=self._names(*_OPTIONAL),
            reexported=self._names(mach_o.LC_REEXPORT_DYLIB),
            run_paths=self._names(mach_o.LC_RPATH),
            inherits_run_paths=True,
            exports=tuple(self._exports(code)),
            imports=tuple(self._imports(needed)),
            alignment=boundaries & -boundaries or None,
            minimum_os=self._minimum_os(),
            is_signed=bool(self._records(mach_o.LC_CODE_SIGNATURE)),
            constructors=code_at(self.source, code, self._constructors(sections)),
        )

    def _records(self, *kinds: int) -> list[tuple[Any, bytes]]:
        """Returns each load command of these kinds, both parsed and as bytes."""
        return [
            (_parse(mach_o.LC_REGISTRY[kind], data, _COMMAND_HEADER, self.order), data)
            for kind, data in self.commands
            if kind in kinds
        ]

    def _names(self, *kinds: int) -> tuple[str, ...]:
        """Returns the string of each load command of these kinds. Its first field locates it."""
        return tuple(
            decode(data[struct.unpack_from(f"{self.order}8xI", data)[0] :].partition(b"\0")[0])
            for kind, data in self.commands
            if kind in kinds
        )

    def _minimum_os(self) -> str | None:
        builds = [record for record, _ in self._records(mach_o.LC_BUILD_VERSION)]
        versions = [build.minos for build in builds if build.platform == _PLATFORM_MACOS]
        versions += [old.version for old, _ in self._records(mach_o.LC_VERSION_MIN_MACOSX)]
        return f"{versions[0] >> 16}.{versions[0] >> 8 & 0xFF}" if versions else None

    def _sections(self, segments: list[tuple[Any, bytes]]) -> Iterator[tuple[int, Span]]:
        """Yields each section's flags and span.

        Addresses are relative to the header, as those of exports are.
        """
        record = mach_o.section_64 if self.is_wide else mach_o.section
        base = next((s.vmaddr for s, _ in segments if s.filesize and not s.fileoff), 0)
        for segment, data in segments:
            first = _COMMAND_HEADER + sizeof(segment)
            for number in range(segment.nsects):
                section = _parse(record, data, first + number * sizeof(record), self.order)
                yield section.flags, Span(section.addr - base, section.size, section.offset)

    def _constructors(self, sections: list[tuple[int, Span]]) -> Iterator[int]:
        lists = {flags & 0xFF: span for flags, span in sections}
        for kind, letter in _CONSTRUCTOR_LISTS.items():
            if self.is_wide and (span := lists.get(kind)):
                count = min(span.size // struct.calcsize(letter), MAX_CONSTRUCTORS)
                layout = f"{self.order}{count}{letter}"
                entries = self.source.unpack(layout, span.offset, "the list of constructors")
                yield from (entry & _CHAINED_TARGET for entry in entries)

    def _exports(self, code: list[Span]) -> Iterator[Export]:
        old = self._records(mach_o.LC_DYLD_INFO, mach_o.LC_DYLD_INFO_ONLY)
        places = [(c.dataoff, c.datasize) for c, _ in self._records(mach_o.LC_DYLD_EXPORTS_TRIE)]
        places += [(c.export_off, c.export_size) for c, _ in old]
        for offset, size in places[:1]:
            for name, flags, address in _walk_trie(self.source.read(offset, size, "the exports")):
                kind: SymbolKind = "data"
                if flags & _EXPORT_KIND == _EXPORT_THREAD_LOCAL:
                    kind = "tls"
                elif flags & _EXPORT_REEXPORT or find_span(code, address):
                    kind = "function"
                yield Export(c_name(decode(name)), kind)

    def _imports(self, needed: tuple[str, ...]) -> Iterator[Import]:
        tables, ranges = self._records(mach_o.LC_SYMTAB), self._records(mach_o.LC_DYSYMTAB)
        if not tables or not ranges:
            return
        table, first, count = tables[0][0], ranges[0][0].iundefsym, ranges[0][0].nundefsym
        within_limit(count, MAX_SYMBOLS, "imports")
        layout = struct.Struct(f"{self.order}I2xH{8 if self.is_wide else 4}x")
        rows = self.source.read(table.symoff + first * layout.size, count * layout.size, "imports")
        names = self.source.part(table.stroff, table.strsize, "the symbol names")
        is_two_level = self.header.flags & mach_o.MH_TWOLEVEL
        for start, description in layout.iter_unpack(rows):
            ordinal = description >> 8 if is_two_level else 0
            library = needed[ordinal - 1] if 0 < ordinal <= min(len(needed), 0xFD) else None
            is_weak = bool(description & mach_o.N_WEAK_REF)
            yield Import(c_name(_name_at(names, start)), library, is_weak=is_weak)


def _name_at(names: Source, start: int) -> str:
    """Reads one name from the string table.

    The table is not read whole, because local symbols' names can be most of an unstripped library.
    """
    for size in (256, 1 << 16):
        data = names.read(start, min(size, names.size - start), "a name")
        if b"\0" in data:
            break
    return Strings(data).at(0)


def _walk_trie(trie: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Yields the name, the flags and the address of each symbol in the export trie.

    A node holds the size of its own entry, that entry, a count of children, and for each child
    the next part of the name and the child's offset.
    """
    pending, seen, text = [(b"", 0)] if trie else [], set[int](), 0
    try:
        while pending:
            name, node = pending.pop()
            text += len(name)
            if node in seen or len(seen) > 2 * MAX_SYMBOLS or text > MAX_TABLE_BYTES:
                raise Malformed("its tree of exports has no end")
            seen.add(node)
            entry_size, offset = _uleb128(trie, node)
            if entry_size:
                flags, after_flags = _uleb128(trie, offset)
                yield name, flags, _uleb128(trie, after_flags)[0]
            offset += entry_size + 1
            children = []
            for _ in range(trie[offset - 1]):
                end = trie.index(0, offset)
                child_name = name + trie[offset:end]
                child, offset = _uleb128(trie, end + 1)
                children.append((child_name, child))
            pending += reversed(children)
    except (IndexError, ValueError):
        raise Malformed("its tree of exports is cut short") from None


def _uleb128(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = data[offset]
        offset += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, offset
    raise Malformed("a number has no end")
