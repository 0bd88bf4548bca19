"""Checks that the wheels which supply a release's libraries will be available with it."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from buildtool.base import cache, progress
from buildtool.base.errors import UsageError
from buildtool.inputs import wheel_names
from buildtool.inputs.wheel_prefix import read_manifest
from buildtool.loader.manifest import OtherWheel
from buildtool.publish.model import Distribution, Index, Release
from buildtool.publish.releases import version_of


def check_needed_wheels(releases: Sequence[Release], index: Index) -> None:
    """Raises if a needed project has no suitable wheel in the folder or on the index.

    A project that is wholly absent only gets a warning, because users may get it from another
    index.
    """
    in_folder = {each.project: [file.path.name for file in each.files] for each in releases}
    warnings = set()
    for wheel in (wheel for release in releases for wheel in release.platform_wheels):
        for other in _needed_by(wheel):
            project = canonicalize_name(other["name"])
            names = [*in_folder.get(project, ()), *index.file_names(project)]
            wanted = SpecifierSet(other["requirement"].removeprefix(other["name"]))
            if not names:
                warnings.add(f"{other['requirement']} is neither here nor in {index.name}")
            elif not any(_serves(name, wanted, wheel) for name in names):
                raise UsageError(
                    f"{wheel.path.name} loads libraries from {other['requirement']}, and no such"
                    f" wheel for its platform is beside it or in {index.name}",
                    hint=f"put that wheel into {wheel.path.parent}, or publish it first.",
                )
    for warning in sorted(warnings):
        progress.warn(f"{warning}, and the release loads libraries from it")


def _serves(name: str, wanted: SpecifierSet, wheel: Distribution) -> bool:
    """Returns whether the file `name` has an allowed version and shares a platform with `wheel`."""
    version = version_of(name)
    is_allowed = version is not None and wanted.contains(version, prereleases=True)
    return is_allowed and not wheel.platform_tags.isdisjoint(wheel_names.platforms_of(name))


def _needed_by(wheel: Distribution) -> Iterator[OtherWheel]:
    member = f"{wheel.description.import_name}/_manifest.py" if wheel.description else ""
    if member in wheel.members and wheel.description and wheel.description.audit.external:
        with zipfile.ZipFile(wheel.path) as archive, cache.scratch() as folder:
            manifest = read_manifest(Path(archive.extract(member, folder)).parent)
        yield from manifest.get("wheels", ()) if manifest else ()
