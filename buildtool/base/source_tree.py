"""Lists a user's source tree, without version control, environments, caches and build trees."""

import os
from collections.abc import Iterator
from pathlib import Path

_NOT_SOURCE_FOLDERS = frozenset({".git", ".hg", ".svn", "__pycache__"})
_NOT_SOURCE_MARKERS = frozenset(
    {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", "CMakeCache.txt", ".ninja_log"}
)
_NOT_SOURCE_ENDINGS = (".whl", ".conda", "recipe.lock")
_PART_NAME_LENGTH = len(".0123456789abcdef.part")


def source_files(folder: Path) -> list[Path]:
    """Returns a tree's files, in the same order on every host. Links to folders are skipped."""
    return sorted((Path(each.path) for each in walk(folder)), key=Path.as_posix)


def walk(folder: str | Path, *, follows_links: bool = False) -> Iterator[os.DirEntry[str]]:
    """Yields a tree's files, in no particular order.

    Links to folders are followed only with `follows_links`, and never if they lead back up the
    tree.
    """
    return _walk(os.fspath(folder), (), follows_links, is_top=True)


def source_names(folder: str) -> list[str]:
    """Returns the sorted names that a copy of the source tree would have in this folder.

    A copy has no folders without source files, so those are left out.
    """
    real = (os.path.realpath(folder),)
    return sorted(
        entry.name
        for entry in _entries(folder, is_top=True)
        if entry.is_file() or next(_descend(entry, real, follows_links=True), None)
    )


def _entries(folder: str, *, is_top: bool) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as scan:
            entries = {entry.name: entry for entry in scan}
    except OSError:
        return []
    if not is_top and not _NOT_SOURCE_MARKERS.isdisjoint(entries):
        return []
    return [entry for name, entry in entries.items() if not _is_left_out(name)]


def _is_left_out(name: str) -> bool:
    is_being_written = name[0] == "." and len(name) == _PART_NAME_LENGTH and name.endswith(".part")
    return name in _NOT_SOURCE_FOLDERS or name.endswith(_NOT_SOURCE_ENDINGS) or is_being_written


def _walk(
    folder: str, entered: tuple[str, ...], follows_links: bool, *, is_top: bool
) -> Iterator[os.DirEntry[str]]:
    for entry in _entries(folder, is_top=is_top):
        if entry.is_file():
            yield entry
        else:
            yield from _descend(entry, entered, follows_links=follows_links)


def _descend(
    entry: os.DirEntry[str], entered: tuple[str, ...], *, follows_links: bool
) -> Iterator[os.DirEntry[str]]:
    """Yields the files under `entry`, or nothing if it is not a folder that the walk may enter.

    `entered` holds the real path of each folder that contains a link that the walk has followed.
    """
    if not entry.is_dir():
        return iter(())
    if entry.is_symlink():
        entered = (*entered, os.path.realpath(os.path.dirname(entry.path)))
        target = os.path.join(os.path.realpath(entry.path), "")
        leads_back = any(os.path.join(each, "").startswith(target) for each in entered)
        # Bazel leaves links to its output trees in the workspace.
        if not follows_links or leads_back or entry.name.startswith("bazel-"):
            return iter(())
    return _walk(entry.path, entered, follows_links, is_top=False)
