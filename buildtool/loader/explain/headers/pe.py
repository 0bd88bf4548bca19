"""Reads PE headers, following Microsoft's "PE Format"."""

from __future__ import annotations

import itertools
import struct
from typing import Any

from .model import BadFileError, Headers, Import, Source

_ARCHES = {0x14C: "x86", 0x1C4: "arm", 0x8664: "x86_64", 0xAA64: "aarch64"}
_PE32_PLUS = 0x20B
_IS_DLL = 0x2000
_BY_ORDINAL = 1 << 63
_MAX_SECTIONS = 96
_LONGEST_NAME = 4097


class _Image:
    """A reader that takes addresses in the loaded image instead of offsets in the file."""

    def __init__(self, source: Source, sections: list[tuple[int, ...]]) -> None:
        self._source = source
        self._sections = sections

    def unpack(self, layout: str, address: int) -> tuple[Any, ...]:
        return self.table(layout, address, 1)[0]

    def table(self, layout: str, address: int, count: int) -> list[tuple[Any, ...]]:
        if not count:
            return []
        offset, left = self._locate(address)
        if struct.calcsize(layout) * count > left:
            raise LookupError(address)
        return self._source.table(layout, offset, count)

    def text(self, address: int) -> str:
        offset, left = self._locate(address)
        return self._source.text(self._source.read(offset, min(left, _LONGEST_NAME)), 0)

    def _locate(self, address: int) -> tuple[int, int]:
        for start, size, offset in self._sections:
            if start <= address < start + size:
                return offset + address - start, start + size - address
        raise LookupError(address)


def read(source: Source, arch: str) -> Headers:
    """Returns a PE file's headers. Only a whole 64-bit file is read in full."""
    (at,) = source.unpack("<I", 0x3C)
    signature, machine, count, optional_size, flags, magic = source.unpack("<4sHH12xHHH", at)
    if signature != b"PE\0\0" or count > _MAX_SECTIONS:
        raise BadFileError("is damaged: it has no valid PE header")
    name = _ARCHES.get(machine, f"PE machine {machine:#x}")
    headers = Headers("win", name, 64 if magic == _PE32_PLUS else 32)
    headers.is_library = bool(flags & _IS_DLL)
    sections = source.table("<12xIII16x", at + 24 + optional_size, count)
    headers.size = max((offset + size for _, size, offset in sections), default=0)
    if headers.bits != 64 or headers.size > source.size:
        return headers

    image = _Image(source, sections)
    exports_at, imports_at = source.unpack("<I4xI", at + 24 + 112)
    if exports_at:
        name_count, names_at = image.unpack("<24xI4xI", exports_at)
        headers.exports = {image.text(name) for (name,) in image.table("<I", names_at, name_count)}
    if imports_at:
        _read_imports(image, imports_at, headers)
    return headers


def _read_imports(image: _Image, address: int, headers: Headers) -> None:
    for descriptor in itertools.count(address, 20):
        lookups, name, thunks = image.unpack("<I8xII", descriptor)
        if not name:
            return
        library = image.text(name)
        headers.needed.append(library)
        for slot in itertools.count(lookups or thunks, 8):
            (entry,) = image.unpack("<Q", slot)
            if not entry:
                break
            if not entry & _BY_ORDINAL:
                headers.imports.append(Import(image.text(entry + 2), library))
