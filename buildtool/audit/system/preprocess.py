"""Implements as much of the C preprocessor as zig's lists of musl's and Windows' symbols use."""

import re
from collections.abc import Callable, Iterator

_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*(.*)")
_DEFINITION = re.compile(r"(\w+)(?:\(\w+\))?\s*(.*)")
_TEST = re.compile(r"(!?)\s*defined\s*\((\w+)\)")


def active_lines(
    text: str, macros: dict[str, str], include: Callable[[str], str] = lambda _: ""
) -> Iterator[str]:
    """Yields the lines that the `#if` conditions keep, without expanding macros.

    `#define` and `#undef` update `macros`. `include` returns the text of an included file.
    """
    # For each open `#if`: whether the current branch is taken, and whether any has been so far.
    branches: list[tuple[bool, bool]] = []
    is_active = True
    for line in text.splitlines():
        found = _DIRECTIVE.match(line)
        if not found:
            if is_active:
                yield line
            continue
        directive, rest = found[1], found[2].strip()
        if directive in ("if", "ifdef", "ifndef"):
            holds = _holds(directive, rest, macros)
            branches.append((holds, holds))
        elif directive in ("elif", "else"):
            was_taken = branches[-1][1]
            holds = not was_taken and (directive == "else" or _holds("if", rest, macros))
            branches[-1] = (holds, was_taken or holds)
        elif directive == "endif":
            branches.pop()
        elif is_active and directive == "include":
            yield from active_lines(include(rest.strip('"')), macros, include)
        elif is_active and (definition := _DEFINITION.match(rest)):
            if directive == "define":
                macros[definition[1]] = definition[2]
            elif directive == "undef":
                macros.pop(definition[1], None)
        is_active = all(counts for counts, _ in branches)


def _holds(directive: str, condition: str, macros: dict[str, str]) -> bool:
    """Evaluates a condition, which may only join `defined` tests with `!`, `&&` and `||`."""
    if directive != "if":
        return (condition.partition("(")[0] in macros) == (directive == "ifdef")
    return any(
        all((name in macros) != bool(negated) for negated, name in _TEST.findall(alternative))
        for alternative in condition.split("||")
    )
