"""Writes the error for a symbol that a library does not export."""

from __future__ import annotations

import difflib
import functools

from .. import host
from ..errors import MissingSymbolError, printable
from .headers import read_headers
from .headers.model import BadFileError

_SHOWN = 3
_MAX_COMPARED = 2000


def missing_symbol(name: str, path: str) -> MissingSymbolError:
    """Returns the error, with a hint about a C++ name or a similar name that is exported."""
    hint = _hint(name, _exports(path))
    return MissingSymbolError(printable(f"{path} has no symbol '{name}'.\n  Next: {hint}"))


@functools.cache
def _exports(path: str) -> list[str]:
    try:
        return sorted(read_headers(path, host.detect().arch).exports)
    except BadFileError:
        return []


def _hint(name: str, exports: list[str]) -> str:
    markers = (f"{len(name)}{name}", f"?{name}@")
    if mangled := [
        each for each in exports if each[:1] in "_?" and any(m in each for m in markers)
    ]:
        return f'it is there as the C++ name {mangled[0]}; declare it extern "C".'
    if near := _near(name, exports):
        return f"did you mean {' or '.join(map(repr, near))}?"
    shown = ", ".join(exports[:_SHOWN]) + (", ..." if len(exports) > _SHOWN else "")
    return "check the name in this version's headers." + (f" It exports {shown}" if shown else "")


def _near(name: str, exports: list[str]) -> list[str]:
    """Returns the exports that resemble `name`, quickly enough for `hasattr` on a huge library."""
    wanted = name.lower()
    pairs = {wanted[at : at + 2] for at in range(len(wanted) - 1)}
    by_lower = {each.lower(): each for each in exports if len(each) <= 2 * len(name) + 4}
    likely = sorted(by_lower, key=lambda each: -sum(pair in each for pair in pairs))
    return [by_lower[each] for each in difflib.get_close_matches(wanted, likely[:_MAX_COMPARED])]
