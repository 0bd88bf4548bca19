"""Collects the placeholders of extension modules, and the project's own top-level packages.

Names are paths from the loader's package, so those of top-level modules start with `../`.
"""

import posixpath
from collections.abc import Iterable, Mapping
from pathlib import Path

from buildtool.base import progress
from buildtool.base.errors import UsageError
from buildtool.binary.formats import format_of
from buildtool.pack.archive import WheelFile
from buildtool.pack.package.rendering import render
from buildtool.pack.package.user_files import user_members
from buildtool.recipe.model import Recipe


def module_names(recipe: Recipe) -> list[str]:
    """Returns every platform's extension modules, so that a wheel can explain a missing one."""
    every = (each for settings in recipe.by_platform.values() for each in settings.extension)
    return sorted(set(map(recipe.module_of, every)))


def top_level_members(paths: Iterable[Path]) -> dict[str, WheelFile]:
    """Returns the files of `package.modules`, without extension modules left by other builds."""
    found = {}
    for path in paths:
        is_named = path.stem.removesuffix("-stubs").isidentifier()
        if not is_named or not (path.is_dir() or path.suffix in (".py", ".pyi")):
            raise UsageError(
                f"package.modules names {path}, which Python could not import",
                hint="name the folder of a package, or a .py file.",
            )
        for member in user_members(path, f"../{path.name}/" if path.is_dir() else "../"):
            content = member.content
            if (
                member.name.endswith((".so", ".pyd"))
                and isinstance(content, Path)
                and format_of(content)
            ):
                progress.warn(f"{content} is left from another build, so the wheel leaves it out")
            else:
                found[member.name] = member
    return found


def with_placeholders(recipe: Recipe, own: Mapping[str, WheelFile]) -> dict[str, WheelFile]:
    """Returns `own` with a placeholder for each extension module, and a `.pyi` if it has none.

    A placeholder replaces a `.py` file of its name, because Python too prefers the extension.
    """
    found, package = dict(own), recipe.import_name
    for name in module_names(recipe):
        stem = posixpath.relpath(f"/{name.replace('.', '/')}", f"/{package}")
        content = render("extension.py", package=package, name=repr(name))
        found[f"{stem}.py"] = WheelFile(f"{stem}.py", content)
        found.setdefault(f"{stem}.pyi", WheelFile(f"{stem}.pyi", render("extension.pyi")))
    return found
