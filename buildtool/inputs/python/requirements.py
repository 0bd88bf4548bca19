"""Locks and fetches the packages of `build-system.requires` that help to compile an extension.

A build backend's packages are passed over, because buildtool does their work. Each Python gets the
newest release that supports it, as it would from pip.
"""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version

from buildtool.base import platforms, python_abi
from buildtool.base.components import Component
from buildtool.base.errors import TransferError, UsageError
from buildtool.base.platforms import Platform
from buildtool.base.python_abi import PythonAbi
from buildtool.inputs import download, index, pypi, wheel_names
from buildtool.inputs.licenses import license_files_in
from buildtool.inputs.lock_file import Lock, LockedRequirement
from buildtool.recipe import extensions
from buildtool.recipe.model import Recipe

# The members of each package's wheel that a build needs. An empty tuple means all.
_MEMBERS: Mapping[str, tuple[str, ...]] = {
    "cython": (),
    "nanobind": (),
    "pybind11": (),
    "numpy": ("numpy/*core/include/*", "numpy/*.pxd", "*.dist-info/*"),
}
# NumPy's headers state the sizes of types, so each platform needs its own wheel. A platform without
# one uses the stand-in for its system, which has the same sizes.
_STAND_INS = {"linux": "linux-aarch64", "win": "win-x64", "macos": "macos-x64"}
# NumPy 2 builds modules for NumPy 1 too, which ended the need for this package.
_REPLACED = {"oldest-supported-numpy": "numpy"}


@dataclass(frozen=True)
class BuildRequirement:
    """Describes a fetched package that helps to compile an extension, such as pybind11."""

    folder: Path
    """The folder with its unpacked wheel."""
    component: Component


@dataclass(frozen=True)
class _Wanted:
    """A requirement to pin for one Python, and for one platform if its headers depend on that."""

    requirement: str
    python: str
    platform: str | None

    def is_met_by(self, entry: LockedRequirement) -> bool:
        is_same = (entry.requirement, entry.platform) == (self.requirement, self.platform)
        return is_same and self.python in entry.pythons


def make_pins(recipe: Recipe, lock: Lock, also: PythonAbi | None = None) -> list[LockedRequirement]:
    """Returns new entries for the build requirements that the lock lacks.

    `also` is a further Python to pin for on this machine's platform, which the recipe may not list.
    """
    files_of = functools.cache(index.project_files)
    made: dict[LockedRequirement, list[str]] = {}
    for wanted in _wanted_by_all(recipe, also):
        if not _find(wanted, lock):
            file = _choose(wanted, files_of(Requirement(wanted.requirement).name))
            sha256 = file.sha256 or download.download_unpinned(file.url, file.filename)
            entry = LockedRequirement(wanted.requirement, file.filename, sha256, wanted.platform)
            made.setdefault(entry, []).append(wanted.python)
    return [replace(entry, pythons=tuple(pythons)) for entry, pythons in made.items()]


def pins_used(recipe: Recipe, lock: Lock) -> list[LockedRequirement | None]:
    """Returns the lock's entry for each requirement of every build, with `None` if it has none."""
    return [_find(wanted, lock) for wanted in _wanted_by_all(recipe, None)]


def pins_for(recipe: Recipe, target: str, abi: PythonAbi, lock: Lock) -> list[LockedRequirement]:
    """Returns the lock's entries for the build requirements of one platform and Python."""
    return list(filter(None, (_find(each, lock) for each in _wanted(recipe, target, abi))))


def fetch(entries: Sequence[LockedRequirement]) -> dict[str, BuildRequirement]:
    """Downloads and unpacks the locked wheels, and returns them by normalized package name."""
    found: dict[str, BuildRequirement] = {}
    for entry in entries:
        name, version, _, _ = parse_wheel_filename(entry.filename)
        pin = pypi.Pin(name, str(version), entry.filename, entry.sha256)
        folder = pypi.unpacked(pin, _MEMBERS[name])
        component = Component(name, pin.version, "input", pin.purl, pin.sha256)
        component = replace(component, license_files=license_files_in(folder))
        found[name] = BuildRequirement(folder, component)
    return found


def _find(wanted: _Wanted, lock: Lock) -> LockedRequirement | None:
    return next(filter(wanted.is_met_by, lock.requirement), None)


def _wanted_by_all(recipe: Recipe, also: PythonAbi | None) -> list[_Wanted]:
    builds = [(n, abi) for n in recipe.by_platform for abi in extensions.pythons_of(recipe, n)]
    if also and platforms.host().name in recipe.by_platform:
        builds.append((platforms.host().name, also))
    return list(dict.fromkeys(each for build in builds for each in _wanted(recipe, *build)))


def _wanted(recipe: Recipe, target: str, abi: PythonAbi) -> Iterator[_Wanted]:
    """Yields the requirements of one build, with all the limits on each package combined.

    It skips the packages that are not in `_MEMBERS`, and those whose markers do not apply.
    """
    platform, limits = platforms.get(target), dict[str, SpecifierSet]()
    markers = markers_of(platform, f"3.{abi.minor}.99")
    for text in recipe.by_platform[target].build.requires or ():
        try:
            requirement = Requirement(text)
        except InvalidRequirement as error:
            raise UsageError(
                f"{recipe.file}: the build requirement {text!r} is malformed: {error}",
                hint='write it like "pybind11>=2.13".',
            ) from None
        written = canonicalize_name(requirement.name)
        name = _REPLACED.get(written, written)
        if name not in _MEMBERS or (
            requirement.marker and not requirement.marker.evaluate(markers)
        ):
            continue
        if requirement.url:
            raise UsageError(
                f"{recipe.file}: the build requirement {text!r} is no release to lock",
                hint=f'name a release under [build], as in requires = ["{name}"].',
            )
        own = SpecifierSet() if written in _REPLACED else requirement.specifier
        limits[name] = limits.get(name, SpecifierSet()) & own
    for key, specifier in limits.items():
        yield _Wanted(f"{key}{specifier}", f"3.{abi.minor}", target if key == "numpy" else None)


def markers_of(platform: Platform, python_version: str) -> dict[str, str]:
    """Returns the values of environment markers for a CPython, such as "3.12.0", on a platform."""
    return {
        "os_name": "nt" if platform.system == "win" else "posix",
        "platform_system": platform.names.cmake_system,
        **dict(re.findall(r"(\w+) == '([^']*)'", platform.marker)),
        "python_version": python_version.rpartition(".")[0],
        "python_full_version": python_version,
        "extra": "",
    }


def _choose(wanted: _Wanted, files: Sequence[index.IndexFile]) -> index.IndexFile:
    """Returns a wheel of the newest release that meets the requirement.

    As in pip, a yanked release counts only if the requirement names it exactly.
    """
    specifier = Requirement(wanted.requirement).specifier
    is_exact = any(each.operator in ("==", "===") and "*" not in each.version for each in specifier)
    releases: dict[Version, dict[str, index.IndexFile]] = {}
    for file in files:
        with suppress(InvalidWheelFilename, InvalidSpecifier):
            _, version, _, tags = parse_wheel_filename(file.filename)
            fits = f"{wanted.python}.99" in SpecifierSet(file.requires_python or "")
            # An index need not state requires-python, but NumPy's wheel tags give the same limit.
            abi = python_abi.of_wheel(file.filename)
            fits &= not abi or abi.minor <= int(wanted.python.partition(".")[2])
            is_pure = any(tag.platform == "any" for tag in tags)
            if fits and (is_exact or not file.is_yanked) and (wanted.platform or is_pure):
                releases.setdefault(version, {})[file.filename] = file
    candidates: list[Platform] = [platforms.host()]
    if wanted.platform:
        own = platforms.get(wanted.platform)
        candidates = [own, platforms.get(_STAND_INS[own.system])]
    for version in sorted(specifier.filter(releases), reverse=True):
        for platform in candidates:
            if name := wheel_names.best(releases[version], platform, allow_newer=True):
                return releases[version][name]
    raise TransferError(
        f"the package index has no wheel of {wanted.requirement} for Python {wanted.python}"
        + f" on {wanted.platform}" * bool(wanted.platform),
        hint="leave that Python out with build.pythons, or allow other releases in build.requires.",
    )
