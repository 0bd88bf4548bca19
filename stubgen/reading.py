"""Turns what a user names, and the options that go with it, into a `Library`."""

import dataclasses
import fnmatch
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from buildtool.base import platforms, progress
from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from stubgen import catalogue
from stubgen.fallbacks import as_fallback
from stubgen.model import Fallback, Library, Symbol
from stubgen.readers import read_listing

_UNIX_LIBRARY = re.compile(r"lib(.+?)(?:(?:\.\d+)*\.dylib|\.so(?:\.\w+)*|\.dll\.a|\.a)")


def read_library(
    source: Path | str,
    platform: Platform | str,
    *,
    name: str | None = None,
    load_names: Iterable[str] = (),
    on_missing: Fallback | int | str | None = None,
    returns: Mapping[str, Fallback | int | str] | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
) -> Library:
    """Reads a shared library, an import library, a `.def` or `.symbols` file, or the catalogue.

    A string that is not a file may be a catalogue name, such as `cublas@13`. `on_missing` is the
    return kind of functions that have none of their own. `include`, `exclude` and the keys of
    `returns` are globs; of the keys that match a function, the last counts.
    """
    platform = platforms.get(platform) if isinstance(platform, str) else platform
    load_names = _strings(load_names)
    if isinstance(source, str) and not os.path.isfile(source):
        library = _from_catalogue(source, platform)
    else:
        library = _from_file(Path(source), platform, name, load_names)

    symbols = library.symbols
    if include := _strings(include):
        wanted = _matching(include, symbols)
        symbols = tuple(symbol for symbol in symbols if symbol.name in wanted)
    if exclude := _strings(exclude):
        unwanted = _matching(exclude, library.symbols)
        symbols = tuple(symbol for symbol in symbols if symbol.name not in unwanted)
    for pattern, kind in (returns or {}).items():
        fallback, chosen = as_fallback(kind), _matching([pattern], symbols)
        symbols = tuple(
            dataclasses.replace(s, fallback=fallback) if s.name in chosen else s for s in symbols
        )
    return dataclasses.replace(
        library,
        name=name or library.name,
        load_names=load_names or library.load_names,
        symbols=symbols,
        fallback=library.fallback if on_missing is None else as_fallback(on_missing),
    )


def _strings(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _matching(patterns: Iterable[str], symbols: Iterable[Symbol]) -> set[str]:
    """Returns the names that match any of the globs, and warns of a glob that matches none."""
    names = [symbol.name for symbol in symbols]
    matched: set[str] = set()
    for pattern in patterns:
        found = list(filter(re.compile(fnmatch.translate(pattern)).match, names))
        if not found:
            progress.warn(f"no symbol matches '{pattern}'")
        matched.update(found)
    return matched


def _from_catalogue(text: str, platform: Platform) -> Library:
    if parsed := catalogue.parse(text):
        return catalogue.library(*parsed, platform)
    raise UsageError(
        f"{text} is neither a file nor in the catalogue",
        hint=f"check the path, or use one of: {', '.join(catalogue.names())}.",
    )


def _from_file(
    path: Path, platform: Platform, name: str | None, load_names: tuple[str, ...]
) -> Library:
    listing = read_listing(path, platform, load_names)
    unix_library = _UNIX_LIBRARY.fullmatch(path.name)
    stem = unix_library[1] if unix_library else path.stem
    if listing.load_names and listing.format == platform.binary_format:
        load_names = listing.load_names
    else:
        file = platform.library_name(name or stem)
        # libfoo.symbols stands for libfoo.so.
        load_names = (file.removeprefix("lib") if file.startswith("liblib") else file,)
    identifier = re.sub(r"\W|^(?=\d)", "_", stem, flags=re.ASCII)
    return Library(identifier, load_names, listing.symbols)
