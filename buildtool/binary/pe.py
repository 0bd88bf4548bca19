"""Reads PE files, which are Windows DLLs and programs.

pefile parses the headers. The export and import tables are walked here, because pefile is made for
analysing malware: it silently drops names that it finds odd, and all past the first few thousand.
"""

import itertools
import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pefile

from buildtool.binary.model import BinaryFile, Export, Import, SymbolKind
from buildtool.binary.source import (
    MAX_LIBRARIES,
    MAX_SYMBOLS,
    Malformed,
    Source,
    Span,
    Strings,
    code_at,
    file_offset,
    find_span,
    within_limit,
)

_ARCHITECTURES = {0x8664: "x86_64", 0xAA64: "aarch64", 0x14C: "i686", 0x1C4: "armv7l"}
_EXPORTS, _IMPORTS, _DELAY_IMPORTS, _DOTNET = 0, 1, 13, 14
_FILE_DLL = 0x2000
_SECTION_EXECUTE = 0x20000000
_IL_ONLY = 1
_MAX_ORDINALS = 1 << 16
_POINTERS_SEARCHED = 1 << 13


def read(path: Path, source: Source) -> BinaryFile:
    """Describes a PE file. Raises `Malformed` if it is damaged."""
    with mmap.mmap(source.file.fileno(), 0, access=mmap.ACCESS_READ) as view:
        try:
            headers = pefile.PE(data=view, fast_load=True)
        except pefile.PEFormatError as cause:
            raise Malformed(str(cause.value).rstrip(".")) from None
        return _Pe(source, headers, Strings(view)).describe(path)


class _Pe:
    def __init__(self, source: Source, headers: Any, strings: Strings) -> None:
        self.source, self.headers, self.strings = source, headers, strings
        if len(headers.sections) != headers.FILE_HEADER.NumberOfSections:
            raise Malformed("its section table can't be read; it may be truncated")
        self.spans = [
            Span(s.VirtualAddress, s.SizeOfRawData, s.PointerToRawData) for s in headers.sections
        ]
        for span in self.spans:
            source.require(span.offset, span.size, "a section")

    def describe(self, path: Path) -> BinaryFile:
        header = self.headers.FILE_HEADER
        arch = _ARCHITECTURES.get(header.Machine, f"machine {header.Machine:#x}")
        if self._is_bytecode():
            return BinaryFile(path, "pe", arch, "other")
        # From each descriptor, keep the addresses of its DLL's name and of its list of symbols.
        eager = [(d[3], d[0] or d[4]) for d in self._descriptors(_IMPORTS, 5, name_field=3)]
        delayed = [(d[1], d[4]) for d in self._descriptors(_DELAY_IMPORTS, 8, name_field=1)]
        required = [self._text(name) for name, _ in eager]
        optional = [self._text(name) for name, _ in delayed]
        listed = itertools.chain.from_iterable(
            self._imports(self._text(name), table) for name, table in (*eager, *delayed)
        )
        imports = tuple(itertools.islice(listed, MAX_SYMBOLS + 1))
        within_limit(len(imports), MAX_SYMBOLS, "imports")
        soname, exports = self._exports()
        return BinaryFile(
            path,
            "pe",
            arch,
            "library" if header.Characteristics & _FILE_DLL else "executable",
            soname=soname,
            needed=tuple(dict.fromkeys(required + optional)),
            optional=tuple(dict.fromkeys(name for name in optional if name not in required)),
            exports=tuple(exports),
            imports=imports,
            constructors=code_at(self.source, self.spans, self._constructors()),
        )

    def _constructors(self) -> Iterator[int]:
        """Yields the addresses in MinGW's list of constructors.

        No header points to that list, so it has to be searched for. Linkers put it near the end of
        `.text` or `.rdata`, between a pointer of -1 and one of 0.
        """
        base = self.headers.OPTIONAL_HEADER.ImageBase
        sections = {s.Name.rstrip(b"\0"): s for s in self.headers.sections}
        if (text := sections.get(b".text")) is None:
            return
        code = range(text.VirtualAddress, text.VirtualAddress + text.SizeOfRawData)
        for section in filter(None, (text, sections.get(b".rdata"))):
            count = min(section.SizeOfRawData // 8, _POINTERS_SEARCHED)
            offset = section.PointerToRawData + section.SizeOfRawData - 8 * count
            is_in_list = False
            for pointer in self.source.unpack(f"<{count}q", offset, "a section"):
                if is_in_list and pointer - base in code:
                    yield pointer - base
                else:
                    is_in_list = pointer == -1

    def _is_bytecode(self) -> bool:
        """Returns whether this is a .NET assembly without machine code.

        Such a file runs on any architecture, whatever its header says.
        """
        start, _ = self._directory(_DOTNET)
        return bool(start and self._unpack("<16xI", start, "the .NET header")[0] & _IL_ONLY)

    def _directory(self, index: int) -> tuple[int, int]:
        entries = self.headers.OPTIONAL_HEADER.DATA_DIRECTORY
        if index >= len(entries):
            return 0, 0
        return entries[index].VirtualAddress, entries[index].Size

    def _unpack(self, layout: str, address: int, what: str) -> tuple[Any, ...]:
        if not struct.calcsize(layout):
            return ()
        return self.source.unpack(layout, file_offset(self.spans, address, what), what)

    def _text(self, address: int) -> str:
        return self.strings.at(file_offset(self.spans, address, "a name"))

    def _descriptors(self, index: int, words: int, name_field: int) -> Iterator[tuple[int, ...]]:
        start, _ = self._directory(index)
        if not start:
            return
        for number in itertools.count():
            within_limit(number, MAX_LIBRARIES, "needed libraries")
            fields = self._unpack(f"<{words}I", start + 4 * words * number, "the import table")
            if not fields[name_field]:
                return
            yield fields

    def _imports(self, library: str, table: int) -> Iterator[Import]:
        is_wide = self.headers.PE_TYPE == pefile.OPTIONAL_HEADER_MAGIC_PE_PLUS
        layout, size = ("<q", 8) if is_wide else ("<i", 4)
        for address in itertools.count(table, size):
            (entry,) = self._unpack(layout, address, "the import table")
            if not entry:
                return
            if entry < 0:
                yield Import("", library, ordinal=entry & 0xFFFF)
            else:
                yield Import(self._text(entry + 2), library)  # After a two-byte hint.

    def _exports(self) -> tuple[str | None, list[Export]]:
        start, size = self._directory(_EXPORTS)
        if not start:
            return None, []
        what = "the export table"
        name, base, count, name_count, *tables = self._unpack("<12x7I", start, what)
        within_limit(count, _MAX_ORDINALS, "exports")
        within_limit(name_count, MAX_SYMBOLS, "exported names")
        addresses = self._unpack(f"<{count}I", tables[0], what)
        names = self._unpack(f"<{name_count}I", tables[1], what)
        slots = self._unpack(f"<{name_count}H", tables[2], what)
        if max(slots, default=-1) >= count:
            raise Malformed("an exported name has no address")
        named = [(self._text(name), slot) for name, slot in zip(names, slots, strict=True)]
        unnamed = [("", slot) for slot in sorted(set(range(count)) - set(slots)) if addresses[slot]]
        code = [
            Span(s.VirtualAddress, max(s.Misc_VirtualSize, s.SizeOfRawData), s.PointerToRawData)
            for s in self.headers.sections
            if s.Characteristics & _SECTION_EXECUTE
        ]
        exports = []
        for symbol, slot in named + unnamed:
            address = addresses[slot]
            forwarder = self._text(address) if start <= address < start + size else None
            # Only the other DLL knows what a forwarder is, and nearly all are functions.
            kind: SymbolKind = "function" if forwarder or find_span(code, address) else "data"
            exports.append(Export(symbol, kind, ordinal=base + slot, forwarder=forwarder))
        return self._text(name) if name else None, exports
