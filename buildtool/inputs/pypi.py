"""Pins inputs from the package index to one file of a release, and fetches them by hash."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name

from buildtool.base import platforms, progress
from buildtool.base.components import Component
from buildtool.base.errors import TransferError, UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.inputs import download, index, unpack, wheel_names
from buildtool.inputs.lock_file import Lock, LockedFile
from buildtool.inputs.request import FetchedInput, InputRequest

_Kind = Literal["sdist", "wheel"]
_LockKey = tuple[str, _Kind, str | None]


@dataclass(frozen=True)
class Pin:
    """Identifies one file on the package index by its name and its hash."""

    project: str
    version: str
    filename: str
    sha256: str

    @property
    def purl(self) -> str:
        """Returns the release's package URL, for the SBOM."""
        return f"pkg:pypi/{canonicalize_name(self.project)}@{self.version}"


def split_requirement(requirement: str) -> tuple[str, str]:
    """Splits `name==version` into the name and the version."""
    project, _, version = requirement.partition("==")
    return project.strip(), version.strip()


def find_pin(request: InputRequest, lock: Lock) -> LockedFile | None:
    """Returns the lock's entry for the input's release, kind and platform, if it has one."""
    wanted = _lock_key(request)
    return next((f for f in lock.file if (f.pypi, f.kind, f.platform) == wanted), None)


def make_pins(requests: Sequence[InputRequest]) -> Iterable[LockedFile]:
    """Chooses a file on the index for each input, and returns the distinct lock entries."""
    release_files = functools.cache(index.release_files)
    made: dict[_LockKey, LockedFile] = {}
    # Where two inputs share a pin, the one whose code must run on the target chooses it.
    for request in sorted(requests, key=_is_data):
        if (key := _lock_key(request)) in made:
            continue
        requirement, kind, wheel_of = key
        release = split_requirement(requirement)
        platform = platforms.get(wheel_of) if wheel_of else None
        files = release_files(*release)
        try:
            pin = choose(*release, files, kind, platform, allow_newer=_is_data(request))
        except UnsupportedError as error:
            raise request.error(error.message, error.hint) from None
        made[key] = LockedFile(requirement, kind, pin.filename, pin.sha256, wheel_of)
    return made.values()


def fetch_input(request: InputRequest, lock: Lock) -> FetchedInput:
    """Downloads and unpacks the locked file. It warns if a wheel needs too new a system."""
    file = find_pin(request, lock)
    assert file is not None
    must_run = file.kind == "wheel" and not _is_data(request)
    if must_run and not wheel_names.best([file.filename], platforms.get(request.target)):
        progress.warn(
            f"the lock file pins {file.filename}, which does not run on the oldest system of"
            f" {request.target}. Run `buildtool lock --update`, or, if inputs.{request.name} only"
            " supplies headers or data, set its wheel-platform."
        )
    pin = Pin(*split_requirement(file.pypi), file.filename, file.sha256)
    component = Component(pin.project, pin.version, "input", pin.purl, pin.sha256)
    return FetchedInput(unpacked(pin, request.members), component)


def resolve(
    requirement: str, kind: _Kind, platform: Platform | None, *, allow_newer: bool = False
) -> Pin:
    """Looks `name==version` up on the index, and pins the file that `choose` picks."""
    release = split_requirement(requirement)
    return choose(*release, index.release_files(*release), kind, platform, allow_newer=allow_newer)


def choose(
    project: str,
    version: str,
    files: Sequence[index.IndexFile],
    kind: _Kind,
    platform: Platform | None,
    *,
    allow_newer: bool = False,
) -> Pin:
    """Picks the sdist, or the best wheel that runs on the platform's oldest system.

    `allow_newer` is for wheels whose code is not shipped, so that it need not run there.
    """
    by_name = {file.filename: file for file in files}
    if kind == "sdist" or platform is None:
        archives = [n for n in by_name if unpack.is_archive(n) and not n.endswith(".whl")]
        chosen = min(archives, key=lambda name: (name.endswith(".zip"), name), default=None)
        if chosen is None:
            raise TransferError(f"{project} {version} has no sdist", hint='set kind = "wheel".')
    elif (chosen := wheel_names.best(by_name, platform, allow_newer=allow_newer)) is None:
        have = sorted({tag for name in by_name for tag in wheel_names.platforms_of(name)})
        raise UnsupportedError(
            f"{project} {version} has no wheel for {platform.name}, which needs one that installs"
            f" on {platform.wheel_tags[0]} (it has: {', '.join(have) or 'none'})",
            hint="choose another release, or leave the platform out with build.platforms or"
            " [unsupported]. If the input only supplies headers or data, set its wheel-platform"
            " to a platform that has a wheel.",
        )
    sha256 = by_name[chosen].sha256 or download.download_unpinned(by_name[chosen].url, chosen)
    return Pin(project, version, chosen, sha256)


def fetch(pin: Pin) -> Path:
    """Returns the file's path in the cache, downloading it if necessary.

    The cached file is not named `pin.filename`.
    """

    def find_url() -> str:
        for file in index.release_files(pin.project, pin.version):
            if file.filename == pin.filename:
                return file.url
        raise TransferError(
            f"the package index no longer has {pin.filename}",
            hint="check the index in `pip config list`, or run `buildtool lock --update`.",
        )

    return download.download(find_url, pin.sha256, pin.filename)


def unpacked(pin: Pin, only: Iterable[str] = ()) -> Path:
    """Returns the cached folder with the file's content, or with the members that match `only`."""
    return unpack.cached_folder(lambda: fetch(pin), pin.filename, pin.sha256, tuple(only))


def _is_data(request: InputRequest) -> bool:
    """Returns whether the input supplies only headers or data, and no code for the target.

    That is assumed of an input that takes one platform's wheel for every target.
    """
    return request.input.wheel_platform is not None


def _lock_key(request: InputRequest) -> _LockKey:
    source = request.input
    requirement = "==".join(split_requirement(str(source.pypi)))
    if source.kind == "sdist":
        return requirement, source.kind, None
    return requirement, source.kind, platforms.get(source.wheel_platform or request.target).name
