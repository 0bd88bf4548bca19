"""What every reader returns, and what the readers of text share."""

from collections.abc import Iterator
from dataclasses import dataclass

from buildtool.base.errors import UsageError
from buildtool.base.platforms import BinaryFormat
from stubgen.checks import check_count, is_symbol_name, shown
from stubgen.model import Symbol


@dataclass(frozen=True)
class SymbolListing:
    """The symbols that a file lists, and the library's file names if the file gives them."""

    symbols: tuple[Symbol, ...]
    load_names: tuple[str, ...] = ()
    format: BinaryFormat | None = None
    """The kind of platform that `load_names` are for."""


@dataclass(frozen=True)
class Line:
    """A line of a text file, with the position to cite in errors."""

    source: str
    number: int
    text: str

    def error(self, problem: str, hint: str) -> UsageError:
        """Returns an error that names this line, for the caller to raise."""
        return UsageError(f"{self.source}, line {self.number}: {problem}", hint=hint)

    def symbol_name(self, name: str) -> str:
        """Returns `name` if it is a valid symbol name, and otherwise raises this line's error."""
        if not is_symbol_name(name):
            raise self.error(f"{shown(name)} is not a symbol's name", "correct or remove it.")
        return name


def lines_of(text: str, source: str) -> Iterator[Line]:
    """Yields the lines that are not blank, stripped. `source` names the file in errors."""
    # Concatenated files have byte order marks in the middle, and DOS editors end a file with
    # Ctrl-Z.
    for number, line in enumerate(text.removesuffix("\x1a").split("\n"), 1):
        if stripped := line.replace("\ufeff", "").replace("\u200b", "").strip():
            yield Line(source, number, stripped)


class SymbolSet:
    """Collects a file's symbols in order, without repeats."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[Symbol, int]] = {}

    def add(self, symbol: Symbol, line: Line) -> None:
        """Adds a symbol. A repeat is ignored, unless it disagrees with the first, which raises."""
        first, number = self._found.setdefault(symbol.name, (symbol, line.number))
        if first is not symbol and first != symbol:
            raise line.error(f"{shown(symbol.name)} is different on line {number}", "keep one.")
        check_count(len(self._found), line.source)

    def symbols(self) -> tuple[Symbol, ...]:
        """Returns the symbols in the order in which they first appeared."""
        return tuple(symbol for symbol, _ in self._found.values())
