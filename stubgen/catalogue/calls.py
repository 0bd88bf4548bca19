"""The signatures of NVIDIA's functions, as a caller on Windows and a callee on Linux see them.

A `.calls` file starts with `= NAME VALUE`, the API's code for "not supported". Each other line has
a function's name, its signature or `!REASON`, and its CUDA major if the majors differ. A signature
is `RESULT(PARAMETERS)`, in these codes:

    v                nothing
    b B h H i q      integers of 8 and 16 bits, signed and unsigned; of 32 bits; of 64 bits
    l L              `long` and `unsigned long`, which have 32 bits on Windows and 64 on Linux
    f d              `float` and `double`
    p                a pointer to memory that means the same on both systems
    n                a file's name
    c                a callback
    e                where to store the driver's function that the first parameter names
    {i12} {f16/16}   a structure by value: of integers or of floats, its size, any large alignment
    [size=16,...]    a pointer to a structure that must be copied; see `Shape`
    <size=256,...>   after a code with a callback: the structures that the callback is given
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from buildtool.base import platforms
from stubgen import catalogue
from stubgen.catalogue.model import calls_file

REASONS = {
    "windows": "NVIDIA's Linux library has no such function",
    "undeclared": "it is private to NVIDIA's libraries, and no header declares it",
    "private": "it returns a table of functions that no header declares",
    "stream": "it takes a FILE of the Windows C library",
    "layout": "its data is laid out differently on Windows and on Linux",
    "callback": "it takes a callback that the relay cannot translate",
    "variadic": "it takes a variable number of arguments",
}

_CODE = re.compile(r"(\{[^}]*\}|\[([^]]*)\]|\w)(?:<([^>]*)>)?")


@dataclass(frozen=True)
class Shape:
    """The layout of a structure that the relay must copy between Windows and Linux code.

    Such a structure differs in the padding at its end, or holds a callback.
    """

    size: int
    linux: int
    """Its size on Linux."""
    const: bool = False
    callback: int = -1
    """The callback's offset, if it has one."""
    tag: int = -1
    """If not -1, the callback is there only when the structure starts with this `int`."""
    arguments: int = 0
    """For a structure passed to a callback: a bit for each argument that points to one."""


@dataclass(frozen=True)
class Passing:
    """How one parameter is passed."""

    code: str
    """The parameter's code. `[` stands for every pointer to a structure that must be copied."""
    copied: Shape | None = None
    """The structure that the parameter points to, if it must be copied."""
    given: Shape | None = None
    """The structure that the parameter's callback is given, if the signature has one."""


@dataclass(frozen=True)
class Call:
    """A function's parsed signature."""

    result: str
    parameters: tuple[Passing, ...]
    returns_status: bool


@dataclass(frozen=True)
class Interface:
    """All the functions of one of NVIDIA's DLLs."""

    error_name: str
    error: int
    calls: Mapping[str, Call]
    unsupported: Mapping[str, str]
    """The functions that cannot be forwarded, each with its key in `REASONS`."""


def names() -> tuple[str, ...]:
    """Returns the libraries whose signatures the catalogue has."""
    return tuple(n for n in catalogue.names() if (catalogue.DATA_DIR / calls_file(n)).exists())


def interface(name: str, major: int | None) -> Interface:
    """Returns the functions of a library's Windows DLL, split by whether they can be forwarded."""
    text = (catalogue.DATA_DIR / calls_file(name)).read_text(encoding="ascii")
    (_, error_name, error), *rows = map(str.split, text.splitlines())
    known = {row[0]: row[1] for row in rows if row[2:] in ([], [str(major)])}
    linux = catalogue.library(name, major, platforms.get("linux-x64"))
    on_linux = {symbol.name for symbol in linux.symbols}
    calls, unsupported = {}, {}
    for symbol in catalogue.library(name, major, platforms.get("win-x64")).symbols:
        signature = known.get(symbol.name, "!undeclared") if symbol.name in on_linux else "!windows"
        if symbol.kind != "function":
            continue
        if signature.startswith("!"):
            unsupported[symbol.name] = signature[1:]
        else:
            has_status = symbol.fallback is None or symbol.fallback.kind == "describe"
            calls[symbol.name] = parse(signature, returns_status=has_status)
    return Interface(error_name, int(error), calls, unsupported)


def parse(signature: str, *, returns_status: bool) -> Call:
    """Parses a signature, in the notation that this module's docstring describes."""
    result, _, rest = signature.partition("(")
    parameters = tuple(
        Passing("[" if copied else code, _shape(copied), _shape(given))
        for code, copied, given in _CODE.findall(rest)
    )
    return Call(result, parameters, returns_status)


def _shape(text: str) -> Shape | None:
    if not text:
        return None
    facts = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", text)}
    size = facts.pop("size")
    return Shape(size, facts.pop("linux", size), "const" in text, **facts)
