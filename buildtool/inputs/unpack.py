"""Unpacks zip and tar archives without letting them write outside their folder."""

import errno
import fnmatch
import os
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from buildtool.base import cache, parallel, progress
from buildtool.base.archive_errors import DAMAGED_ARCHIVE
from buildtool.base.errors import UsageError

CODE = "buildtool/inputs/unpack.py"
"""This module's path, for the `ours` argument of cache entries that hold what it unpacks."""
MAX_UNPACKED_BYTES = 64 << 30
MAX_MEMBERS = 1_000_000
MAX_DEPTH = 100

_ARCHIVE_ENDINGS = (
    ".zip",
    ".whl",
    ".tar",
    ".tgz",
    ".tbz2",
    ".txz",
    ".tar.gz",
    ".tar.bz2",
    ".tar.xz",
)
# All files get the same time, so that make never sees a generated file as older than its source.
_FILE_TIME = 1_000_000_000


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    is_executable: bool
    open: Callable[[], IO[bytes] | None]
    link_target: str | None = None


class _RefusedError(Exception):
    pass


def is_archive(filename: str) -> bool:
    """Returns whether the name has the suffix of a zip file, a wheel or a tar file."""
    return filename.lower().endswith(_ARCHIVE_ENDINGS)


def cached_folder(
    get_file: Callable[[], Path], filename: str, sha256: str, only: tuple[str, ...]
) -> Path:
    """Returns a cached folder with the archive's content, or with the file if it is no archive.

    `get_file` is called only on a cache miss. `only` is passed to `unpack`.
    """

    def fill(folder: Path) -> None:
        file = get_file()
        if is_archive(filename):
            with progress.task(f"unpacking {filename}"):
                unpack(file, filename, folder, only)
        else:
            shutil.copyfile(file, folder / filename)

    return cache.entry("inputs", cache.digest(sha256, filename, only), fill, ours=(CODE,))


def unpack(archive: Path, filename: str, folder: Path, only: Sequence[str] = ()) -> None:
    """Unpacks an archive into the empty `folder`. Raises `UsageError` if it is damaged or unsafe.

    The suffix of `filename` gives the format. If all files are in one top folder, that level is
    dropped, except in a wheel. If there are globs in `only`, just the members that match are kept.
    """
    try:
        with _read_members(archive, filename) as listing:
            members = _within_limits(listing)
            paths = [_checked_path(member.name) for member in members]
            tops = {path.parts[0] if len(path.parts) > 1 else None for path in paths}
            dropped = len(tops) == 1 and None not in tops and not filename.endswith(".whl")
            chosen = {
                PurePosixPath(*path.parts[dropped:]): member
                for path, member in zip(paths, members, strict=True)
            }
            if only:
                chosen = {path: member for path, member in chosen.items() if _is_wanted(path, only)}
            _write(chosen, folder)
    except _RefusedError as reason:
        raise UsageError(
            f"refusing to unpack {filename}: {reason}", hint="use another archive of this input."
        ) from None
    except (*DAMAGED_ARCHIVE, KeyError, OSError) as error:
        # A damaged offset gives EINVAL. Other numbers are the machine's faults, like a full disk.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise UsageError(
            f"{filename} is not a readable archive: {error}",
            hint="check that the input names a whole zip or tar file.",
        ) from None


def _is_wanted(path: PurePosixPath, patterns: Sequence[str]) -> bool:
    """Returns whether a glob matches the path, or one of the folders that it is in."""
    names = [str(part) for part in (path, *path.parents[:-1])]
    return any(
        fnmatch.fnmatchcase(name, spelling)
        for pattern in patterns
        for spelling in (pattern.rstrip("/"), pattern.replace("**/", ""))
        for name in names
    )


@contextmanager
def _read_members(archive: Path, filename: str) -> Iterator[Iterator[_Member]]:
    if filename.lower().endswith((".zip", ".whl")):
        with zipfile.ZipFile(archive) as zipped:
            listed = (info for info in zipped.infolist() if not info.filename.endswith("/"))
            yield (_zip_member(zipped, info) for info in listed)
    else:
        with tarfile.open(archive) as tar:
            yield (_tar_member(tar, info) for info in tar if not info.isdir())


def _zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> _Member:
    mode = info.external_attr >> 16
    target = None
    if stat.S_ISLNK(mode):
        with archive.open(info) as link:
            target = link.read(4096).decode()
    opener = partial(archive.open, info)
    return _Member(info.filename, info.file_size, bool(mode & stat.S_IXUSR), opener, target)


def _tar_member(archive: tarfile.TarFile, info: tarfile.TarInfo) -> _Member:
    if not (info.isfile() or info.issym() or info.islnk()):
        raise _RefusedError(f"'{info.name}' is a device or a pipe")
    # tarfile reads a hard link's content from the archive, never from the disk.
    opener = partial(archive.extractfile, info)
    target = info.linkname if info.issym() else None
    return _Member(info.name, info.size, bool(info.mode & stat.S_IXUSR), opener, target)


def _within_limits(listing: Iterator[_Member]) -> list[_Member]:
    members, size = [], 0
    for member in listing:
        parallel.check_interrupted()
        members.append(member)
        size += member.size
        if size > MAX_UNPACKED_BYTES:
            raise _RefusedError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB")
        if len(members) > MAX_MEMBERS:
            raise _RefusedError(f"it has more than {MAX_MEMBERS:,} files")
    return members


def _checked_path(name: str) -> PurePosixPath:
    """Returns a member's relative path, refusing one that leaves the folder or nests too deep."""
    path = PurePosixPath(name.replace("\\", "/"))
    has_drive = any(PureWindowsPath(part).drive for part in path.parts)
    if path.is_absolute() or has_drive or ".." in path.parts or not path.parts:
        raise _RefusedError(f"'{name}' would be written outside its folder")
    if len(path.parts) > MAX_DEPTH:
        raise _RefusedError(f"it nests folders more than {MAX_DEPTH} deep")
    return path


def _write(members: dict[PurePosixPath, _Member], folder: Path) -> None:
    # Folders and files come first and links last, so that nothing is ever written through a link.
    for path in members:
        if any(parent in members for parent in path.parents):
            raise _RefusedError(f"'{path}' lies under a link or a file")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
    for path, member in members.items():
        parallel.check_interrupted()
        if member.link_target is None and (source := member.open()) is not None:
            with source, (folder / path).open("wb") as file:
                while block := source.read(1 << 20):
                    parallel.check_interrupted()
                    file.write(block)
            (folder / path).chmod(0o755 if member.is_executable else 0o644)
            os.utime(folder / path, (_FILE_TIME, _FILE_TIME))
    links = {folder / path: m.link_target for path, m in members.items() if m.link_target}
    for link, target in links.items():
        _make_link(link, target, folder)
    for link in links:
        _check_inside(link, folder)


def _make_link(link: Path, target: str, folder: Path) -> None:
    """Makes a symbolic link, or copies its target where the system allows no links."""
    try:
        link.symlink_to(target)
    except OSError:
        # Windows allows links only in developer mode.
        _check_inside(source := link.parent / target, folder)
        if source.is_file():
            shutil.copy2(source, link)
        elif source.is_dir() and not link.resolve().is_relative_to(source.resolve()):
            shutil.copytree(source, link)


def _check_inside(path: Path, folder: Path) -> None:
    if not Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
        raise _RefusedError(f"the link '{path.name}' points outside its folder")
