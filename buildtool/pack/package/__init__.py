"""Collects the files of a wheel's import package. docs/loader.md shows the layout."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace

from buildtool.audit.model import Audited
from buildtool.base import progress
from buildtool.base.errors import UsageError
from buildtool.compile.bindings.step import portable
from buildtool.compile.model import Compiled
from buildtool.inputs.model import Inputs
from buildtool.loader.manifest import Manifest
from buildtool.pack.archive import WheelFile
from buildtool.pack.package import extensions
from buildtool.pack.package.binaries import binary_members
from buildtool.pack.package.bindings import binding_members
from buildtool.pack.package.c_projects import c_project_members
from buildtool.pack.package.cuda import extras
from buildtool.pack.package.headers import header_members
from buildtool.pack.package.layout import library_paths
from buildtool.pack.package.manifest import platform_manifest, release_manifest
from buildtool.pack.package.python_code import (
    console_scripts,
    own_files,
    pyinstaller_entry_points,
    python_members,
)
from buildtool.plan import Plan
from buildtool.recipe.model import INPUT_REFERENCE, Recipe

__all__ = [
    "console_scripts",
    "extras",
    "fallback_members",
    "library_paths",
    "native_members",
    "package_members",
    "platform_manifest",
    "pyinstaller_entry_points",
]


def package_members(
    plan: Plan, inputs: Inputs, compiled: Compiled, audited: Audited
) -> list[WheelFile]:
    """Returns the files of a platform's import package, named by their paths in the wheel."""
    recipe, package = plan.recipe, plan.settings.package
    own = own_files(recipe, inputs.path(package.python) if package.python else None)
    own |= extensions.top_level_members(map(inputs.path, package.modules))
    data = {name: WheelFile(name, path) for name, path in compiled.data.items()}
    # A file that the project installs into its own Python packages replaces the source's copy.
    own |= {name: data.pop(name) for name in list(data) if name.startswith("../")}
    own = extensions.with_placeholders(recipe, own)
    manifest = platform_manifest(plan, compiled, audited, own)
    members = [
        *python_members(recipe, manifest, own),
        *native_members(plan, inputs, compiled, audited, manifest),
        *(binding_members(compiled.bindings) if manifest["has_bindings"] else ()),
        *data.values(),
    ]
    return _under_package(recipe, members)


def native_members(
    plan: Plan, inputs: Inputs, compiled: Compiled, audited: Audited, manifest: Manifest
) -> list[WheelFile]:
    """Returns the binaries, with the headers and the CMake and pkg-config files that C needs."""
    headers = header_members(plan, inputs, compiled)
    members = [*headers, *binary_members(plan, compiled, audited)]
    for build in manifest["builds"]:
        members += c_project_members(plan, build, bool(headers))
    return members


def fallback_members(recipe: Recipe) -> list[WheelFile]:
    """Returns the files of the fallback wheel's import package.

    Python code that comes from an input is left out, because inputs can differ by platform.
    """
    python = recipe.common.package.python
    if python and INPUT_REFERENCE.match(python):
        progress.note(f"package.python is {python}, so the fallback wheel goes without it")
        python = None
    own = own_files(recipe, recipe.folder / python if python else None)
    modules = (text for text in recipe.common.package.modules if not INPUT_REFERENCE.match(text))
    own |= extensions.top_level_members(map(Inputs(recipe.file, {}).path, modules))
    own = extensions.with_placeholders(recipe, own)
    manifest, found = release_manifest(recipe, own), portable(recipe)
    manifest["has_portable_bindings"] = found is not None
    bindings = binding_members(found) if manifest["has_bindings"] else []
    return _under_package(recipe, [*python_members(recipe, manifest, own), *bindings])


def _under_package(recipe: Recipe, members: Iterable[WheelFile]) -> list[WheelFile]:
    """Prefixes the names with the package's folder. Raises if different files share a name."""
    by_name: dict[str, WheelFile] = {}
    for member in members:
        if by_name.setdefault(member.name, member) != member:
            raise UsageError(
                f"{recipe.file}: two different files would be {recipe.import_name}/{member.name}",
                hint="rename one, or leave it out of package.python, headers or data.",
            )
    return [
        replace(by_name[name], name=posixpath.normpath(f"{recipe.import_name}/{name}"))
        for name in sorted(by_name)
    ]
