"""What to generate stubs for. Input readers and the catalogue both produce a `Library`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

SymbolKind = Literal["function", "data", "tls"]
ReturnKind = Literal["status", "string", "pointer", "size", "void", "abort", "describe"]


@dataclass(frozen=True)
class Fallback:
    """What a call returns when the library or the symbol is absent.

    - `status`: the integer `value`
    - `string`: the stub's error text
    - `pointer`, `size`: zero
    - `void`: nothing
    - `abort`: it does not return; the process ends with the stub's error text
    - `describe`: like `cuGetErrorString`, stores the stub's error text through its second
      argument and returns `value`
    """

    kind: ReturnKind = "abort"
    value: int = 0


@dataclass(frozen=True)
class Symbol:
    """A function or variable that a library exports."""

    name: str
    kind: SymbolKind = "function"
    version: str | None = None
    """The ELF symbol version to ask for."""
    fallback: Fallback | None = None
    """What a call does if the symbol is absent. `None` means the library's fallback."""
    lookup: str | None = None
    """The name to look up in the library, if it differs from `name`."""
    ordinal: int | None = None
    """The number to look up instead, for a DLL export that has no name."""


@dataclass(frozen=True)
class Library:
    """A shared library to generate stubs for: how to load it, and what it exports."""

    name: str
    """The prefix of the generated files and C functions, as in `NAME_stub_available`."""
    load_names: tuple[str, ...]
    """File names for the system's search, tried in order."""
    symbols: tuple[Symbol, ...]
    fallback: Fallback = Fallback()
    preload: tuple[str, ...] = ()
    """Globs for files to open first, if the library is loaded by path and its folder has them."""


@dataclass(frozen=True)
class Stubs:
    """What `generate` wrote."""

    archive: Path
    header: Path
    link_flags: tuple[str, ...]
    """The flags to put after the archive, for a GNU-style compiler driver."""
    sources: tuple[Path, ...]
    import_files: tuple[Path, ...] = ()
    """On Windows, the `.def` file and the plain import library."""

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that was written."""
        return (self.archive, self.header, *self.sources, *self.import_files)
