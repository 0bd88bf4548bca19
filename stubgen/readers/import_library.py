"""Windows import libraries: archives with a member for each import.

Microsoft's and LLVM's members are short records. GNU's are object files, each of which refers to
a head object, which refers to a tail object, which holds the DLL's name.
"""

import dataclasses
import struct
from collections.abc import Iterator
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.binary import archive
from buildtool.binary.coff import MACHINES, CoffObject, c_string, read_object
from stubgen.checks import check_count
from stubgen.model import Symbol
from stubgen.readers.listing import SymbolListing

MAX_ARCHIVE_BYTES = 256 << 20

_SHORT_MAGIC = b"\0\0\xff\xff\0\0"
_SHORT = struct.Struct("<6x2s8xHH")
_BY_ORDINAL, _BY_NAME, _WITHOUT_PREFIX, _UNDECORATED, _EXPORTED_AS = range(5)
_POINTER_PREFIX = "__imp_"

_Import = tuple[str, Symbol]
"""A DLL's file name, and a symbol from it."""


def read(path: Path, load_names: tuple[str, ...] = ()) -> SymbolListing:
    """Reads the symbols that an import library takes from one DLL.

    If the library covers several DLLs, `load_names` must name exactly one of them.
    """
    if path.stat().st_size > MAX_ARCHIVE_BYTES:
        raise UsageError(
            f"{path} is larger than the limit of {MAX_ARCHIVE_BYTES >> 20} MiB",
            hint="if it is a static library, give the shared library instead.",
        )
    by_dll: dict[str, dict[str, Symbol]] = {}
    try:
        for count, (dll, symbol) in enumerate(_imports(path.read_bytes()), 1):
            check_count(count, str(path))
            by_dll.setdefault(dll, {}).setdefault(symbol.name, symbol)
    except (struct.error, ValueError, LookupError):
        raise UsageError(f"{path} is a damaged archive", hint="build or copy it again.") from None
    if not by_dll:
        raise UsageError(
            f"{path} is not an import library for 64-bit Windows",
            hint="a static library has nothing to load; give the shared library or a .def file.",
        )
    wanted = {name.lower() for name in load_names}
    dlls = [dll for dll in by_dll if dll.lower() in wanted] or list(by_dll)
    if len(dlls) > 1:
        raise UsageError(
            f"{path} imports from {len(dlls)} DLLs, such as {dlls[0]} and {dlls[1]}",
            hint="choose one as the load name.",
        )
    return SymbolListing(tuple(by_dll[dlls[0]].values()), (dlls[0],), "pe")


def _imports(data: bytes) -> Iterator[_Import]:
    short: dict[str, _Import] = {}
    objects = []
    for _, content in archive.members(data):
        if content.startswith(_SHORT_MAGIC) and content[6:8] in MACHINES:
            dll, symbol = _short_import(content)
            short.setdefault(symbol.name, (dll, symbol))
            yield dll, symbol
        elif content.startswith(MACHINES):
            objects.append(read_object(content))
    definers = {name: member for member in objects for name in member.defined}
    for member in objects:
        yield from _long_import(member, definers)
        for alias, target in member.aliases.items():
            name = alias.removeprefix(_POINTER_PREFIX)
            if name != alias and (found := short.get(target.removeprefix(_POINTER_PREFIX))):
                dll, symbol = found
                yield (
                    dll,
                    dataclasses.replace(symbol, name=name, lookup=symbol.lookup or symbol.name),
                )


def _short_import(member: bytes) -> _Import:
    """Parses a member in the short format of Microsoft and LLVM."""
    _, ordinal, flags = _SHORT.unpack_from(member)
    name, dll, *more = member[_SHORT.size :].decode(errors="replace").split("\0", 3)
    naming, lookup = flags >> 2 & 7, name
    if naming == _EXPORTED_AS:
        lookup = more[0]
    elif naming in (_WITHOUT_PREFIX, _UNDECORATED):
        lookup = name[1:] if name[0] in "?@_" else name
        if naming == _UNDECORATED:
            lookup = lookup.partition("@")[0]
    return dll, Symbol(
        name,
        "data" if flags & 3 else "function",
        lookup=lookup if lookup != name else None,
        ordinal=ordinal if naming == _BY_ORDINAL else None,
    )


def _long_import(member: CoffObject, definers: dict[str, CoffObject]) -> Iterator[_Import]:
    """Yields the import in one of GNU's object files, if it has one.

    `definers` maps each symbol to the member that defines it, which leads to the DLL's name.
    """
    pointers = [
        name for name, home, _ in member.defined.values() if home and home.name == b".idata$5"
    ]
    if not pointers or not pointers[0].startswith(_POINTER_PREFIX):
        return
    name = pointers[0].removeprefix(_POINTER_PREFIX)
    head = definers[member.undefined[0]]
    tail = definers[head.undefined[0]]
    (entry,) = struct.unpack_from("<q", member.section(b".idata$5").content)
    by_ordinal = entry < 0
    lookup = name if by_ordinal else c_string(bytes(member.section(b".idata$6").content), 2)
    symbol = Symbol(
        name,
        "function" if name in member.defined else "data",
        lookup=lookup if lookup != name else None,
        ordinal=entry & 0xFFFF if by_ordinal else None,
    )
    yield c_string(bytes(tail.section(b".idata$7").content)), symbol
