"""A `[stubs.NAME]` table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from buildtool.base.platforms import System


@dataclass(frozen=True)
class Stub:
    symbols: str
    """A `.symbols` list, `.def` file, import library or shared library."""
    load_name: str | Mapping[System, str] | None = None
    """The file to open at run time, for every system or for each."""
    on_missing: int | Literal["abort"] = "abort"
    """What a call returns when the library or the symbol is absent."""
    include: tuple[str, ...] = ()
    """Globs: stub only these symbols."""
    exclude: tuple[str, ...] = ()
    """Globs: leave these symbols out."""
