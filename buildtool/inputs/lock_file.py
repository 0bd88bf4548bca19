"""Reads and writes `recipe.lock`, which pins each input to exact files or a commit.

The file covers every platform of the recipe.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from buildtool.base import files, tables
from buildtool.base.errors import UsageError

FORMAT = 1
FILE = "recipe.lock"
COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_CONDA_PACKAGE = re.compile(
    r"[\w-]+/\w[\w.+-]*-[\w.+!]+-[\w.+]+\.(conda|tar\.bz2) [0-9a-f]{64}( python| generic)?"
)
_REQUIRED_WHEEL = re.compile(r"(?i)(cython|nanobind|numpy|pybind11)-\d[\w.]*(-[\w.]+){3,4}\.whl")
_HEADER = (
    f"# Written by buildtool. Commit it; `buildtool lock --update` renews it.\nformat = {FORMAT}\n"
)


@dataclass(frozen=True)
class LockedFile:
    """Pins a `pypi` input to one file of its release."""

    pypi: str
    kind: Literal["sdist", "wheel"]
    filename: str
    sha256: str
    platform: str | None = None
    """The platform that the wheel was chosen for, or `None` for an sdist."""


@dataclass(frozen=True)
class LockedCommit:
    """Pins a `git` input's revision to a commit."""

    git: str
    rev: str
    commit: str


@dataclass(frozen=True)
class LockedEnvironment:
    """Pins a set of conda specs to the packages that satisfy them on one platform."""

    conda: tuple[str, ...]
    platform: str
    packages: tuple[str, ...] = ()
    """The packages, each in the form that `inputs.pins.conda_packages` describes."""
    missing: str | None = None
    """Why conda-forge cannot satisfy the specs on this platform, if it cannot."""


@dataclass(frozen=True)
class LockedRequirement:
    """Pins a build requirement, such as pybind11, to one wheel for the listed Pythons."""

    requirement: str
    filename: str
    sha256: str
    platform: str | None = None
    """The platform that the wheel was chosen for, if the package's headers differ by platform."""
    pythons: tuple[str, ...] = ()


LockEntry = LockedFile | LockedCommit | LockedEnvironment | LockedRequirement


@dataclass(frozen=True)
class Lock:
    """Holds the content of a lock file, with a field for each kind of entry."""

    format: int = FORMAT
    file: tuple[LockedFile, ...] = ()
    repository: tuple[LockedCommit, ...] = ()
    environment: tuple[LockedEnvironment, ...] = ()
    requirement: tuple[LockedRequirement, ...] = ()

    @classmethod
    def of(cls, entries: Collection[LockEntry]) -> "Lock":
        """Returns a lock that has these entries, which may be of any kinds."""
        return cls(
            file=tuple(each for each in entries if isinstance(each, LockedFile)),
            repository=tuple(each for each in entries if isinstance(each, LockedCommit)),
            environment=tuple(each for each in entries if isinstance(each, LockedEnvironment)),
            requirement=tuple(each for each in entries if isinstance(each, LockedRequirement)),
        )

    @property
    def entries(self) -> tuple[LockEntry, ...]:
        """Returns the entries of all kinds."""
        return (*self.file, *self.repository, *self.environment, *self.requirement)


def read_lock(path: Path) -> Lock:
    """Reads and validates a lock file. A missing file gives an empty lock."""
    if not path.exists():
        return Lock()
    place = tables.Place(str(path))
    hint = f"undo the edit, or delete {FILE} and run `buildtool lock`."
    table = tables.read_toml(path)
    tables.check_format(table.get("format"), FORMAT, place)
    lock = tables.parse(Lock, table, place)
    for each in lock.requirement:
        if not _REQUIRED_WHEEL.fullmatch(each.filename):
            raise place.error(f"{each.filename!r} is no wheel of a build requirement", hint)
    hashed: tuple[LockedFile | LockedRequirement, ...] = (*lock.file, *lock.requirement)
    for file in hashed:
        if not re.fullmatch(r"[0-9a-f]{64}", file.sha256):
            raise place.error(f"the hash of {file.filename} is malformed", hint)
    for repository in lock.repository:
        if not COMMIT.fullmatch(repository.commit):
            raise place.error(f"the commit of {repository.git} is malformed", hint)
    for package in (package for each in lock.environment for package in each.packages):
        if not _CONDA_PACKAGE.fullmatch(package):
            raise place.error(f"the conda package {package!r} is malformed", hint)
    return lock


def write_lock(lock: Lock, path: Path) -> None:
    """Writes a lock file, with its entries sorted so that the same pins give the same text."""
    document = tables.to_table(lock)
    keys = ("file", "repository", "environment", "requirement")
    blocks = sorted(_toml_table(key, item) for key in keys for item in document[key])
    try:
        files.write_file(path, "\n".join((_HEADER, *blocks)))
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}",
            hint="run `buildtool lock` in a writable copy of the recipe.",
        ) from None


def _toml_table(name: str, table: Mapping[str, str | list[str]]) -> str:
    def literal(key: str) -> str:
        return json.dumps(table[key], ensure_ascii=False, indent=4 if key == "packages" else None)

    lines = "".join(f"{key} = {literal(key)}\n" for key in table if table[key] != [])
    return f"[[{name}]]\n{lines}"
