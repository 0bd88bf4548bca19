"""Reads and checks the `[project]` table, which follows PEP 621."""

import keyword
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from buildtool.base import tables
from buildtool.base.errors import UsageError, suggest
from buildtool.base.tables import Place
from buildtool.recipe.model import Recipe, import_name

if TYPE_CHECKING:
    from pyproject_metadata import StandardMetadata

KEYS = (
    "authors",
    "classifiers",
    "dependencies",
    "description",
    "dynamic",
    "entry-points",
    "gui-scripts",
    "import-names",
    "import-namespaces",
    "keywords",
    "license",
    "license-files",
    "maintainers",
    "name",
    "optional-dependencies",
    "readme",
    "requires-python",
    "scripts",
    "urls",
    "version",
)
_LOADER_NEEDS = ">=3.9"


def read_project(
    file: Path, table: object, version_source: object, recipe_place: Place
) -> tuple[dict[str, Any], bool]:
    """Returns the `[project]` table with a static version, and whether the git tree is dirty.

    `version_source` is the recipe's `[version]` table. Only a dynamic version can be dirty. This
    checks the keys, the name and the version, and leaves the rest to `metadata`.
    """
    place = Place(str(file)) / "project"
    if table is None:
        raise place.error("is missing", "add a [project] table with a name and a version.")
    fields = tables.with_keyword_keys(tables.parse(dict, table, place), place)
    for key in fields:
        if key not in KEYS:
            raise UsageError(f"{file}: unknown key 'project.{key}'", hint=suggest(key, KEYS))

    dirty = False
    dynamic = tables.parse(tuple[str, ...], fields.pop("dynamic", []), place / "dynamic")
    if dynamic:
        if dynamic != ("version",) or "version" in fields:
            raise (place / "dynamic").error(
                'can only be ["version"], with no project.version', "write the rest out."
            )
        from buildtool.recipe.version import resolve_version

        fields["version"], dirty = resolve_version(
            file.parent, version_source, recipe_place / "version"
        )
    elif version_source is not None:
        raise (recipe_place / "version").error(
            "has no effect", 'set project.version, or project.dynamic = ["version"].'
        )

    for key in ("name", "version"):
        if key not in fields:
            raise (place / key).error("is missing", "add it.")
        fields[key] = tables.parse(str, fields[key], place / key).strip()
    _check_name(fields["name"], place / "name")
    fields["version"] = _normal_version(fields["version"], place / "version")
    fields.setdefault("requires-python", _LOADER_NEEDS)
    return fields, dirty


def metadata(recipe: Recipe) -> "StandardMetadata":
    """Checks the whole `[project]` table, and returns it parsed.

    This is separate from `read_project` because importing pyproject-metadata would slow down the
    check that a wheel is up to date.
    """
    from pyproject_metadata import ConfigurationError, StandardMetadata

    try:
        for key in ("readme", "license"):
            _check_encoding(recipe, key)
        return StandardMetadata.from_pyproject({"project": dict(recipe.project)}, recipe.folder)
    except (ConfigurationError, OSError, ValueError, NotImplementedError) as error:
        raise UsageError(
            f"{recipe.file}: {error}", hint="correct [project]; it follows PEP 621."
        ) from None


def _check_encoding(recipe: Recipe, key: str) -> None:
    """Raises if the file that `project.readme` or `project.license` names is not UTF-8.

    PEP 621 requires UTF-8, and pyproject-metadata's own error does not name the file.
    """
    value = recipe.project.get(key)
    # A `license` that is a string is an SPDX expression, and not a file's name.
    name = value.get("file") if isinstance(value, dict) else value if key == "readme" else None
    if not isinstance(name, str) or not (path := recipe.folder / name).is_file():
        return
    text = path.read_text(encoding="utf-8", errors="surrogateescape")
    # UTF-16 without a byte order mark can decode as UTF-8, with a NUL beside each letter.
    if wrong := re.search("[\0\udc80-\udcff]", text):
        line = text.count("\n", 0, wrong.start()) + 1
        raise UsageError(
            f"{path}, line {line}: the text is not UTF-8, as project.{key} must be",
            hint="save the file as UTF-8.",
        )


def is_project_name(name: str) -> bool:
    """Returns whether `name` is valid both as a distribution name and as an import name."""
    try:
        _check_name(name, Place(""))
    except UsageError:
        return False
    return True


def _check_name(name: str, place: Place) -> None:
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9._-]{0,126}[A-Za-z0-9])?", name):
        raise place.error(
            f"{name!r} can't be both a distribution name and an import name",
            "start with a letter, and use only ASCII letters, digits, '-', '_' and '.'.",
        )
    imported = import_name(name)
    if keyword.iskeyword(imported) or imported in sys.stdlib_module_names:
        raise place.error(
            f"would be imported as '{imported}', which Python itself uses",
            f"choose another, such as '{name}-native'.",
        )


def _normal_version(text: str, place: Place) -> str:
    """Returns the version in PEP 440's normal form. A plain one avoids importing `packaging`."""
    if re.fullmatch(r"(0|[1-9][0-9]{0,17})(\.(0|[1-9][0-9]{0,17}))*", text):
        return text
    from packaging.version import Version

    try:
        return str(Version(text))
    except ValueError:
        raise place.error(f"{text!r} is not a PEP 440 version", 'write it like "1.0.0".') from None
