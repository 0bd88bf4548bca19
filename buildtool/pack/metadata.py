"""Writes the standard files of `.dist-info`. Only `WHEEL` differs between a release's wheels."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from buildtool import __version__
from buildtool.base import reads
from buildtool.base.wheel_tag import FALLBACK_WHEEL, WheelTag
from buildtool.freshness import states
from buildtool.inputs.licenses import license_files_in
from buildtool.pack import package
from buildtool.pack.archive import WheelFile
from buildtool.recipe import project
from buildtool.recipe.model import Recipe


def core_metadata(recipe: Recipe) -> bytes:
    """Returns the content of `METADATA`, with the extras that the recipe's stubs call for."""
    extras = {
        name: list(listed)
        for name, listed in recipe.project.get("optional-dependencies", {}).items()
    }
    for name, requirements in package.extras(recipe).items():
        extras[name] = list(dict.fromkeys((*extras.get(name, ()), *requirements)))
    completed = replace(recipe, project={**recipe.project, "optional-dependencies": extras})
    return bytes(project.metadata(completed).as_rfc822())


def metadata_members(recipe: Recipe, tag: WheelTag) -> list[WheelFile]:
    """Returns `METADATA`, `WHEEL`, the licences and the entry points, relative to `.dist-info`."""
    declared = project.metadata(recipe)
    # These two loops only note reads, so that a change to the files rebuilds the wheel.
    for file in project_files(recipe):
        reads.file(file)
    for pattern in recipe.project.get("license-files", ()):
        states.glob_matches(recipe.folder, pattern)
    members = [
        WheelFile("METADATA", core_metadata(recipe)),
        WheelFile("WHEEL", _wheel_file(tag)),
        *(
            WheelFile(f"licenses/{file.as_posix()}", recipe.folder / file)
            for file in license_files(recipe)
        ),
    ]
    groups = {
        "console_scripts": {**package.console_scripts(recipe), **declared.scripts},
        "gui_scripts": declared.gui_scripts,
        **declared.entrypoints,
        "pyinstaller40": {
            **package.pyinstaller_entry_points(recipe),
            **declared.entrypoints.get("pyinstaller40", {}),
        },
    }
    members.append(WheelFile("entry_points.txt", _entry_points(groups)))
    return members


def project_files(recipe: Recipe) -> list[Path]:
    """Returns the README and the licence file, where `core_metadata` includes their text."""
    declared = project.metadata(recipe)
    named = (getattr(declared.readme, "file", None), getattr(declared.license, "file", None))
    return [recipe.folder / file for file in named if file]


def license_files(recipe: Recipe) -> list[Path]:
    """Returns the project's own licence files, relative to the recipe's folder."""
    declared = project.metadata(recipe).license_files
    if declared is not None:
        return list(dict.fromkeys(declared))
    return [file.relative_to(recipe.folder) for file in license_files_in(recipe.folder)]


def _wheel_file(tag: WheelTag) -> bytes:
    lines = [
        "Wheel-Version: 1.0",
        f"Generator: buildtool {__version__}",
        f"Root-Is-Purelib: {'true' if tag == FALLBACK_WHEEL else 'false'}",
        *(f"Tag: {each}" for each in tag.expanded),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _entry_points(groups: Mapping[str, Mapping[str, str]]) -> bytes:
    sections = (
        "".join((f"[{group}]\n", *(f"{name} = {target}\n" for name, target in entries.items())))
        for group, entries in groups.items()
        if entries
    )
    return "\n".join(sections).encode()
