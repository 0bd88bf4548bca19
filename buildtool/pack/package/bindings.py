"""Writes the files of the bindings: the loader's tables, the module `api`, and its type stubs."""

import keyword
import math
import textwrap
from collections.abc import Iterator

from buildtool.compile.bindings.model import Bindings, CType
from buildtool.pack.archive import WheelFile
from buildtool.pack.package.rendering import render

_PYTHON_TYPES = {"c_bool": "bool", "c_char": "bytes", "c_char_p": "bytes | None"}
_PYTHON_TYPES |= dict.fromkeys(("c_float", "c_double", "c_longdouble"), "float")
_PYTHON_TYPES["c_void_p"] = "int | None"
_ANY_ADDRESS = "_c._CArgObject | _c.c_void_p | None"
_HEAD = """
# Written by buildtool. Helpers have an underscore, so that the headers' names can't hide them.
# mypy: disable-error-code="assignment, override"

import builtins as _b
import ctypes as _c
import enum as _enum
import typing as _t
"""
_WITHOUT_BINDINGS = "_Library = _c.CDLL\n\ndef __getattr__(name: str) -> _t.Any: ...\n"


def binding_members(found: Bindings | None) -> list[WheelFile]:
    """Returns `api.py`, `api.pyi` and the tables in `_bindings.py`.

    `found` may be `None` only for a fallback wheel, which then gets no tables.
    """
    stubs = "\n".join(_Stubs(found).lines()) + "\n" if found else _WITHOUT_BINDINGS
    members = [
        WheelFile("api.py", render("api.py")),
        WheelFile("api.pyi", f"{_HEAD.lstrip()}\n{stubs}".encode()),
    ]
    if found:
        tables = (
            f"    {name!r}: {{\n{''.join(map(_entry, table.items()))}    }},\n"
            for name, table in found.tables.items()
        )
        text = '"""Written by buildtool, for `_loader.bindings`."""\n\n'
        text += f"TABLES = {{\n{''.join(tables)}}}\n"
        members.append(WheelFile("_bindings.py", text.encode()))
    return members


def _entry(item: tuple[str, object]) -> str:
    name, value = item
    has_no_literal = isinstance(value, float) and not math.isfinite(value)
    return f"        {name!a}: {f'float({str(value)!r})' if has_no_literal else ascii(value)},\n"


def _is_usable(name: str) -> bool:
    """Returns whether Python source can spell a name. Any other name needs `getattr`."""
    return name.isidentifier() and not keyword.iskeyword(name)


class _Stubs:
    """The writer of `api.pyi`."""

    def __init__(self, found: Bindings) -> None:
        self._found = found

    def lines(self) -> Iterator[str]:
        """Yields the lines of `api.pyi` that follow its imports."""
        found = self._found
        for name, value in found.constants.items():
            yield from self._named(name, f": _t.Final[_b.{type(value).__name__}]")
        for key, members in found.enums.items():
            yield from ("", f"class {self._class(key)}(_enum.IntEnum):", *self._comment(key, 1))
            yield from [f"    {n} = {v}" for n, v in members.items() if _is_usable(n)] or [
                "    ..."
            ]
        for key, record in found.records.items():
            base = "Union" if record and record["is_union"] else "Structure"
            yield from ("", f"class {self._class(key)}(_c.{base}):", *self._comment(key, 1))
            yield from list(self._fields(key)) or ["    ..."]
        yield ""
        for name, meaning in found.types.items():
            is_enum = meaning and meaning[0] == "enum"
            target = self._class(meaning[1]) if is_enum else self._ctype(meaning)
            if meaning and meaning[0] == "callback":
                yield from self._named(
                    name, f": _t.Callable[[{self._callable(meaning)}], {target}]"
                )
            elif target != name:
                yield from self._named(name, f" = {target}")
        yield from ("", "class _Library(_c.CDLL):", '    """What `load()` returns."""')
        for name, (_, meaning) in found.variables.items():
            yield from self._named(name, f": {self._ctype(meaning)}", 1)
        for name in filter(_is_usable, found.functions):
            yield from self._function(name)
        yield from ["", "# Not bound:"] * bool(found.unbound)
        yield from (f"#   {name!a} {why}." for name, why in found.unbound.items())

    def _named(self, name: str, rest: str, depth: int = 0, owner: str = "") -> Iterator[str]:
        if _is_usable(name):
            yield f"{'    ' * depth}{name}{rest}"
            yield from self._comment(f"{owner}.{name}" if owner else name, depth)

    def _comment(self, name: str, depth: int) -> Iterator[str]:
        if text := self._found.comments.get(name):
            text = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
            escaped = text.replace("\\", "\\\\").replace('"', '\\"')
            yield textwrap.indent(f'"""{escaped}"""', "    " * depth)

    def _fields(self, key: str) -> Iterator[str]:
        record = self._found.records[key] or {"fields": (), "bit_fields": ()}
        for name, meaning in record["fields"]:
            if name in record["anonymous"]:
                yield from self._fields(meaning[1])
            elif not name.startswith("_padding"):
                is_text = meaning[:2] == ("array", "c_char")
                yield from self._named(
                    name, f": {'_b.bytes' if is_text else self._value(meaning)}", 1, key
                )
        for name, *_ in record["bit_fields"]:
            yield from self._named(name, ": _b.int", 1, key)

    def _function(self, name: str) -> Iterator[str]:
        _, result, parameters = self._found.functions[name]
        names = self._found.parameter_names[name]
        listed = ["_self"] + [
            f"{each if _is_usable(each) else f'argument{index}'}: {self._argument(meaning)}"
            for index, (each, meaning) in enumerate(zip(names, parameters, strict=False), 1)
        ]
        listed += ["/", *["*_more: _t.Any"] * ("..." in names)]
        yield f"    def {name}({', '.join(listed)}) -> {self._value(result)}:"
        yield from list(self._comment(name, 2)) or ["        ..."]

    def _class(self, key: str) -> str:
        """Returns the class name for a C tag, with a prefix if the tag is taken or unusable."""
        own = self._found.types.get(key, ("", key))
        is_free = own and own[1] == key and key not in self._found.constants and _is_usable(key)
        return key if is_free else f"_tag_{key.replace('$', '_')}"

    def _ctype(self, meaning: CType) -> str:
        """Returns the annotation for a type's ctypes class."""
        if meaning is None or isinstance(meaning, str):
            return f"_c.{meaning}" if meaning else "None"
        kind, first = meaning[:2]
        if kind in ("pointer", "array"):
            return f"_c.{'_Pointer' if kind == 'pointer' else 'Array'}[{self._ctype(first)}]"
        if kind == "record":
            return self._class(first)
        return "_c._CFunctionType" if kind == "callback" else f"_c.{meaning[2]}"

    def _value(self, meaning: CType) -> str:
        """Returns the annotation for the value that ctypes gives for a result or a field."""
        if isinstance(meaning, str) or (meaning and meaning[0] == "enum"):
            return f"_b.{_PYTHON_TYPES.get(meaning, 'int')}"
        return self._ctype(meaning)

    def _callable(self, meaning: CType) -> str:
        parameters = ", ".join(map(self._value, meaning[2]))
        return f"_t.Callable[[{parameters}], {self._value(meaning[1])}]"

    def _argument(self, meaning: CType) -> str:
        """Returns the annotation for the values that a parameter accepts."""
        anything = f"_c._Pointer[_t.Any] | _c.Array[_t.Any] | {_ANY_ADDRESS}"
        if meaning == "c_void_p":
            return f"_b.int | _b.bytes | {anything}"
        if meaning == "c_char_p":
            return "_b.bytes | _c.c_char_p | _c.Array[_c.c_char] | None"
        if meaning[0] == "callback":
            return f"{self._ctype(meaning)} | None"
        if meaning[0] != "pointer":
            return self._value(meaning)
        _, target, is_const = meaning
        if target[0] == "record":
            name = self._ctype(target)
            return f"{name} | _c._Pointer[{name}] | _c.Array[{name}] | {_ANY_ADDRESS}"
        # One C type has several names in ctypes, which type checkers take for different types.
        takes_bytes = is_const and target in ("c_int8", "c_uint8")
        return f"{'_b.bytes | ' * takes_bytes}{anything}"
