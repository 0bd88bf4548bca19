"""Carries a Python project's own metadata over into its recipe."""

import re
from contextlib import suppress
from dataclasses import replace
from email.utils import getaddresses
from pathlib import PurePosixPath
from typing import Any, cast

from packaging.metadata import RawMetadata, parse_email
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pyproject_metadata import ConfigurationError, StandardMetadata

from buildtool.base import python_abi, tables
from buildtool.recipe.find import PYPROJECT_FILE
from buildtool.recipe.project import is_project_name
from buildtool.scaffold.draft import Draft, Project
from buildtool.scaffold.setup_py import Setup

_SCRIPT_KEYS = {"console_scripts": "scripts", "gui_scripts": "gui-scripts"}


def pyproject_of(project: Project) -> dict[str, Any]:
    """Returns the project's parsed pyproject.toml, which is empty if there is no such file."""
    return tables.read_toml(project.folder / PYPROJECT_FILE) if project.has(PYPROJECT_FILE) else {}


def at(table: object, *keys: str) -> Any:
    """Returns the value at a path of keys in nested tables, or `None` if a key is missing."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def texts(value: object) -> list[str]:
    """Returns the strings in a list, ignoring other items. A single value counts as a list."""
    listed = value if isinstance(value, list) else [value]
    return [each for each in listed if isinstance(each, str)]


def version_of(project: Project, pyproject: dict[str, Any]) -> str:
    """Returns the version in pyproject.toml, or else in PKG-INFO, or else an empty string."""
    stated = texts([at(pyproject, "project", "version"), _released(project).get("version")])
    return next(iter(stated), "")


def with_metadata(draft: Draft, project: Project, pyproject: dict[str, Any], setup: Setup) -> Draft:
    """Returns the draft with the project's `[project]` metadata.

    pyproject.toml takes precedence, then an sdist's PKG-INFO, and then what setuptools reports. If
    pyproject.toml's table is valid, the recipe inherits it and states only what it leaves open.
    """
    core: RawMetadata = parse_email(setup.get("metadata") or "")[0] | _released(project)
    found = _as_table(core, project) | _entry_points(setup.get("entry_points"))
    stated = dict(table) if isinstance(table := pyproject.get("project"), dict) else {}
    dynamic = texts(stated.pop("dynamic", []))
    name = next(iter(texts([stated.get("name"), core.get("name")])), draft.name)
    inherits = is_project_name(str(stated.get("name", ""))) and _is_valid(
        {"version": "1", **stated}, project
    )
    about = {k: v for k, v in found.items() if k in dynamic} if inherits else found | stated
    if raised := _from_the_oldest_supported((found | stated).get("requires-python")):
        about["requires-python"] = raised
    doubts = []
    for key, value in list(about.items()):
        is_given = value and key not in ("name", "version", "license")
        if is_given and not _is_valid({"name": "a", "version": "1", key: value}, project):
            doubts.append(f"the project's {key} is not valid, so the recipe goes without it.")
        elif is_given:
            continue
        del about[key]
    if inherits and (left := [key for key in dynamic if key not in ("version", *about)]):
        about["dynamic"] = []
        doubts.append(f"add the project's {', '.join(left)} under [project].")
    return replace(
        draft,
        name=name,
        version=version_of(project, pyproject) or core.get("version") or draft.version,
        about=about,
        inherited=("name", "license", *stated) if inherits else (),
        doubts=(*draft.doubts, *doubts),
    )


def _released(project: Project) -> RawMetadata:
    """Returns the metadata in PKG-INFO, which an unpacked sdist has."""
    return parse_email(project.read(PurePosixPath("PKG-INFO")))[0]


def _as_table(core: RawMetadata, project: Project) -> dict[str, Any]:
    """Converts core metadata into the keys of a `[project]` table."""
    # Older releases of setuptools wrote this word for each field that a project left out.
    core = cast(RawMetadata, {key: value for key, value in core.items() if value != "UNKNOWN"})
    extras: dict[str, list[str]] = {"": []}
    for line in core.get("requires_dist", ()):
        found = re.fullmatch(r"""(.*?)\s*(?:;|\band)\s*extra == ["'](.*)["']""", line)
        extras.setdefault(found[2] if found else "", []).append(found[1] if found else line)
    people = getaddresses([core.get("author_email", "")])
    authors = [{"name": n or core.get("author", ""), "email": email} for n, email in people]
    readmes = (path for path in project.paths if path.stem.upper() == "README")
    home = {"Homepage": core["home_page"]} if "home_page" in core else {}
    return {
        "description": core.get("summary"),
        "readme": next((str(p) for p in readmes if p.suffix in (".md", ".rst")), None),
        "requires-python": core.get("requires_python"),
        "authors": list(filter(None, ({k: v for k, v in a.items() if v} for a in authors))),
        "keywords": core.get("keywords"),
        # Licence classifiers are not allowed together with a licence expression.
        "classifiers": [c for c in core.get("classifiers", ()) if not c.startswith("License ::")],
        "urls": home | core.get("project_urls", {}),
        "license-files": list(filter(project.has, core.get("license_files", ()))),
        "dependencies": extras.pop(""),
        "optional-dependencies": extras,
    }


def _entry_points(given: object) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for group, lines in given.items() if isinstance(given, dict) else ():
        pairs = (line.partition("=") for line in "\n".join(texts(lines)).splitlines())
        entries = {name.strip(): target.strip() for name, _, target in pairs if target}
        if group in _SCRIPT_KEYS:
            table[_SCRIPT_KEYS[group]] = entries
        else:
            table.setdefault("entry-points", {})[group] = entries
    return table


def _from_the_oldest_supported(stated: object) -> str | None:
    """Returns `requires-python` with its lower bound raised to the loader's oldest Python.

    Returns `None` unless `stated` allows a Python that is too old for the loader.
    """
    oldest = python_abi.OLDEST_MINOR
    with suppress(InvalidSpecifier):
        if isinstance(stated, str) and f"3.{oldest - 1}.99" in SpecifierSet(stated):
            floor = r"^(>=?[\d. ]+(,|$)|)"
            return re.sub(floor, f">=3.{oldest},", stated.strip(), count=1).rstrip(",")
    return None


def _is_valid(table: dict[str, Any], project: Project) -> bool:
    try:
        StandardMetadata.from_pyproject({"project": table}, project.folder, allow_extra_keys=False)
    except (ConfigurationError, OSError, ValueError, TypeError, NotImplementedError):
        return False
    return True
