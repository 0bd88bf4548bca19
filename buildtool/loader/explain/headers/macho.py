"""Reads Mach-O headers, following <mach-o/loader.h>, <mach-o/fat.h> and <mach-o/nlist.h>."""

from __future__ import annotations

import struct

from .model import Headers, Import, Source

_THIN_64, _THIN_32, _UNIVERSAL = b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
MAGICS = (_THIN_64, _THIN_32, _UNIVERSAL)

_ARCHES = {7: "x86", 12: "arm", 0x1000007: "x86_64", 0x100000C: "aarch64"}
_DYLIB, _BUNDLE = 6, 8
_SYMTAB, _SEGMENT_64, _VERSION_MIN, _BUILD_VERSION = 0x2, 0x19, 0x24, 0x32
_LOAD, _LOAD_WEAK, _RPATH, _REEXPORT, _LOAD_UPWARD = (
    0xC,
    0x80000018,
    0x8000001C,
    0x8000001F,
    0x80000023,
)
_N_EXT, _N_TYPE, _N_STAB, _N_WEAK_REF = 0x01, 0x0E, 0xE0, 0x40


def read(source: Source, arch: str) -> Headers:
    """Returns a Mach-O file's headers. In a universal file it reads `arch`, or the first slice."""
    base = 0
    if source.read(0, 4) == _UNIVERSAL:
        slices = source.table(">I4xI8x", 8, source.unpack(">I", 4)[0])
        base = next((at for cpu, at in slices if _ARCHES.get(cpu) == arch), slices[0][1])
    magic, cpu, kind, count, size = source.unpack("<4sI4xIII", base)
    name = _ARCHES.get(cpu, f"Mach-O CPU {cpu:#x}")
    headers = Headers("macos", name, 64 if magic == _THIN_64 else 32)
    headers.is_library = kind in (_DYLIB, _BUNDLE)
    if headers.bits != 64:
        return headers

    libraries: list[str | None] = []
    symbol_table = None
    at, end = base + 32, base + 32 + size
    for _ in range(count):
        command, length = source.unpack("<II", at)
        if length < 8 or at + length > end:
            raise LookupError(at)
        body = source.read(at, length)
        at += length
        if command == _SYMTAB:
            symbol_table = struct.unpack_from("<4I", body, 8)
        elif command == _SEGMENT_64:
            headers.size = max(headers.size, base + sum(struct.unpack_from("<QQ", body, 40)))
        elif command in (_VERSION_MIN, _BUILD_VERSION):
            minor, major = struct.unpack_from("<xBH", body, 8 if command == _VERSION_MIN else 12)
            headers.minimum_os = f"{major}.{minor}"
        elif command == _RPATH:
            headers.run_paths.append(_text(source, body))
        elif command in (_LOAD, _LOAD_WEAK, _REEXPORT, _LOAD_UPWARD):
            libraries.append(None if command == _LOAD_WEAK else _text(source, body))
            headers.reexports |= command == _REEXPORT
    headers.needed = [library for library in libraries if library]
    if symbol_table and headers.size <= source.size:
        _read_symbols(source, base, symbol_table, libraries, headers)
    return headers


def _text(source: Source, command: bytes) -> str:
    return source.text(command + b"\0", struct.unpack_from("<I", command, 8)[0])


def _read_symbols(
    source: Source, base: int, table: tuple[int, ...], libraries: list[str | None], headers: Headers
) -> None:
    symbols_at, count, strings_at, strings_size = table
    strings = source.read(base + strings_at, strings_size)
    for name, kind, description in source.table("<IBxH8x", base + symbols_at, count):
        if kind & _N_STAB or not kind & _N_EXT:
            continue
        symbol = source.text(strings, name).removeprefix("_")
        ordinal = description >> 8
        if kind & _N_TYPE:
            headers.exports.add(symbol)
        elif not description & _N_WEAK_REF:
            library = libraries[ordinal - 1] if 0 < ordinal <= len(libraries) else None
            headers.imports.append(Import(symbol, library))
