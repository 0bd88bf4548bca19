"""Writes docs/recipe.schema.json from the classes that parse recipes."""

import ast
import dataclasses
import inspect
import itertools
import json
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from buildtool.base import tables
from buildtool.recipe import project
from buildtool.recipe.model import FORMAT, Settings
from buildtool.recipe.version import VersionSource

SCHEMA_FILE = Path(__file__).resolve().parents[1] / "docs" / "recipe.schema.json"
_SCALARS = {str: "string", int: "integer", bool: "boolean"}


def render() -> str:
    definitions: dict[str, Any] = {}
    settings = _table(Settings, definitions)["properties"]
    overrides = _closed({key: {"$ref": f"#/properties/{key}"} for key in settings})
    own = {
        "format": {"const": FORMAT, "description": "The version of the recipe format."},
        "project": {
            **_closed({key: {} for key in project.KEYS}),
            "description": "PEP 621 metadata. With no name, it adds to that of pyproject.toml.",
        },
        "version": _schema(VersionSource, definitions),
        "platform": {
            "type": "object",
            "additionalProperties": overrides,
            "description": "Overrides, by platform name or glob.",
        },
    }
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "buildtool recipe",
        **_closed({**own, **settings}),
        "definitions": definitions,
    }
    return f"{json.dumps(schema, indent=1)}\n"


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _schema(kind: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        choices = [_schema(each, definitions) for each in arguments if each is not types.NoneType]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        item = _schema(arguments[0], definitions)
        return {"anyOf": [{"type": "array", "items": item}, item]}
    if origin is Mapping:
        return {"type": "object", "additionalProperties": _schema(arguments[1], definitions)}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        definitions[kind.__name__] = _table(kind, definitions)
        return {"$ref": f"#/definitions/{kind.__name__}"}
    return {"type": _SCALARS[kind]}


def _table(cls: type, definitions: dict[str, Any]) -> dict[str, Any]:
    """No key is marked as required, because an override may give any part of a table."""
    texts = _field_docstrings(cls)
    return _closed(
        {
            tables.keyword(name): _schema(kind, definitions)
            | ({"description": texts[name]} if name in texts else {})
            for name, kind in tables.field_types(cls).items()
        }
    )


def _field_docstrings(cls: type) -> dict[str, str]:
    texts = {}
    for owner in cls.__mro__[:-1]:
        (definition,) = ast.parse(inspect.getsource(owner)).body
        assert isinstance(definition, ast.ClassDef)
        for field, following in itertools.pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
                texts[ast.unparse(field.target)] = " ".join(
                    ast.literal_eval(following.value).split()
                )
    return texts


if __name__ == "__main__":
    SCHEMA_FILE.write_text(render(), encoding="utf-8", newline="\n")
