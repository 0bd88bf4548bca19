"""Turns TOML tables into frozen dataclasses, and rejects unknown keys and wrong types.

The field `load_name` is read from the key `load-name`. Keys and keywords (the values of a
`Literal`) match in any letter case, with `_` or `-`. A list of one item may be written as that
item.
"""

import dataclasses
import functools
import re
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import tomli

from buildtool.base.errors import UsageError, suggest
from buildtool.base.text import read_text

_Table = TypeVar("_Table")

MAX_TOML_BYTES = 4 << 20

_KIND_NAMES: dict[Any, str] = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


@dataclasses.dataclass(frozen=True)
class Place:
    """A file and a dotted key in it, for messages. `place / key` is the place of a child."""

    file: str
    key: str = ""

    def __truediv__(self, key: str | int) -> "Place":
        if isinstance(key, int):
            return Place(self.file, f"{self.key}[{key + 1}]")
        return Place(self.file, f"{self.key}.{key}" if self.key else key)

    def error(self, problem: str, hint: str) -> UsageError:
        """Returns an error that reads "FILE: KEY PROBLEM", for the caller to raise."""
        subject = f"{self.key} {problem}" if self.key else problem
        return UsageError(f"{self.file}: {subject}", hint=hint)


def read_toml(path: Path) -> dict[str, Any]:
    """Returns a TOML file's content. Raises `UsageError` if it can't be read or parsed."""
    text = read_text(path, limit=MAX_TOML_BYTES)
    try:
        return tomli.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "correct the TOML syntax there."
        # Text that was pasted from a web page often has spaces that only look like plain ones.
        found = text[error.pos : error.pos + 1] if isinstance(error, tomli.TOMLDecodeError) else ""
        if not found.isascii() and not found.isprintable():
            hint = f"remove the invisible character U+{ord(found):04X} there."
        raise UsageError(f"{path}: {error}", hint=hint) from None


def check_format(version: object, newest: int, place: Place) -> None:
    """Raises `UsageError` unless a file's format version is one that this buildtool reads.

    Call it before parsing, so that a file for a later buildtool is not blamed for unknown keys.
    """
    if type(version) is not int or not 1 <= version <= newest:
        raise (place / "format").error(
            f"is {version!r}, and this buildtool reads format {newest}",
            "upgrade native-buildtool, or correct the number.",
        )


def keyword(text: str) -> str:
    """Returns the normal spelling of a key or keyword: lower case, with `-` for `_`."""
    return text.strip().lower().replace("_", "-")


def with_keyword_keys(table: Mapping[str, Any], place: Place) -> dict[str, Any]:
    """Returns the table with its keys in normal spelling. Raises if two keys become the same."""
    result: dict[str, Any] = {}
    for key, value in table.items():
        if keyword(key) in result:
            raise (place / key).error("is given twice, in different spellings", "keep one.")
        result[keyword(key)] = value
    return result


@functools.cache
def field_types(cls: type) -> dict[str, Any]:
    """Returns the resolved type of each field of a dataclass, by the field's name."""
    hints = typing.get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


def parse(cls: type[_Table], table: object, place: Place) -> _Table:
    """Builds the dataclass `cls` from a table. Raises `UsageError` if the table does not fit."""
    result: _Table = _convert(cls, table, place)
    return result


def overlay(base: _Table, table: object, place: Place) -> _Table:
    """Returns a copy of the dataclass `base` with the values of `table` laid over it.

    Tables merge key by key, and lists of tables that have a `name` merge by that name. An empty
    list, or any other list, replaces the one in `base`.
    """
    result: _Table = _convert(type(base), table, place, base)
    return result


def to_table(value: Any) -> Any:
    """Converts a dataclass back into a table that suits JSON, without fields that are `None`."""
    if dataclasses.is_dataclass(value):
        items = ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {keyword(name): to_table(item) for name, item in items if item is not None}
    if isinstance(value, Mapping):
        return {key: to_table(item) for key, item in value.items()}
    return [to_table(item) for item in value] if isinstance(value, tuple) else value


def _convert(kind: Any, value: Any, place: Place, base: Any = None) -> Any:
    """Checks a TOML value against the type `kind`, and converts it. `base` is what it overlays."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        choices = [choice for choice in arguments if choice is not types.NoneType]
        fitting = [choice for choice in choices if _toml_type(choice) is type(value)]
        if not fitting and len(choices) > 1:
            raise _wrong_type(choices, value, place)
        is_text = isinstance(value, str) and str not in choices
        if is_text and int in choices and re.fullmatch(r"[+-]?[0-9]+", value):
            raise place.error(f"is the string {value!r}", "write the number without quotes.")
        return _convert((fitting or choices)[0], value, place, base)
    if origin is tuple:
        return _convert_list(arguments[0], value, place, base)
    if kind is Any:
        return value
    if type(value) is not _toml_type(kind):
        raise _wrong_type([kind], value, place)
    if origin is Literal:
        return _convert_keyword(arguments, value, place)
    if origin is Mapping:
        merged = dict(base) if isinstance(base, Mapping) else {}
        for written, item in value.items():
            key = _convert(arguments[0], written, place)
            merged[key] = _convert(arguments[1], item, place / written, merged.get(key))
        return merged
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _convert_table(kind, value, place, base)
    if kind is str and "\0" in value:
        raise place.error("contains a NUL character", "remove it.")
    return value


def _convert_list(kind: Any, value: Any, place: Place, base: Any) -> tuple[Any, ...]:
    items = [(value, place)]
    if isinstance(value, list):
        items = [(item, place / index) for index, item in enumerate(value)]
    if not (base and items and hasattr(base[0], "name")):
        return tuple(_convert(kind, item, item_place) for item, item_place in items)
    by_name = {item.name: item for item in base}
    for item, item_place in items:
        name = with_keyword_keys(item, item_place).get("name") if isinstance(item, dict) else None
        merged = _convert(kind, item, item_place, by_name.get(str(name)))
        by_name[merged.name] = merged
    return tuple(by_name.values())


def _convert_keyword(choices: tuple[Any, ...], value: Any, place: Place) -> Any:
    for choice in choices:
        if keyword(str(choice)) == keyword(str(value)):
            return choice
    raise place.error(f"cannot be {value!r}", suggest(str(value), map(str, choices)))


def _convert_table(cls: type, table: dict[str, Any], place: Place, base: Any) -> Any:
    fields = {keyword(field.name): field for field in dataclasses.fields(cls)}
    for key in table:
        if keyword(key) not in fields:
            raise UsageError(
                f"{place.file}: unknown key '{(place / key).key}'",
                hint=suggest(keyword(key), fields),
            )
    given = with_keyword_keys(table, place)
    values = {}
    for key, field in fields.items():
        inherited = getattr(base, field.name, None)
        if key in given:
            kind = field_types(cls)[field.name]
            values[field.name] = _convert(kind, given[key], place / key, inherited)
        elif base is not None:
            values[field.name] = inherited
        elif is_required(field):
            raise (place / key).error("is missing", "add it.")
    return cls(**values)


def is_required(field: dataclasses.Field[Any]) -> bool:
    """Returns whether a field has no default, so that a table must give its key."""
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def _toml_type(kind: Any) -> Any:
    origin = typing.get_origin(kind)
    if origin is Literal:
        return type(typing.get_args(kind)[0])
    if origin is tuple:
        return list
    return dict if origin is Mapping or dataclasses.is_dataclass(kind) else kind


def _wrong_type(kinds: list[Any], value: object, place: Place) -> UsageError:
    wanted = " or ".join(dict.fromkeys(_KIND_NAMES[_toml_type(kind)] for kind in kinds))
    found = _KIND_NAMES.get(type(value), "a date or time")
    return place.error(f"must be {wanted}, not {found}", f"write it as {wanted}.")
