"""Reads a recipe file, and works out its settings for every platform."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from buildtool.base import platforms, tables
from buildtool.base.errors import UsageError, suggest
from buildtool.base.tables import Place
from buildtool.recipe import checks, extensions, find, project
from buildtool.recipe.model import FORMAT, INPUT_SOURCES, Recipe, Settings

OWN_KEYS = ("format", "project", "version", "platform")
"""The top-level keys that are not part of `Settings`."""


def load_recipe(path: Path) -> Recipe:
    """Reads a recipe and checks all of it, including its PEP 621 metadata."""
    recipe = read_recipe(path)
    project.metadata(recipe)
    return recipe


def read_recipe(path: Path) -> Recipe:
    """Reads and checks a recipe as `load_recipe` does, but skips the full PEP 621 check.

    That check's imports would slow down a build that has nothing to do.
    """
    path = path.resolve()
    table, place = _recipe_table(path)
    tables.check_format(table.get("format", FORMAT), FORMAT, place)
    known_keys = [*OWN_KEYS, *tables.field_types(Settings)]
    for key in table:
        if key not in known_keys:
            message = f"{path}: unknown key '{(place / key).key}'"
            raise UsageError(message, hint=suggest(key, known_keys))

    fields, dirty = project.read_project(path, table.get("project"), table.get("version"), place)
    common = tables.parse(Settings, {k: v for k, v in table.items() if k not in OWN_KEYS}, place)
    by_platform, unsupported = {}, {}
    for name, settings in _apply_overrides(common, table.get("platform", {}), place).items():
        if (reason := _reason_against(name, settings, place)) is not None:
            unsupported[name] = reason
        else:
            by_platform[name] = extensions.with_requirements(settings, path.parent)
    if not by_platform:
        raise place.error(
            "every platform is excluded", "widen build.platforms, or narrow [unsupported]."
        )
    by_platform = checks.checked(by_platform, place)
    name, version = fields["name"], fields["version"]
    return Recipe(path, name, version, fields, common, by_platform, unsupported, dirty)


def _recipe_table(path: Path) -> tuple[dict[str, Any], Place]:
    """Returns the recipe's table, from either kind of file, and its location for error messages."""
    document, place = tables.read_toml(path), Place(str(path))
    if path.name != find.PYPROJECT_FILE:
        own = tables.with_keyword_keys(document, place)
        return {**own, "project": _with_inherited(own.get("project"), path.parent)}, place
    table = find.tool_table(document, place)
    if table is None or find.DEFAULTS_KEY in table:
        raise place.error(
            "has no recipe in [tool.buildtool]", "run `buildtool init`, or name a recipe.toml."
        )
    return {"project": document.get("project"), **table}, place / "tool.buildtool"


def inherits(own: object) -> bool:
    """Returns whether a recipe.toml's `[project]` extends that of the pyproject.toml beside it.

    It does if the table, `own`, is absent or has no name.
    """
    return own is None or (isinstance(own, dict) and "name" not in map(tables.keyword, own))


def _with_inherited(own: Any, folder: Path) -> Any:
    """Returns the recipe's `[project]` table, merged over that of pyproject.toml if it inherits."""
    file = folder / find.PYPROJECT_FILE
    base = tables.read_toml(file).get("project") if inherits(own) and file.is_file() else None
    if not isinstance(base, dict):
        return own
    place = Place(str(file)) / "project"
    own = tables.with_keyword_keys(own or {}, place)
    dynamic = tables.parse(tuple[str, ...], base.get("dynamic", []), place / "dynamic")
    return {**base, "dynamic": [key for key in dynamic if key not in own], **own}


def _apply_overrides(common: Settings, overrides: object, place: Place) -> dict[str, Settings]:
    """Returns every known platform's settings, with the overrides applied in written order."""
    result = dict.fromkeys(platforms.all_platforms(), common)
    for pattern, table in tables.parse(dict, overrides, place / "platform").items():
        override_place = place / "platform" / json.dumps(pattern, ensure_ascii=False)
        for name in _names(pattern, override_place):
            base = _without_replaced_inputs(result[name], table)
            result[name] = tables.overlay(base, table, override_place)
            if bool(result[name].package.bindings) != bool(common.package.bindings):
                raise (override_place / "package.bindings").error(
                    "can't be for only some platforms", "name headers in [package] too."
                )
            if result[name].build.fallback != common.build.fallback:
                raise (override_place / "build.fallback").error(
                    "can't differ by platform", "set it in [build]."
                )
    return result


def _without_replaced_inputs(settings: Settings, override: object) -> Settings:
    """Drops each input to which the override gives another kind of source, such as git for pypi.

    The override then replaces that input whole, instead of being merged with its old keys.
    """
    kept = dict(settings.inputs)
    for key, inputs in override.items() if isinstance(override, dict) else ():
        is_inputs = tables.keyword(key) == "inputs" and isinstance(inputs, dict)
        for name, table in inputs.items() if is_inputs else ():
            given = map(tables.keyword, table) if name in kept and isinstance(table, dict) else ()
            if any(each in INPUT_SOURCES and getattr(kept[name], each) is None for each in given):
                del kept[name]
    return replace(settings, inputs=kept)


def _reason_against(name: str, settings: Settings, place: Place) -> str | None:
    """Returns why the platform `name` gets no wheel, or `None` if it gets one.

    If several patterns in `[unsupported]` match, the first one gives the reason.
    """
    excluded = {
        platform: reason
        for pattern, reason in reversed(list(settings.unsupported.items()))
        for platform in _names(pattern, place / "unsupported")
    }
    listed = [
        n for text in settings.build.platforms for n in _names(text, place / "build.platforms")
    ]
    if name in excluded:
        return excluded[name]
    return None if name in listed else "It is not among the platforms that the recipe lists."


def _names(pattern: str, place: Place) -> list[str]:
    try:
        return [platform.name for platform in platforms.select([pattern])]
    except UsageError as error:
        raise place.error(f"names an {error.message}", error.hint) from None
