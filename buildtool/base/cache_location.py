"""Finds the cache's folder.

This is separate from `cache` because the up-to-date check needs the location, but none of the
cache's locks.
"""

import functools
import os
from contextlib import suppress
from pathlib import Path

from buildtool.base import files
from buildtool.base.errors import UsageError

DIRECTORY_VARIABLE = "BUILDTOOL_CACHE_DIR"
_pinned: Path | None = None


def root() -> Path:
    """Returns the cache's folder, which holds only what buildtool made.

    If the user chooses a location, the cache is a subfolder of it, apart from the user's own files.
    """
    if _pinned is not None:
        return _pinned
    if chosen := os.environ.get(DIRECTORY_VARIABLE):
        return Path(os.path.abspath(files.expand_home(chosen))) / "buildtool-cache"
    return _default_root()


def pin(folder: Path) -> None:
    """Fixes the cache's folder for this process, whatever the environment says.

    A helper process needs this, because the build system that ran it may have cleared its
    environment.
    """
    global _pinned  # noqa: PLW0603
    _pinned = folder


@functools.cache
def _default_root() -> Path:
    import platformdirs  # The up-to-date check needs it only if no variable names the cache.

    # With no home folder, platformdirs raises an error or leaves a "~", depending on its version.
    with suppress(RuntimeError):
        if (folder := platformdirs.user_cache_path("buildtool", appauthor=False)).is_absolute():
            return folder
    raise UsageError(
        "this user has no home folder, so there is no place for the cache",
        hint=f"set {DIRECTORY_VARIABLE} or HOME to a writable folder.",
    )


def is_cached(path: str | Path) -> bool:
    """Returns whether a path is in the cache, where an entry's name determines its content."""
    return str(path).startswith(prefixes())


def prefixes() -> tuple[str, ...]:
    """Returns every prefix that a path in the cache may have, with links resolved or not."""
    return _prefixes(root())


@functools.cache
def _prefixes(folder: Path) -> tuple[str, ...]:
    # The folder of one kind of entry may be a link to a folder that several caches share.
    linked = (kind.resolve() for kind in folder.glob("*") if kind.is_symlink())
    return tuple(dict.fromkeys(f"{each}{os.sep}" for each in (folder, folder.resolve(), *linked)))
