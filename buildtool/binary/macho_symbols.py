"""The symbol table of a 64-bit Mach-O file, with the offsets that macholib does not give."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from buildtool.binary.model import Patch

MAGIC = b"\xcf\xfa\xed\xfe"
_HEADER_BYTES, _ENTRY_BYTES, _MH_OBJECT, _LC_SYMTAB = 32, 16, 1, 2
_N_STAB, _N_PEXT, _N_TYPE, _N_EXT = 0xE0, 0x10, 0x0E, 0x01
_N_WEAK_REF, _N_WEAK_DEF = 0x40, 0x80
_LC_UUID, _N_OSO = 0x1B, 0x66


class MachOSymbol(NamedTuple):
    name: str
    """As C spells it, so without the leading underscore."""
    is_defined: bool
    offset: int
    kind: int
    details: int

    @property
    def is_weak(self) -> bool:
        return bool(self.details & (_N_WEAK_DEF if self.is_defined else _N_WEAK_REF))

    def hiding(self) -> Patch:
        """The edit after which other objects of a link see the symbol, and other files don't."""
        return Patch(self.offset + 4, bytes([self.kind | _N_PEXT]))

    def strengthening(self) -> Patch:
        """The edit after which dyld cannot replace this definition with another library's."""
        details = self.details & ~(_N_WEAK_DEF | _N_WEAK_REF)
        return Patch(self.offset + 6, details.to_bytes(2, "little"))


def is_object(data: bytes) -> bool:
    return data.startswith(MAGIC) and data[12:16] == _MH_OBJECT.to_bytes(4, "little")


def external_symbols(data: bytes) -> Iterator[MachOSymbol]:
    """Raises `ValueError` or `struct.error` for a damaged file."""
    for entry, strings in _entries(data):
        start, kind, _, details, value = struct.unpack_from("<IBBHQ", data, entry)
        if kind & (_N_STAB | _N_PEXT | _N_EXT) == _N_EXT:
            name = _text(data, strings + start).removeprefix("_")
            # A common symbol has no type, but has a size.
            yield MachOSymbol(name, bool(kind & _N_TYPE or value), entry, kind, details)


def debug_objects(data: bytes) -> Iterator[tuple[str, Patch]]:
    """Yields each object that holds a linked file's debug information.

    With it comes the edit after which `dsymutil` accepts a copy that has another time.
    """
    for entry, strings in _entries(data):
        start, kind = struct.unpack_from("<IB", data, entry)
        if kind == _N_OSO:
            yield _text(data, strings + start), Patch(entry + 8, bytes(8))


def uuid(data: bytes) -> Patch:
    """Where a linked file has the identifier that ties it to its debug information."""
    offset = next(_commands(data, _LC_UUID)) + 8
    return Patch(offset, data[offset : offset + 16])


def _commands(data: bytes, wanted: int) -> Iterator[int]:
    offset = _HEADER_BYTES
    for _ in range(struct.unpack_from("<I", data, 16)[0]):
        command, size = struct.unpack_from("<II", data, offset)
        if command == wanted:
            yield offset
        offset += max(size, 8)


def _entries(data: bytes) -> Iterator[tuple[int, int]]:
    """Yields the offset of each symbol, with that of the table of names."""
    if offset := next(_commands(data, _LC_SYMTAB), None):
        table, count, strings = struct.unpack_from("<3I", data, offset + 8)
        for entry in range(table, table + _ENTRY_BYTES * count, _ENTRY_BYTES):
            yield entry, strings


def _text(data: bytes, start: int) -> str:
    return data[start : data.index(b"\0", start)].decode(errors="surrogateescape")
