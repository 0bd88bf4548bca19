"""File operations that never leave a half-written result."""

import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from buildtool.base.errors import UsageError

_RENAME_PAUSES = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 1, 1, 1)


def expand_home(text: str) -> Path:
    """Returns the path with a leading `~` or `~user` replaced by that home folder."""
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise UsageError(
            f"{text} starts with a home folder that this machine does not have",
            hint="write the path out in full, or set HOME.",
        ) from None


def rename(source: Path, destination: Path) -> None:
    """Renames a file or a folder, and replaces a file at the destination.

    On Windows it retries for a few seconds. Windows refuses a rename while any program has either
    path open, and virus scanners briefly open new files.
    """
    for pause in _RENAME_PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            source.replace(destination)
            return
        time.sleep(pause)
    source.replace(destination)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path beside `path`, and renames it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        yield temporary
        rename(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    """Writes a file atomically. Text is UTF-8 with its line ends untouched, on every host."""
    with replacing(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def copy_file(source: Path, destination: Path) -> None:
    """Copies a file's content atomically. Its permissions and times are not copied."""
    with replacing(destination) as temporary:
        shutil.copyfile(source, temporary)


def move_file(source: Path, destination: Path) -> None:
    """Moves a file so that it appears atomically at the destination.

    If it can't be renamed, as across file systems, it is copied and the source stays.
    """
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        rename(source, destination)
    except OSError:
        copy_file(source, destination)


def link_or_copy(source: str | Path, destination: str | Path) -> None:
    """Makes a hard link, or a copy if that fails. Use it only for files that nobody modifies."""
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def link_tree(source: Path, destination: Path) -> None:
    """Hard-links, or else copies, the files of `source` that `destination` does not have yet."""
    for path in walk_files(source):
        target = destination / path.relative_to(source)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(path, target)


def remove_tree(folder: Path) -> None:
    """Removes a folder that we made, read-only content included. It follows no links."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    for parent, folders, files in os.walk(folder):
        for name in (".", *folders, *files):
            entry = Path(parent, name)
            if not entry.is_symlink():
                with suppress(OSError):
                    entry.chmod(stat.S_IRWXU)
    shutil.rmtree(folder)


def tree_size(path: Path) -> int:
    """Returns the size in bytes of a file, or of all the files under a folder."""
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(path) for name in names)
    size = 0
    for each in paths if path.is_dir() else [str(path)]:
        with suppress(OSError):
            size += os.lstat(each).st_size
    return size


def walk_files(folder: Path) -> list[Path]:
    """Returns every file under `folder`, in the same order on every host."""
    found = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return sorted(found, key=Path.as_posix)
