"""The types of the publish stage: a release, its files, and the index that it goes to."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from packaging.version import Version

from buildtool.base.errors import TransferError
from buildtool.pack.description import Description
from buildtool.pack.provenance.model import Provenance

FALLBACK_TAG = "any"
RETRY_PAUSES = (1, 3, 9, 27)
"""Seconds before each further attempt at a request."""


@dataclass(frozen=True, eq=False)
class Distribution:
    """A wheel or an sdist."""

    path: Path
    project: str
    """The normalized name."""
    version: Version
    size: int
    sha256: str
    metadata: bytes
    metadata_folder: str
    """A wheel's `.dist-info` folder, or an sdist's top folder."""
    members: Mapping[str, int]
    """The unpacked size of each file in the archive."""
    provenance: Provenance | None
    """What a wheel was built from, or what an sdist holds. `None` if that is unknown."""
    platform_tags: frozenset[str] = frozenset()
    """The wheel's platform tags. An sdist has none."""
    description: Description | None = None
    dirty: bool = False
    """Whether it was built from a git tree with uncommitted changes."""
    entry_points: bytes = b""

    @property
    def is_fallback(self) -> bool:
        return FALLBACK_TAG in self.platform_tags


@dataclass(frozen=True)
class Release:
    """The files of one version of a project."""

    project: str
    version: Version
    platform_wheels: tuple[Distribution, ...]
    sdists: tuple[Distribution, ...]
    fallbacks: tuple[Distribution, ...]

    @property
    def wheels(self) -> tuple[Distribution, ...]:
        return (*self.platform_wheels, *self.fallbacks)

    @property
    def files(self) -> tuple[Distribution, ...]:
        return (*self.platform_wheels, *self.sdists, *self.fallbacks)


class Index(Protocol):
    """A destination for releases: an upload server, or a folder that holds a static index."""

    name: str
    """The index's name in messages. It holds no credentials."""
    url: str
    """The address that pip reads, without credentials."""
    size_limit: int
    """The largest allowed file in bytes, or 0 for no limit."""
    is_pypi: bool
    """Whether it is PyPI or TestPyPI."""

    def exclusive(self) -> AbstractContextManager[object]:
        """Keeps other publishers out for the duration of the block, where the index can."""

    def check(self, files: Sequence[Distribution], *, dry_run: bool) -> None:
        """Raises before any upload the errors that `add` can be foreseen to raise."""

    def file_names(self, project: str) -> list[str]:
        """Returns the names of a project's files, except yanked ones."""

    def hashes(self, project: str, names: Sequence[str]) -> dict[str, str]:
        """Returns the SHA-256 of each named file that the index has, from a fresh listing."""

    def fetch(self, project: str, name: str, folder: Path) -> Path | None:
        """Returns a listed file, downloaded into `folder` if need be, or `None` if unavailable."""

    def add(self, file: Distribution) -> None:
        """Uploads one file. Raises `PassingError` if another attempt may succeed."""


class PassingError(TransferError):
    """A temporary failure, after which another attempt may succeed."""


def conflict(file: Distribution, index: str, sha256: str) -> TransferError:
    """Returns the error for a file whose name the index already has with other content."""
    return TransferError(
        f"{index} already has another {file.path.name}\n"
        f"  There: sha256 {sha256}\n  Here:  sha256 {file.sha256}",
        hint="a published file never changes. Publish the original files, or a new version.",
    )
