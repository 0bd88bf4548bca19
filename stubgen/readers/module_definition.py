"""Windows `.def` files, in Microsoft's dialect and MinGW's.

An export is `NAME[=INTERNAL] [@ORDINAL [NONAME]] [DATA] [PRIVATE] [== DLL'S NAME FOR IT]`.
INTERNAL, an alias or a forwarder, concerns only the DLL's own link.
"""

import itertools
import re
from collections.abc import Iterator

from stubgen.checks import MAX_DLL_EXPORTS, shown
from stubgen.model import Symbol
from stubgen.readers.listing import Line, SymbolListing, SymbolSet, lines_of

_TOKEN = re.compile(r""";.*|"[^"]*"|'[^']*'|==?|,|[^\s;=,"']+|["']""")
_DIRECTIVE = re.compile(r"#\s*(?:if|ifdef|ifndef|elif|else|endif|include|define)\b")
_NUMBER = re.compile(r"(0[xX])[0-9a-fA-F]{1,8}|[0-9]{1,10}")

_ATTRIBUTES = {"CONSTANT", "DATA", "EXPORTAS", "NONAME", "PRIVATE", "RESIDENTNAME"}
_SECTION_ATTRIBUTES = {"EXECUTE", "READ", "SHARED", "WRITE"}
_BLOCKS = {"EXPORTS", "IMPORTS", "SECTIONS", "SEGMENTS"}
_STATEMENTS = _BLOCKS | {
    "CODE",
    "DATA",
    "DESCRIPTION",
    "EXETYPE",
    "HEAPSIZE",
    "LIBRARY",
    "NAME",
    "STACKSIZE",
    "STUB",
    "VERSION",
}


def parse(text: str, source: str) -> SymbolListing:
    """Parses a `.def` file's exports, except `PRIVATE` ones. `source` names the file in errors."""
    found = SymbolSet()
    load_names: tuple[str, ...] = ()
    for line, keyword, tokens in _statements(text, source):
        if keyword in ("LIBRARY", "NAME"):
            load_names = _module_file(tokens, ".dll" if keyword == "LIBRARY" else ".exe")
        elif keyword == "EXPORTS" and tokens and (symbol := _export(tokens, line)):
            found.add(symbol, line)
    return SymbolListing(found.symbols(), load_names, "pe")


def export_lines(text: str, source: str) -> dict[str, str]:
    """Maps each export's name to its whole line, without comments, for passing to a linker."""
    return {
        _unquoted(tokens[0]): " ".join(tokens)
        for _, keyword, tokens in _statements(text, source)
        if keyword == "EXPORTS" and tokens
    }


def _statements(text: str, source: str) -> Iterator[tuple[Line, str, list[str]]]:
    """Yields each line with its keyword, or that of its block, and with its other tokens."""
    block = None
    entries = itertools.chain(_tokenized(text, source), [(Line(source, 0, ""), [])])
    for (line, tokens), (_, following) in itertools.pairwise(entries):
        if keyword := _statement(tokens, following, in_exports=block == "EXPORTS"):
            block = keyword if keyword in _BLOCKS else None
            yield line, keyword, tokens[1:]
        elif block is None:
            raise line.error(
                f"unexpected {shown(tokens[0])}", "put a line that says EXPORTS above the symbols."
            )
        else:
            yield line, block, tokens


def _tokenized(text: str, source: str) -> Iterator[tuple[Line, list[str]]]:
    for line in lines_of(text, source):
        if _DIRECTIVE.match(line.text):
            raise line.error("this is for the C preprocessor", "give the preprocessor's output.")
        if line.text.startswith(("#", "//")):
            continue
        tokens = [t for t in _TOKEN.findall(line.text) if t != "," and not t.startswith(";")]
        if '"' in tokens or "'" in tokens:
            raise line.error("a quote is not closed", "close it.")
        if tokens:
            yield line, tokens


def _statement(tokens: list[str], following: list[str], *, in_exports: bool) -> str | None:
    """Returns the keyword that starts a line, or `None` if the line is not a statement.

    Inside `EXPORTS`, a word such as `version` may be the name of an export. The rest of the line
    decides, or else `following`, which holds the next line's tokens.
    """
    keyword = tokens[0].upper()
    if keyword not in _STATEMENTS:
        return None
    if not in_exports:
        return keyword
    if len(tokens) > 1:
        is_export = tokens[1][0] in "=@" or tokens[1].upper() in _ATTRIBUTES
        return None if is_export else keyword
    if keyword in ("SECTIONS", "SEGMENTS"):
        starts_block = any(token.upper() in _SECTION_ATTRIBUTES for token in following[1:])
    else:
        starts_block = keyword == "EXPORTS" or (keyword == "IMPORTS" and "." in "".join(following))
    return keyword if starts_block or tokens[0] in (*_BLOCKS, "LIBRARY") else None


def _module_file(tokens: list[str], extension: str) -> tuple[str, ...]:
    """Returns the file name in a `LIBRARY` or `NAME` statement, as a tuple of one or none."""
    if "=" in tokens:  # BASE=ADDRESS
        tokens = tokens[: max(tokens.index("=") - 1, 0)]
    file = " ".join(map(_unquoted, tokens))
    if not file:
        return ()
    return (file if "." in file else file + extension,)


def _export(tokens: list[str], line: Line) -> Symbol | None:
    """Parses one export, or returns `None` if it is `PRIVATE`."""
    name = line.symbol_name(_unquoted(tokens[0]))
    lookup, ordinal, attributes = None, None, set()
    rest = iter(tokens[1:])

    def value_of(token: str) -> str:
        if (value := next(rest, None)) is None:
            raise line.error(f"nothing follows {token}", "complete the line.")
        return _unquoted(value)

    for token in rest:
        if token == "=":
            value_of(token)
        elif token.upper() in ("==", "EXPORTAS"):
            lookup = line.symbol_name(value_of(token))
        elif token.startswith("@"):
            ordinal = _ordinal(token[1:] or value_of(token), line)
        elif token.upper() in _ATTRIBUTES:
            attributes.add(token.upper())
        else:
            raise line.error(
                f"unexpected {shown(token)} after {shown(name)}",
                "write one export a line: NAME[=INTERNAL] [@ORDINAL [NONAME]] [DATA] [PRIVATE].",
            )
    if "NONAME" in attributes and ordinal is None:
        raise line.error(f"{shown(name)} is NONAME but has no ordinal", "add @ORDINAL.")
    if "PRIVATE" in attributes:
        return None
    return Symbol(
        name,
        "data" if attributes & {"DATA", "CONSTANT"} else "function",
        lookup=lookup if lookup != name else None,
        # Prefer the name, because ordinals may change from one release of a DLL to the next.
        ordinal=ordinal if "NONAME" in attributes else None,
    )


def _ordinal(text: str, line: Line) -> int:
    number = _NUMBER.fullmatch(text)
    if number and 1 <= (value := int(text, 16 if number[1] else 10)) <= MAX_DLL_EXPORTS:
        return value
    raise line.error(f"{shown(text)} is not an ordinal", f"use 1 to {MAX_DLL_EXPORTS}.")


def _unquoted(token: str) -> str:
    return token[1:-1] if token[0] in "\"'" else token
