"""NVIDIA's libraries as data: file names, load order, symbols, error codes and pinned headers.

`python -m ci.catalogue` writes everything under `data/`.
"""

import functools
import json
from pathlib import Path
from typing import cast

from buildtool.base import tables
from buildtool.base.errors import UnsupportedError, UsageError, suggest
from buildtool.base.platforms import Platform
from stubgen.catalogue.model import (
    FORMAT,
    Catalogue,
    Entry,
    Headers,
    Toolkit,
    VendorBuild,
    symbols_file,
)
from stubgen.model import Fallback, Library, ReturnKind, Symbol

__all__ = [
    "MAJORS",
    "Entry",
    "VendorBuild",
    "entry",
    "headers",
    "library",
    "names",
    "parse",
    "toolkit",
]

MAJORS = (12, 13)

DATA_DIR = Path(__file__).with_name("data")


def names() -> tuple[str, ...]:
    """Returns the names of the catalogue's libraries in load order, so none needs a later one."""
    return tuple(dict.fromkeys(known.name for known in _index().entries))


def parse(text: str) -> tuple[str, int | None] | None:
    """Splits text such as `cuda` or `cublas@13` into a name and a CUDA major, if it has one.

    Returns `None` if the name is not in the catalogue.
    """
    name, at, major = (part.strip() for part in text.lower().partition("@"))
    if name not in names():
        return None
    if at and not (major.isascii() and major.isdecimal() and len(major) < 4):
        raise UsageError(
            f"'{text}' has no CUDA major after the @", hint=f"write it like {name}@{MAJORS[-1]}."
        )
    return name, int(major) if at else None


def entry(name: str, major: int | None = None) -> Entry:
    """Returns the catalogue's entry for a library in one CUDA major.

    The driver's libraries are the same for every major, so only they may omit it.
    """
    if name not in names():
        raise UsageError(f"the CUDA catalogue has no '{name}'", hint=suggest(name, names()))
    if major is not None:
        toolkit(major)
    for known in _index().entries:
        if known.name == name and known.major in (None, major):
            return known
    raise UsageError(
        f"'{name}' differs between CUDA majors, and none was given",
        hint=f"in a recipe, set `cuda = {list(MAJORS)}` under [build]; "
        f"on the command line, write {name}@{MAJORS[-1]}.",
    )


def toolkit(major: int | None) -> Toolkit:
    """Returns the pinned toolkit of a CUDA major.

    With no major it returns the oldest, because code built with that toolkit's driver header runs
    on the most drivers.
    """
    found = _index().toolkits.get(str(MAJORS[0] if major is None else major))
    if found is None:
        raise UnsupportedError(
            f"the catalogue does not cover CUDA {major}",
            hint=f"use {' or '.join(map(str, MAJORS))}, or make stubs from the library's own file.",
        )
    return found


def library(name: str, major: int | None, platform: Platform) -> Library:
    """Returns a library's symbols and file names on a platform, ready for `stubgen.generate`."""
    found = entry(name, major)
    build = found.on(platform)
    symbols = []
    for line in (DATA_DIR / symbols_file(found)).read_text(encoding="ascii").splitlines():
        if line.startswith("#"):
            continue
        symbol, kind, *systems = line.split()
        if not systems or platform.system in systems:
            symbols.append(_symbol(symbol, kind))
    status = Fallback("status", found.error)
    return Library(name, build.load_names, tuple(symbols), status, build.preload)


def headers(name: str, major: int | None, platform: Platform) -> tuple[Headers, ...]:
    """Returns the pinned headers of a library, and those of the libraries that they include."""
    found, pinned = entry(name, major), toolkit(major)
    found.on(platform)
    keys = [found.headers]
    if not found.in_driver:
        keys += [*(entry(needed, major).headers for needed in found.needs), *pinned.common_headers]
    return tuple(pinned.headers[key][platform.system] for key in dict.fromkeys(keys))


def _symbol(name: str, kind: str) -> Symbol:
    if kind == "data":
        return Symbol(name, "data")
    return Symbol(name, fallback=None if kind == "status" else Fallback(cast(ReturnKind, kind)))


@functools.cache
def _index() -> Catalogue:
    path = DATA_DIR / "index.json"
    table, place = json.loads(path.read_bytes()), tables.Place(str(path))
    tables.check_format(table["format"], FORMAT, place)
    return tables.parse(Catalogue, table, place)
