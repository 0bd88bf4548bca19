"""Turns the command line's RECIPE arguments into files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from buildtool.base import progress, tables
from buildtool.base.errors import UsageError, suggest
from buildtool.base.resources import data_dir

RECIPE_FILE = "recipe.toml"
PYPROJECT_FILE = "pyproject.toml"
DEFAULTS_KEY = "default-recipes"
_FLAGSHIP = "xla-extra"


def find_recipes(names: Sequence[str | Path], folder: Path | None = None) -> list[Path]:
    """Returns the recipe file for each name: a path, a folder in `recipes/`, or a bundled recipe.

    Names are relative to `folder`, which defaults to the current one. With no names, it returns
    that folder's own recipes, or the bundled xla-extra if it has none.
    """
    folder = folder or Path.cwd()
    if names:
        return list(dict.fromkeys(_find_named(str(name), folder) for name in names))
    if found := _in_folder(folder):
        return found
    progress.note(f"no recipe in this folder, so using the bundled {_FLAGSHIP}")
    return [data_dir("recipes") / _FLAGSHIP / RECIPE_FILE]


def tool_table(pyproject: dict[str, Any], place: tables.Place) -> dict[str, Any] | None:
    """Returns the `[tool.buildtool]` table with its keys normalised, or `None` if it is absent."""
    tools = pyproject.get("tool")
    table = tools.get("buildtool") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise (place / "tool.buildtool").error("must be a table", "write it as [tool.buildtool].")
    return None if table is None else tables.with_keyword_keys(table, place / "tool.buildtool")


def _in_folder(folder: Path) -> list[Path]:
    """Returns the folder's recipe.toml, or else the recipes that its pyproject.toml gives."""
    if (folder / RECIPE_FILE).is_file():
        return [(folder / RECIPE_FILE).resolve()]
    pyproject = folder / PYPROJECT_FILE
    place = tables.Place(str(pyproject))
    table = tool_table(tables.read_toml(pyproject), place) if pyproject.is_file() else None
    if table is None:
        return []
    if DEFAULTS_KEY not in table:
        return [pyproject.resolve()]
    place = place / "tool.buildtool" / DEFAULTS_KEY
    names = tables.parse(tuple[str, ...], table[DEFAULTS_KEY], place)
    if len(table) > 1 or not names:
        raise place.error(
            "must list recipes, and stand alone in its table",
            "either list other recipes there, or write one recipe in [tool.buildtool].",
        )
    return [_find_named(name, folder) for name in names]


def _find_named(name: str, folder: Path) -> Path:
    if (folder / name).is_file():
        return (folder / name).resolve()
    collections = (folder / "recipes", data_dir("recipes"))
    for candidate in (folder / name, *(collection / name for collection in collections)):
        for file in (candidate / RECIPE_FILE, candidate / PYPROJECT_FILE):
            if file.is_file():
                return file.resolve()
    if (folder / name).is_dir():
        raise UsageError(
            f"{folder / name} has no {RECIPE_FILE} and no {PYPROJECT_FILE}",
            hint="run `buildtool init` there to write a recipe.",
        )
    known = {file.parent.name for place in collections for file in place.glob(f"*/{RECIPE_FILE}")}
    raise UsageError(
        f"no recipe '{name}': it is not a path, a folder under recipes/, or a bundled recipe",
        hint=suggest(name, known),
    )
