"""The cache, which is safe against crashes and against concurrent builds.

An entry is the folder `KIND/KEY`. It is filled in place under a lock, and not renamed into place,
because an entry such as a Python environment records its own path. Two files lie beside it. The
manifest, `KIND/KEY.json`, lists the entry's files with their hashes; the entry counts as present
only while the manifest exists and the files match it. `KIND/KEY.used` holds the entry's size, and
its modification time is the time of the entry's last use.
"""

import atexit
import functools
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from buildtool.base import digests, files, parallel, progress, reads, tracing
from buildtool.base.cache_location import DIRECTORY_VARIABLE, root
from buildtool.base.digests import digest, file_digest
from buildtool.base.errors import UsageError
from buildtool.base.resources import code_identity

__all__ = ["DIRECTORY_VARIABLE", "digest", "file_digest", "root"]

Code = bool | tuple[str, ...]
"""Which of buildtool's own code is part of an entry's key: all, none, or the listed paths."""

USE_SUFFIX, USERS, GROWTH_FILE = ".used", "users", "growth.txt"
_ABANDONED_AFTER_SECONDS = 3 * 24 * 3600
# The Cache Directory Tagging convention: backup tools skip the folder, and so do our source scans.
TAG_FILE = "CACHEDIR.TAG"
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# Made by buildtool.\n"
_distrusts_stamps = False


def entry(
    kind: str, key: str, fill: Callable[[Path], object], *, verify: bool = True, ours: Code = True
) -> Path:
    """Returns a cache entry's folder, calling `fill` to create it if it is missing or damaged.

    `fill` is given the empty folder. Its reads are neither traced nor added to the caller's
    recording, so `key` must cover everything that it reads, apart from buildtool's own code.

    By default a hash of all that code is added to the key. `ours=False` leaves it out, for content
    that our code does not shape, such as a download. For a costly entry, a tuple such as
    `ours=("buildtool/inputs/unpack.py",)` names the only code that shapes it.

    `verify=False` lists no files in the manifest, so they are never checked. It is for trees that
    change as they are used, such as a Wine prefix.
    """
    if found := find(kind, key, ours=ours):
        return found
    folder = _folder(kind, key, ours)
    with locked(kind, folder.name), reads.recording(), tracing.tracing(None):
        if not _is_whole(folder):
            _manifest_file(folder).unlink(missing_ok=True)
            files.remove_tree(folder)
            folder.mkdir()
            try:
                fill(folder)
            except BaseException:
                files.remove_tree(folder)
                raise
            listed = files.walk_files(folder) if verify else []
            manifest = {
                path.relative_to(folder).as_posix(): digests.stamped_digest(path)
                for path in listed
                if not path.is_symlink() and path.parent.name != "__pycache__"
            }
            files.write_file(_manifest_file(folder), json.dumps(manifest))
            record_size(folder)
    return folder


def find(kind: str, key: str, *, ours: Code = True) -> Path | None:
    """Returns an entry's folder and marks it as used, or returns `None` if it is not intact."""
    folder = _folder(kind, key, ours)
    mark_used(folder)
    return folder if _is_whole(folder) else None


def distrust_stamps() -> None:
    """Makes every later lookup hash an entry's files, even if their stamps are unchanged."""
    global _distrusts_stamps  # noqa: PLW0603
    _distrusts_stamps = True


def discard_if_damaged(path: Path, sha256: str) -> bool:
    """Invalidates the entry that holds `path` if its manifest has another hash for that file.

    `sha256` is the hash of the bytes that the caller has just read. Returns whether the entry was
    invalidated, which never happens for a file that no manifest lists.
    """
    if not path.is_relative_to(root()) or len(parts := path.relative_to(root()).parts) < 3:
        return False
    manifest = _manifest_file(root().joinpath(*parts[:2]))
    try:
        is_damaged = json.loads(manifest.read_bytes())["/".join(parts[2:])][1] != sha256
    except (OSError, ValueError, LookupError, TypeError):
        return False
    if is_damaged:
        manifest.unlink(missing_ok=True)
    return bool(is_damaged)


def mark_used(folder: Path) -> None:
    """Keeps a folder of the cache from being evicted while this process lives."""
    _register_user(root())
    with suppress(OSError):
        os.utime(f"{folder}{USE_SUFFIX}")


def record_size(folder: Path, size: int | None = None) -> None:
    """Records the size of a folder of the cache. Call it after filling or changing the folder."""
    marker, before = Path(f"{folder}{USE_SUFFIX}"), 0
    size = files.tree_size(folder) if size is None else size
    with suppress(OSError, ValueError):
        before = int(marker.read_bytes())
    marker.write_bytes(b"%d" % size)
    # Eviction reads this running total, so that most builds need not look at every entry.
    with (root() / GROWTH_FILE).open("ab") as growth:
        growth.write(b"%d\n" % (size - before))


@contextmanager
def locked(kind: str, key: str) -> Iterator[None]:
    """Holds the lock on `kind/key` for the block, excluding other threads and processes.

    The operating system releases the lock if its holder is killed.
    """
    lock = filelock.FileLock(_make_folder(kind) / f"{key}.lock")

    def acquire(seconds: float) -> bool:
        parallel.check_interrupted()
        try:
            lock.acquire(timeout=seconds)
        except filelock.Timeout:
            return False
        return True

    if not any(acquire(0.2) for _ in range(10)):
        with progress.task(f"waiting for another job to finish {kind}/{key}"):
            while not acquire(0.2):
                pass
    try:
        yield
    finally:
        lock.release()


@contextmanager
def scratch() -> Iterator[Path]:
    """Yields an empty folder on the cache's file system, and removes it afterwards."""
    parent = _make_folder("scratch")
    _remove_abandoned(parent)
    folder = parent / f"{os.getpid()}-{os.urandom(4).hex()}"
    folder.mkdir()
    try:
        yield folder
    finally:
        files.remove_tree(folder)


def _folder(kind: str, key: str, ours: Code) -> Path:
    locations = ours if isinstance(ours, tuple) else ()
    return root() / kind / (digest(key, code_identity(*locations)) if ours else key)


@functools.cache
def _register_user(_root: Path) -> filelock.BaseFileLock:
    """Tells eviction that this process is using the cache, by holding a file lock until it exits.

    The file's name says when the process began to use the cache.
    """
    path = _make_folder(USERS) / f"{time.time_ns()}-{os.getpid()}.lock"
    lock = filelock.FileLock(path, thread_local=False)
    lock.acquire()

    def leave() -> None:
        lock.release()
        with suppress(OSError):
            path.unlink()

    atexit.register(leave)
    return lock


@functools.cache
def _remove_abandoned(parent: Path) -> None:
    """Removes old scratch folders, which builds leave behind when they are killed."""
    for folder in parent.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                files.remove_tree(folder)


def _make_folder(kind: str) -> Path:
    folder = root() / kind
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (tag := folder.parent / TAG_FILE).exists():
            files.write_file(tag, _TAG)
    except OSError as error:
        raise UsageError(
            f"cannot write to the cache at {folder}: {error.strerror}",
            hint=f"set {DIRECTORY_VARIABLE} to a writable folder with free space.",
        ) from None
    return folder


def _manifest_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.json")


def _is_whole(folder: Path) -> bool:
    """Returns whether the entry has a manifest, and every listed file still has its hash."""
    try:
        manifest, now = json.loads(_manifest_file(folder).read_bytes()), {}
        for name, (stamp, sha256) in manifest.items():
            path = os.path.join(folder, name)
            digests.remember(path, stamp, sha256)
            now[name] = list(digests.stamped_digest(path))
            if sha256 != (digests.read_digest(path) if _distrusts_stamps else now[name][1]):
                return False
        if now != manifest:  # Save the new stamps, so that later uses need not hash again.
            files.write_file(_manifest_file(folder), json.dumps(now))
        return folder.is_dir()
    except (OSError, ValueError, TypeError, AttributeError):
        return False
