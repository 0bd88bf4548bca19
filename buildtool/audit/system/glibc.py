"""glibc's symbols, and the release that added each, from zig's `abilists`.

The file starts with three lists, each after a count byte: library names, three-byte versions and
target names. Tables of functions, data and thread-local data follow, each after a 16-bit count.
An entry is a name, unless it continues the previous one; a LEB128 set of targets; for data, a
LEB128 size; a library index; and version indexes. A high bit marks the last index of its kind.
"""

import functools
import re
from collections.abc import Iterator, Mapping

from buildtool.audit import tags
from buildtool.audit.system import policy
from buildtool.audit.system.model import ANY_NAME, SystemLibrary, zig_libc
from buildtool.base.platforms import Platform

_LAST, _INDEX, _LIBRARY_INDEX = 0x80, 0x7F, 0x1F
_FILE_NAME = re.compile(r"lib(c|m|dl|rt|util|pthread|resolv)\.so\.\d|(ld)(-linux[\w-]*|64)\.so\.\d")

IN_EVERY_PYTHON = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libutil.so.1")


def find(platform: Platform, name: str) -> SystemLibrary | None:
    """Returns the part of glibc, or the other manylinux library, that has this name, or `None`."""
    found = _FILE_NAME.fullmatch(name)
    if not found:
        return policy.unlisted_library(platform, name)
    known = _read(platform.names.gnu_triple)
    if not known:
        return SystemLibrary(unlisted=ANY_NAME)
    return SystemLibrary(_available(platform.names.gnu_triple, found[1] or "ld", platform.minimum))


def is_part(name: str) -> bool:
    """Returns whether a library is one of glibc's own files, such as `libm.so.6`."""
    return _FILE_NAME.fullmatch(name) is not None


def added_in(platform: Platform, symbol: str) -> tags.Version | None:
    """Returns the first release of glibc that has the symbol in any library, or `None`."""
    triple = platform.names.gnu_triple.replace("-musl", "-gnu")
    return min((names[symbol] for names in _read(triple).values() if symbol in names), default=None)


@functools.cache
def _available(triple: str, library: str, minimum: str) -> frozenset[str]:
    """Returns the symbols that a binary gets by linking one of glibc's libraries at `minimum`."""
    # libc depends on the loader, and from 2.34 on it holds what the small libraries used to.
    parts = {library, "c", "ld"}
    oldest, known = tags.version(minimum), _read(triple)
    return frozenset(
        name for part in parts for name, added in known.get(part, {}).items() if added <= oldest
    )


@functools.cache
def _read(triple: str) -> Mapping[str, Mapping[str, tags.Version]]:
    """Returns the release that added each symbol, by library. It is empty if zig lacks `triple`."""
    data = (zig_libc() / "glibc" / "abilists").read_bytes()
    stream = iter(data)
    libraries = [_text(stream) for _ in range(next(stream))]
    versions = [(next(stream), next(stream), next(stream))[:2] for _ in range(next(stream))]
    targets = [_text(stream) for _ in range(next(stream))]
    if triple not in targets:
        return {}
    wanted = 1 << targets.index(triple)
    found: dict[str, dict[str, tags.Version]] = {library: {} for library in libraries}
    for has_size in (False, True, True):
        name = None
        for _ in range(next(stream) | next(stream) << 8):
            name = name or _text(stream)
            applies = _leb128(stream) & wanted
            if has_size:
                _leb128(stream)
            library, first = next(stream), next(stream)
            last = first
            while not last & _LAST:
                last = next(stream)
            if applies:
                symbols, added = (
                    found[libraries[library & _LIBRARY_INDEX]],
                    versions[first & _INDEX],
                )
                symbols[name] = min(added, symbols.get(name, added))
            if library & _LAST:
                name = None
    return found


def _text(stream: Iterator[int]) -> str:
    return bytes(iter(stream.__next__, 0)).decode()


def _leb128(stream: Iterator[int]) -> int:
    value = shift = 0
    while (byte := next(stream)) & _LAST:
        value |= (byte & _INDEX) << shift
        shift += 7
    return value | byte << shift
