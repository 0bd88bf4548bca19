"""The last stage: checks releases, then uploads them in an order that is safe to interrupt."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from buildtool.audit import audit_wheel
from buildtool.base import cache, progress
from buildtool.base.errors import TransferError
from buildtool.publish import checks
from buildtool.publish.model import (
    RETRY_PAUSES,
    Distribution,
    Index,
    PassingError,
    Release,
    conflict,
)
from buildtool.publish.needed_wheels import check_needed_wheels
from buildtool.publish.pypi_rules import check_pypi_rules
from buildtool.publish.regressions import regressions
from buildtool.publish.releases import read_distribution, read_releases, version_of
from buildtool.publish.sources import check_against_published

# An index behind a content delivery network can take a minute to list a new file.
_LISTING_PAUSES = (1, 2, 4, 8, 15, 30, 30, 30)


@dataclass(frozen=True)
class Published:
    """A file of a release, and whether the index already had it."""

    path: Path
    was_there: bool


def publish(folder: Path, index: Index, *, dry_run: bool = False) -> list[Published]:
    """Checks the releases in a folder, and uploads the files that the index lacks.

    Returns every file of those releases, in the order of upload. A dry run only checks.
    """
    releases = read_releases(folder)
    for release in releases:
        checks.check_release(release)
        for wheel in release.wheels:
            with progress.task(f"auditing {wheel.path.name}"):
                audit_wheel(wheel.path)
    check_pypi_rules(releases, is_pypi=index.is_pypi)
    check_needed_wheels(releases, index)

    wanted = [file for release in releases for file in _absent(release.files, index)]
    for release in releases:
        for warning in regressions(release, index.file_names(release.project)):
            progress.warn(warning)
    if wanted:
        checks.check_sizes(wanted, index)
        index.check(wanted, dry_run=dry_run)
        with nullcontext() if dry_run else index.exclusive():
            for release in releases:
                _check_published(release, wanted, index)
            for release in () if dry_run else releases:
                _upload_release(release, wanted, index)
    return [Published(f.path, f not in wanted) for release in releases for f in release.files]


def _check_published(release: Release, wanted: Sequence[Distribution], index: Index) -> None:
    """Compares a release with the files of its version that only the index has."""
    if not (joining := [file for file in release.files if file in wanted]):
        return
    ours = {file.path.name for file in release.files}
    listed = index.file_names(release.project)
    # Another publisher may have added files since the index was last read.
    _absent([file for file in joining if file.path.name in listed], index)
    for name in listed:
        if name not in ours and version_of(name) == release.version:
            with cache.scratch() as folder:
                if path := index.fetch(release.project, name, folder):
                    check_against_published(joining, read_distribution(path), index.name)
                else:
                    progress.warn(f"{name} is listed but is not in {index.name} to compare with")


def _upload_release(release: Release, wanted: Sequence[Distribution], index: Index) -> None:
    """Uploads the platforms' wheels, then the sdist, then the fallback wheel.

    pip takes the sdist or the fallback wherever it sees no platform wheel, so each group waits
    until the index lists the one before.
    """
    for group in (release.platform_wheels, release.sdists, release.fallbacks):
        files = [file for file in group if file in wanted]
        try:
            for file in files:
                _upload(file, index)
            _verify(files, index)
        except TransferError as error:
            held_back = group is not release.fallbacks and set(release.fallbacks) & set(wanted)
            state = "The fallback wheel was held back. " if held_back else ""
            raise TransferError(
                f"{error.message}\n  {state}The same command uploads only what is still missing.",
                hint=error.hint,
            ) from None


def _upload(file: Distribution, index: Index) -> None:
    """Uploads one file, and tries again after a temporary failure."""
    for pause in (*RETRY_PAUSES, None):
        try:
            with progress.task(f"uploading {file.path.name}"):
                index.add(file)
            return
        except TransferError as error:
            # The answer can be lost or wrong while the file is stored, so the listing decides.
            if not _absent([file], index):
                return
            if pause is None or not isinstance(error, PassingError):
                raise
            progress.note(f"{error.message}; trying again in {pause} s")
            time.sleep(pause)


def _verify(files: Sequence[Distribution], index: Index) -> None:
    """Waits until the index lists the files, and raises if that takes too long."""
    for pause in (*_LISTING_PAUSES, None):
        if not (files := _absent(files, index)):
            return
        if pause is not None:
            with progress.task(f"waiting for {index.url} to list {files[0].path.name}"):
                time.sleep(pause)
    raise TransferError(
        f"{index.name} accepted {files[0].path.name}, but {index.url} does not list it",
        hint="if pip reads this index at another address, pass that as --index-url.",
    )


def _absent(files: Sequence[Distribution], index: Index) -> list[Distribution]:
    """Returns the files, all of one project, that the index lacks.

    Raises if the index has different content under one of their names.
    """
    if not files:
        return []
    there = index.hashes(files[0].project, [file.path.name for file in files])
    for file in files:
        if there.get(file.path.name, file.sha256) != file.sha256:
            raise conflict(file, index.name, there[file.path.name])
    return [file for file in files if file.path.name not in there]
