"""Fills in the templates of the generated files. Its input must have passed `checks`."""

import itertools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from buildtool.base.platforms import Platform
from stubgen.checks import is_identifier
from stubgen.model import Library, Symbol
from stubgen.targets import target_for

_TEMPLATES = Path(__file__).with_name("templates")
_FIELD = re.compile(r"\{\{(\w+)\}\}")
# `?` is escaped too, because it can start a trigraph.
_NEEDS_ESCAPE = re.compile(rb"[^\w ./@$*+\0-]")


def _fill(template: str, **fields: object) -> str:
    text = (_TEMPLATES / template).read_text(encoding="utf-8")
    return _FIELD.sub(lambda field: str(fields[field[1]]), text)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def c_string(text: str, *, after_nul: str = "") -> str:
    """Returns the text as a C string literal, with `after_nul` written after each NUL."""
    escaped = _NEEDS_ESCAPE.sub(lambda byte: b"\\%03o" % byte[0][0], _encoded(text)).decode()
    return '"' + escaped.replace("\0", f"\\000{after_nul}") + '"'


def header(library: Library) -> str:
    """Returns the C header, with an accessor for each variable whose name is a C identifier."""
    accessors = "".join(
        _fill("accessor.h", name=library.name, symbol=symbol.name)
        for symbol in library.symbols
        if symbol.kind != "function" and is_identifier(symbol.name)
    )
    return _fill("stub.h", name=library.name, accessors=accessors)


def runtime(library: Library, platform: Platform, *, export: bool) -> str:
    """Returns the C source that loads the library and resolves its symbols.

    `library.symbols` must be sorted by name.
    """
    offsets, size = {"": 0}, 1
    # Symbols share rows of traits, which hold all but the name. That shortens the compile, whose
    # time grows with the number of initializers.
    places: dict[tuple[object, ...], int] = {}
    traits: list[str] = []

    def offset(text: str | None) -> int:
        """Returns the offset of the text in the string table, adding it if it is new."""
        nonlocal size
        if not text:
            return 0
        if text not in offsets:
            offsets[text] = size
            size += len(_encoded(text)) + 1
        return offsets[text]

    def traits_row(symbol: Symbol) -> str:
        fallback = symbol.fallback or library.fallback
        value = fallback.value if fallback.kind in ("status", "describe") else 0
        literal = value if abs(value) < 1 << 31 else f"(int64_t){value % (1 << 64):#x}u"
        return (
            f"    {{{offset(symbol.lookup)}, {offset(symbol.version)}, {symbol.ordinal or 0}, "
            f"{symbol.kind.upper()}, {fallback.kind.upper()}, {literal}}},"
        )

    def row(symbol: Symbol) -> str:
        key = symbol.lookup, symbol.version, symbol.ordinal, symbol.kind, symbol.fallback
        if (place := places.setdefault(key, len(traits))) == len(traits):
            traits.append(traits_row(symbol))
        return f"    {{{offset(symbol.name)}, {place}}},"

    rows = "\n".join(map(row, library.symbols))
    parts = ("text.c", target_for(platform).format.system_template, "loading.c", "resolving.c")
    return _fill(
        "stub.c",
        name=library.name,
        exported=int(export),
        load_names=_c_list(f"{file}\0" for file in library.load_names),
        preloads=_c_list(library.preload),
        strings=c_string("\0".join(offsets), after_nul='"\n    "'),
        traits="\n".join(traits),
        symbols=rows,
        runtime="\n".join(map(_fill, parts)).rstrip(),
    )


def _c_list(items: Iterable[str]) -> str:
    return c_string("".join(f"{item}\0" for item in items))


def trampolines(
    name: str,
    slots: Mapping[str, int],
    platform: Platform,
    *,
    export: bool = False,
    xla: bool = False,
) -> str:
    """Returns the assembly source, with a stub for each function in `slots`.

    `slots` gives each function's index in the table of addresses. With `xla`, the table and the
    resolver have the names that XLA uses, and the user supplies the resolver.
    """
    return _fill(
        "trampolines.S",
        name=name,
        own_resolver=int(not xla),
        exported=int(export),
        slots=f"_{name}_tramp_table" if xla else f"{name}_stub_slots",
        resolve=f"_{name}_tramp_resolve" if xla else f"{name}_stub_resolve",
        object_format=_fill(f"{platform.binary_format}.S", name=name),
        architecture=_fill(f"{platform.arch}.S"),
        stubs="\n".join(itertools.starmap(_stub, slots.items())),
        slot_count=max(slots.values(), default=0) + 1,
    )


def _stub(function: str, slot: int) -> str:
    # C++ stubs are weak. A C++ library exports its copies of inline functions, and stubs for those
    # must not displace the caller's own copies.
    is_weak = function.startswith("_Z")
    return f'    stub "{function}", {slot}{", 1" if is_weak else ""}'


def module_definition(library: Library) -> str:
    """Returns the `.def` file from which the plain import library is made."""

    def line(symbol: Symbol) -> str:
        parts = [f'"{symbol.name}"']
        if symbol.ordinal:
            parts.append(f"@{symbol.ordinal} NONAME")
        if symbol.kind == "data":
            parts.append("DATA")
        if symbol.lookup and not symbol.ordinal:
            parts.append(f'== "{symbol.lookup}"')
        return f"    {' '.join(parts)}\n"

    file = re.split(r"[/\\]", library.load_names[0])[-1]
    return f'LIBRARY "{file}"\nEXPORTS\n' + "".join(map(line, library.symbols))
