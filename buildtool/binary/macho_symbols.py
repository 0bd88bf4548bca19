"""Reads a 64-bit Mach-O file's symbol table, with the file offsets that macholib does not give."""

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
    """An external symbol, with what is needed to patch its entry in the symbol table."""

    name: str
    """The name as C spells it, without the leading underscore."""
    is_defined: bool
    offset: int
    """The offset of its entry in the file."""
    kind: int
    """The entry's `n_type` field."""
    details: int
    """The entry's `n_desc` field."""

    @property
    def is_weak(self) -> bool:
        return bool(self.details & (_N_WEAK_DEF if self.is_defined else _N_WEAK_REF))

    def hiding(self) -> Patch:
        """Returns a patch that hides the symbol from other binaries, but not within its link."""
        return Patch(self.offset + 4, bytes([self.kind | _N_PEXT]))

    def strengthening(self) -> Patch:
        """Returns a patch that makes the symbol strong, so that dyld won't substitute another."""
        details = self.details & ~(_N_WEAK_DEF | _N_WEAK_REF)
        return Patch(self.offset + 6, details.to_bytes(2, "little"))


def is_object(data: bytes) -> bool:
    """Returns whether the data is a 64-bit Mach-O object file, as opposed to a linked file."""
    return data.startswith(MAGIC) and data[12:16] == _MH_OBJECT.to_bytes(4, "little")


def external_symbols(data: bytes) -> Iterator[MachOSymbol]:
    """Yields the external symbols, defined or not, apart from those that are hidden.

    Raises `ValueError` or `struct.error` for a damaged file.
    """
    for entry, strings in _entries(data):
        start, kind, _, details, value = struct.unpack_from("<IBBHQ", data, entry)
        if kind & (_N_STAB | _N_PEXT | _N_EXT) == _N_EXT:
            name = _text(data, strings + start).removeprefix("_")
            # A common symbol has no type, but has a size.
            yield MachOSymbol(name, bool(kind & _N_TYPE or value), entry, kind, details)


def debug_objects(data: bytes) -> Iterator[tuple[str, Patch]]:
    """Yields the path of each object that holds a linked file's debug information.

    Each comes with a patch that clears the object's recorded timestamp, so that `dsymutil` accepts
    a copy that has another.
    """
    for entry, strings in _entries(data):
        start, kind = struct.unpack_from("<IB", data, entry)
        if kind == _N_OSO:
            yield _text(data, strings + start), Patch(entry + 8, bytes(8))


def uuid(data: bytes) -> Patch:
    """Returns the offset and the bytes of the UUID that ties a linked file to its debug symbols."""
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
    """Yields the offset of each symbol's entry, together with the offset of the string table."""
    if offset := next(_commands(data, _LC_SYMTAB), None):
        table, count, strings = struct.unpack_from("<3I", data, offset + 8)
        for entry in range(table, table + _ENTRY_BYTES * count, _ENTRY_BYTES):
            yield entry, strings


def _text(data: bytes, start: int) -> str:
    return data[start : data.index(b"\0", start)].decode(errors="surrogateescape")
