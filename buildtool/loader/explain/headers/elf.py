"""Reads ELF headers, following the System V ABI and GNU's symbol versioning."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .model import Headers, Import, Source

_ARCHES = {3: "x86", 21: "ppc64le", 22: "s390x", 40: "arm", 62: "x86_64", 183: "aarch64"}
_ET_DYN = 3
_DYNAMIC, _DYNSYM, _VERDEF, _VERNEED, _VERSYM = 6, 11, 0x6FFFFFFD, 0x6FFFFFFE, 0x6FFFFFFF
_DT_NEEDED, _DT_RPATH, _DT_RUNPATH = 1, 15, 29
_STB_LOCAL, _STB_GLOBAL = 0, 1
_VER_FLG_WEAK = 2


class _Section(NamedTuple):
    type: int
    offset: int
    size: int
    link: int
    info: int


def read(source: Source, arch: str) -> Headers:
    """Returns an ELF file's headers. Only a whole 64-bit little-endian file is read in full."""
    width, order = source.unpack("BB", 4)
    kind, machine = source.unpack(">HH" if order == 2 else "<HH", 16)
    name = _ARCHES.get(machine, f"ELF machine {machine}")
    if order == 2:
        name = f"big-endian {name.removesuffix('le')}"
    headers = Headers("linux", name, 64 if width == 2 else 32, is_library=kind == _ET_DYN)
    if width != 2 or order == 2:
        return headers

    segments_at, sections_at, segment_count, section_count = source.unpack("<QQ8xH2xH", 32)
    segments = source.table("<8xQ16xQ16x", segments_at, segment_count)
    headers.size = max([sections_at + 64 * section_count, *(at + size for at, size in segments)])
    if headers.size > source.size:
        return headers

    sections = [
        _Section(*row) for row in source.table("<4xI16xQQII16x", sections_at, section_count)
    ]
    by_type = {section.type: section for section in sections}
    if _DYNAMIC in by_type:
        names = sections[by_type[_DYNAMIC].link]
        strings = source.read(names.offset, names.size)
        _read_dynamic(source, by_type[_DYNAMIC], strings, headers)
        libraries = _read_versions(source, by_type, strings, headers)
        _read_symbols(source, by_type, strings, libraries, headers)
    return headers


def _read_dynamic(source: Source, dynamic: _Section, strings: bytes, headers: Headers) -> None:
    paths = {}
    for tag, value in source.table("<QQ", dynamic.offset, dynamic.size // 16):
        if tag == 0:
            break
        if tag == _DT_NEEDED:
            headers.needed.append(source.text(strings, value))
        elif tag in (_DT_RPATH, _DT_RUNPATH):
            paths[tag] = source.text(strings, value).split(":")
    headers.run_paths_first = _DT_RUNPATH not in paths
    headers.run_paths = paths.get(_DT_RUNPATH) or paths.get(_DT_RPATH, [])


def _chain(source: Source, offset: int, count: int, link_at: int) -> Iterator[int]:
    """Yields the offsets of linked records, each of which holds the distance to the next."""
    for _ in range(count):
        yield offset
        (distance,) = source.unpack("<I", offset + link_at)
        if not distance:
            return
        offset += distance


def _read_versions(
    source: Source, sections: dict[int, _Section], strings: bytes, headers: Headers
) -> dict[int, str]:
    """Records the defined and needed versions, and returns the library of each version number."""
    libraries = {}
    if defined := sections.get(_VERDEF):
        for at in _chain(source, defined.offset, defined.info, 16):
            (name,) = source.unpack("<I", at + source.unpack("<I", at + 12)[0])
            headers.versions.add(source.text(strings, name))
    if needed := sections.get(_VERNEED):
        for at in _chain(source, needed.offset, needed.info, 12):
            count, file, first = source.unpack("<2xHII", at)
            library = source.text(strings, file)
            for entry in _chain(source, at + first, count, 12):
                flags, number, name = source.unpack("<4xHHI", entry)
                libraries[number] = library
                if not flags & _VER_FLG_WEAK:
                    headers.needed_versions.append((library, source.text(strings, name)))
    return libraries


def _read_symbols(
    source: Source,
    sections: dict[int, _Section],
    strings: bytes,
    libraries: dict[int, str],
    headers: Headers,
) -> None:
    if _DYNSYM not in sections:
        return
    count = sections[_DYNSYM].size // 24
    symbols = source.table("<IBxH16x", sections[_DYNSYM].offset, count)
    versions = source.table("<H", sections[_VERSYM].offset, count) if _VERSYM in sections else None
    for index, (name, info, section) in enumerate(symbols):
        if section and info >> 4 != _STB_LOCAL:
            headers.exports.add(source.text(strings, name))
        elif not section and info >> 4 == _STB_GLOBAL:
            library = libraries.get(versions[index][0] & 0x7FFF) if versions else None
            headers.imports.append(Import(source.text(strings, name), library))
