"""Carries a Python project's own metadata over into its recipe."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from packaging.metadata import parse_email
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pyproject_metadata import ConfigurationError, StandardMetadata

from buildtool.base import python_abi, tables
from buildtool.recipe.find import PYPROJECT_FILE
from buildtool.scaffold.draft import Draft, Project
from buildtool.scaffold.setup_py import Setup, texts

_COPIED = (
    *("description", "readme", "requires-python", "authors", "maintainers", "keywords", "urls"),
    *("dependencies", "optional-dependencies", "scripts", "gui-scripts", "entry-points"),
)


def pyproject_of(project: Project) -> dict[str, Any]:
    return tables.read_toml(project.folder / PYPROJECT_FILE) if project.has(PYPROJECT_FILE) else {}


def at(table: object, *keys: str) -> Any:
    """Returns `None` if some key is missing."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def version_of(project: Project, pyproject: dict[str, Any], setup: Setup) -> str:
    released = parse_email(project.read(PurePosixPath("PKG-INFO")))[0].get("version")
    stated = texts([released, at(pyproject, "project", "version"), setup.arguments.get("version")])
    return next(iter(stated), "")


def _is_valid(key: str, value: object, project: Project) -> bool:
    table = {"name": "a", "version": "1", key: list(value) if isinstance(value, tuple) else value}
    try:
        StandardMetadata.from_pyproject({"project": table}, project.folder)
    except (ConfigurationError, OSError, ValueError, TypeError, NotImplementedError):
        return False
    return True


def with_metadata(draft: Draft, project: Project, pyproject: dict[str, Any], setup: Setup) -> Draft:
    """pyproject.toml comes first, then an sdist's PKG-INFO, and then setup.py."""
    released, given = parse_email(project.read(PurePosixPath("PKG-INFO")))[0], setup.arguments
    needed = [each for each in released.get("requires_dist", ()) if "extra ==" not in each]
    about: dict[str, Any] = {
        "description": next(iter(texts([released.get("summary"), given.get("description")])), ""),
        "requires-python": next(
            iter(texts([released.get("requires_python"), given.get("python_requires")])), ""
        ),
        "dependencies": tuple(needed or texts(given.get("install_requires"))),
    }
    about |= {key: value for key in _COPIED if (value := at(pyproject, "project", key))}
    with suppress(InvalidSpecifier):
        if f"3.{python_abi.OLDEST_MINOR - 1}.99" in SpecifierSet(str(about["requires-python"])):
            about["requires-python"] = re.sub(
                r"^(>=?[\d. ]+(,|$)|)",
                f">=3.{python_abi.OLDEST_MINOR},",
                about["requires-python"].strip(),
                count=1,
            ).rstrip(",")
    names = texts([at(pyproject, "project", "name"), released.get("name"), given.get("name")])
    doubts = ["copy the entry points of setup.py into [project.scripts]."] * (
        "entry_points" in given
    )
    for key in [
        key for key, value in about.items() if value and not _is_valid(key, value, project)
    ]:
        doubts.append(f"the project's {key} is not valid, so the recipe goes without it.")
        del about[key]
    return replace(
        draft,
        name=next(iter(names), draft.name),
        version=version_of(project, pyproject, setup) or draft.version,
        about=about,
        doubts=(*draft.doubts, *doubts),
    )
