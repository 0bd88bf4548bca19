"""Writes cibuildwheel's settings for a project that uses `buildtool.backend`."""

from collections.abc import Iterable
from pathlib import Path

from packaging.specifiers import SpecifierSet

from buildtool.base import platforms, python_abi
from buildtool.base.errors import UnsupportedError, UsageError
from buildtool.base.python_abi import PythonAbi
from buildtool.recipe.extensions import pythons_of
from buildtool.recipe.model import Recipe
from buildtool.toolchain import ToolchainName
from buildtool.workflows import sources, templates

_PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.14t", "3.15")
"""The Python versions that can run buildtool and that cibuildwheel builds with."""


def identifiers(recipe: Recipe) -> dict[str, str]:
    """Maps each platform's name to cibuildwheel's build identifiers, separated by spaces.

    Platforms that cibuildwheel lacks are left out. The result is empty if the recipe has an Enzyme
    step, or needs a wheel that none of `_PYTHONS` can build.
    """
    allowed = SpecifierSet(recipe.project["requires-python"])
    usable = [version for version in _PYTHONS if python_abi.named(version).is_in(allowed)]
    if not usable or any(settings.enzyme for settings in recipe.by_platform.values()):
        return {}
    found = {}
    for name in recipe.by_platform:
        # Without extension modules, one wheel suits every Python, so one build is enough.
        builders = [_builder(abi, usable) for abi in pythons_of(recipe, name)] or usable[:1]
        if suffix := platforms.get(name).ci.cibuildwheel:
            if not all(builders):
                return {}
            found[name] = " ".join(f"cp{each.replace('.', '')}-{suffix}" for each in builders)
    return found


def _builder(abi: PythonAbi, versions: Iterable[str]) -> str:
    """Returns the first of `versions` that can use a wheel for `abi`, or an empty string."""
    return next((each for each in versions if abi.serves(python_abi.named(each))), "")


def configuration(recipe: Recipe, toolchain: ToolchainName, root: Path) -> str:
    """Returns the text of `cibuildwheel.toml` for the project in `root`."""
    requirements = sources.backend_requirements(root)
    if requirements is None or recipe.folder != root:
        raise UsageError(
            f"cibuildwheel needs a pyproject.toml beside the recipe, here in {root}, "
            f"whose build-backend is {sources.BACKEND}",
            hint="add its [build-system] table, as docs/releasing.md shows.",
        )
    builds = identifiers(recipe)
    if not builds:
        raise UnsupportedError(
            f"cibuildwheel can't build {recipe.name}: "
            f"that takes a recipe with no Enzyme step, all of whose wheels can be built in Python"
            f" {', '.join(_PYTHONS)}",
            hint="run `buildtool ci`, whose workflow cross-builds on Linux.",
        )
    values = {
        "builds": _array(each for text in builds.values() for each in text.split()),
        "toolchain": templates.quoted(toolchain),
        "requirements": _array(requirements),
    }
    return templates.render("cibuildwheel.toml", values, {})


def _array(items: Iterable[str]) -> str:
    return "[\n" + "".join(f"    {templates.quoted(item)},\n" for item in items) + "]"
