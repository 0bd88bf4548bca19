"""Reads the exports of ELF, PE and Mach-O libraries."""

from pathlib import Path

from buildtool.base import progress
from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from buildtool.binary.model import BinaryFile
from buildtool.binary.read import read_binary
from stubgen.checks import is_symbol_name
from stubgen.model import Symbol
from stubgen.readers.listing import SymbolListing

# These get no stubs. Linkers put them into every library, including the one that links the stubs.
_LINKERS_OWN = frozenset(
    {
        "_init",
        "_fini",
        "_end",
        "_edata",
        "_etext",
        "__end__",
        "__bss_start",
        "__bss_start__",
        "__bss_end__",
        "_bss_end__",
        "_mh_dylib_header",
        "__dso_handle",
        "DllMain",
        "DllMainCRTStartup",
        "_DllMainCRTStartup",
        "_CRT_INIT",
        "atexit",
    }
)


def read(path: Path, platform: Platform) -> SymbolListing:
    """Reads a shared library's exports. Of a symbol's versions, it prefers the default one."""
    binary = read_binary(path, platform.arch)
    if binary.kind == "other":
        raise UsageError(f"{path} is not a shared library", hint="link it into one first.")
    found: dict[str, Symbol] = {}
    unusable = 0
    for export in binary.exports:
        if export.name in _LINKERS_OWN or export.name == export.version:
            continue
        if not is_symbol_name(export.name):
            unusable += 1
        elif export.is_default or export.name not in found:
            found[export.name] = Symbol(export.name, export.kind, export.version)
    if unusable:
        progress.warn(f"{path}: left out {unusable} exports without a name that C could link to")
    return SymbolListing(tuple(found.values()), _load_names(binary), binary.format)


def _load_names(binary: BinaryFile) -> tuple[str, ...]:
    # Windows opens a DLL by its file's name, whatever name it was linked under.
    if not binary.soname or binary.format == "pe":
        return (binary.path.name,)
    return tuple(dict.fromkeys((binary.soname, binary.soname.rpartition("/")[2] or binary.soname)))
