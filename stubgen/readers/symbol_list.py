"""`.symbols` files: a line is `NAME[@VERSION] [data | tls | RETURN-KIND]`."""

import re

from buildtool.base.errors import UsageError
from stubgen.checks import shown
from stubgen.fallbacks import SPELLINGS, parse_fallback
from stubgen.model import Symbol, SymbolKind
from stubgen.readers.listing import Line, SymbolListing, SymbolSet, lines_of

_COMMENT = re.compile(r"[#;]|//")
# Windows' decorations also use @, but after a leading ? or before a number.
_VERSIONED = re.compile(r"([^?@][^@]*)@@?([A-Za-z_][\w.+-]*)")
_KINDS: dict[str, SymbolKind] = {"": "function", "data": "data", "tls": "tls"}


def parse(text: str, source: str) -> SymbolListing:
    """Parses a `.symbols` file. `source` names the file in errors."""
    found = SymbolSet()
    for line in lines_of(text, source):
        if entry := _COMMENT.split(line.text, 1)[0].rstrip().removesuffix(",").strip():
            found.add(_symbol(entry, line), line)
    return SymbolListing(found.symbols())


def _symbol(entry: str, line: Line) -> Symbol:
    name, *more = entry.split(None, 1)
    if name[0] in "\"'" and name[-1] == name[0]:
        name = name[1:-1]
    version = None
    if versioned := _VERSIONED.fullmatch(name):
        name, version = versioned.groups()
    line.symbol_name(name)
    detail = "".join(more)
    if kind := _KINDS.get(detail.lower()):
        return Symbol(name, kind, version)
    try:
        return Symbol(name, version=version, fallback=parse_fallback(detail))
    except UsageError:
        raise line.error(
            f"unexpected {shown(detail)} after {shown(name)}",
            f"write one name a line. It may be followed by data, tls, {SPELLINGS}.",
        ) from None
