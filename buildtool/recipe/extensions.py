"""Checks `[[extension]]` tables, and lists the Pythons that a recipe's modules are built for."""

import keyword
from dataclasses import replace
from pathlib import Path

from buildtool.base import platforms, python_abi, tables
from buildtool.base.errors import UsageError
from buildtool.base.python_abi import PythonAbi
from buildtool.base.tables import Place
from buildtool.recipe.find import PYPROJECT_FILE
from buildtool.recipe.model import Recipe, Settings

_SYSTEMS = ("sources", "cmake", "meson")


def check(settings: Settings, place: Place) -> None:
    """Raises `UsageError` if one platform's extensions, or the related build keys, are invalid."""
    build, extensions = settings.build, settings.extension
    if not extensions:
        for key in (each for each in ("pythons", "requires") if getattr(build, each)):
            raise (place / "build" / key).error("has no effect", "add an [[extension]].")
        return
    if build.system not in _SYSTEMS:
        raise (place / "extension").error(
            f'can\'t be built with system = "{build.system}"',
            f'use one of {", ".join(_SYSTEMS)}. A library that needs "{build.system}" can be a'
            " recipe of its own, and an input of this one.",
        )
    for index, extension in enumerate(extensions):
        name, own = extension.module or extension.name, place / "extension" / index
        if not is_module_name(name):
            raise own.error(f"can't be imported as {name!r}", 'name it like "_core".')
        if name.lower() in ((e.module or e.name).lower() for e in extensions[:index]):
            raise own.error(f"repeats the module '{name}'", "rename one.")
        if extension.limited_api != extensions[0].limited_api:
            raise (own / "limited-api").error(
                "differs from that of the first extension, and a wheel has only one tag",
                "give them all the same, or leave it out of all.",
            )
    if (text := extensions[0].limited_api) is not None:
        where = place / "extension" / 0 / "limited-api"
        if _version(text, where).is_free_threaded:
            raise where.error("is free-threaded", f'list "{text}" in build.pythons instead.')
    for index, text in enumerate(build.pythons):
        _version(text, place / "build.pythons" / index)


def is_module_name(name: str) -> bool:
    """Returns whether `name` is a dotted, importable ASCII name of at most 100 characters."""
    is_plain = name.isascii() and len(name) <= 100
    return is_plain and all(p.isidentifier() and not keyword.iskeyword(p) for p in name.split("."))


def with_requirements(settings: Settings, folder: Path) -> Settings:
    """Returns the settings with `build.requires` taken from the pyproject.toml in `folder`.

    They are unchanged if they have no extension, or if the recipe sets that key itself.
    """
    file = folder / PYPROJECT_FILE
    if not settings.extension or settings.build.requires is not None or not file.is_file():
        return settings
    place = Place(str(file)) / "build-system"
    table = tables.parse(dict, tables.read_toml(file).get("build-system", {}), place)
    requires = tables.parse(tuple[str, ...], table.get("requires", []), place / "requires")
    return replace(settings, build=replace(settings.build, requires=requires))


def pythons_of(recipe: Recipe, platform_name: str) -> list[PythonAbi]:
    """Returns the Python ABIs to build for on a platform, each of which gets its own wheel.

    The list is empty if the recipe has no extension there. With `limited-api`, it has the stable
    ABI and those of `build.pythons` that this does not serve. Otherwise it follows `build.pythons`,
    or `requires-python` if that list is empty.
    """
    settings, platform = recipe.by_platform[platform_name], platforms.get(platform_name)
    if not settings.extension:
        return []
    supported = python_abi.supported(platform)
    named = sorted(set(filter(None, map(python_abi.parse, settings.build.pythons))))
    if stable := python_abi.parse(settings.extension[0].limited_api or ""):
        stable = replace(stable, is_stable=True)
        others = (each for each in named if each in supported and not stable.serves(each))
        return sorted((stable, *others))
    chosen = [each for each in named or _allowed(recipe, supported) if each in supported]
    if not chosen:
        raise UsageError(
            f"{recipe.file}: build.pythons and requires-python leave no Python for {platform_name}."
            f" buildtool can build its extensions for {python_abi.listed(supported)}",
            hint=f'allow one of those, or add "{platform_name}" to [unsupported].',
        )
    return chosen


def _allowed(recipe: Recipe, abis: list[PythonAbi]) -> list[PythonAbi]:
    """Returns those of `abis` that the project's `requires-python` allows."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        allowed = SpecifierSet(str(recipe.project["requires-python"]))
    except InvalidSpecifier as error:
        raise UsageError(
            f"{recipe.file}: project.requires-python: {error}", hint='write it like ">=3.10".'
        ) from None
    return [each for each in abis if each.is_in(allowed)]


def _version(text: str, place: Place) -> PythonAbi:
    """Parses a version such as "3.12". Raises unless buildtool supports it on some platform."""
    known = {
        abi for each in platforms.all_platforms().values() for abi in python_abi.supported(each)
    }
    if (abi := python_abi.parse(text)) is None or abi not in known:
        raise place.error(f"can't be {text!r}", f"use one of {python_abi.listed(sorted(known))}.")
    return abi
