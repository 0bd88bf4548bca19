"""Computes the *state* of a read: a text that stands for what the read would find now.

A later build compares it with the recorded state to see whether anything has changed. `_STATES`, at
the end, has the function for each kind of read.
"""

import glob
import os
import stat
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from buildtool.base import cache_location, digests, reads
from buildtool.base.environment import environment_digest
from buildtool.base.listing import list_packaged
from buildtool.base.reads import Read, ReadKind
from buildtool.base.source_tree import source_names, walk
from buildtool.toolchain.languages import HEADER_SUFFIXES, language_of

UNKNOWN = "unknown"
"""The state of a read that may have raced with a change. No current state ever equals it."""
MISSING = "missing"
# Beyond this size, hashing a file that was only touched costs more than it is likely to save.
_HASHED_UP_TO_BYTES = 16 << 20


def state(read: Read) -> str:
    """Returns a read's current state, which is `MISSING` if its subject can't be read."""
    try:
        return _STATES[read[0]](read[1])
    except OSError:
        return MISSING


def observe(kind: ReadKind, subject: str | Path) -> None:
    """Notes a read together with its current state. Call it before doing the actual reading."""
    reads.note(kind, subject, state((kind, str(subject))))


def glob_matches(folder: Path, pattern: str) -> list[str]:
    """Returns a pattern's matches in `folder`, and notes them as a read.

    Wildcards in the folder's own path are not expanded, and neither is a pattern that names an
    existing path.
    """
    subject = f"{folder}\0{pattern}"
    names = _matches(subject)
    reads.note("glob", subject, digests.digest(names))
    return names


def has_suffix(folder: Path, suffix: str) -> bool:
    """Returns whether any file of a source tree has this suffix, and notes that as a read."""
    read: Read = ("suffix", f"{folder}\0{suffix}")
    reads.note(*read, found := state(read))
    return found == "found"


def names_digest(paths: Iterable[str]) -> str:
    """Returns the state of a "walk" read that found these files."""
    return digests.digest(sorted(paths))


def settled(found: Mapping[Read, str | None], started_ns: int) -> dict[Read, str]:
    """Returns every read with its state, looking up those that are not known yet.

    The step that made the reads began at `started_ns`. The user may have changed a file after the
    step read it, so a read whose subject may have changed since then gets the state `UNKNOWN`.
    """
    ours, moved = cache_location.prefixes(), dict[str, bool]()
    result = {}
    for read, known in found.items():
        result[read] = now = known or state(read)
        is_users = known is None and not read[1].startswith(ours)
        if is_users and _may_have_raced(read, now, started_ns, moved):
            result[read] = UNKNOWN
    return result


def to_rows(states: Mapping[Read, str]) -> list[list[str]]:
    """Converts states to rows for JSON, with stamps so that the next build need not hash files."""
    return [[*read, known, _stamp_for(read, known)] for read, known in states.items()]


def from_rows(rows: Iterable[Any]) -> dict[Read, str]:
    """Converts the rows of `to_rows` back to states, and remembers the files' stamps and hashes."""
    states = {}
    for kind, subject, known, stamp in rows:
        digests.remember(subject, stamp, known.removesuffix("x"))
        states[kind, subject] = known
    return states


def _stamp_for(read: Read, known: str) -> str:
    stamp, sha256 = digests.remembered(read[1])
    return stamp if sha256 == known.removesuffix("x") else ""


def _may_have_raced(read: Read, now: str, started_ns: int, moved: dict[str, bool]) -> bool:
    """Returns whether a read's subject may have changed since `started_ns`.

    `now` is its current state, and `moved` caches the answers of `_was_moved`.
    """
    kind, path = read
    if (kind == "absent") != (now == MISSING):
        return True
    if kind == "absent" or now in ("folder", "program", "file"):
        return False
    try:
        status = os.lstat(path)
        is_link = stat.S_ISLNK(status.st_mode)
        return (
            digests.changed_since(status, started_ns)
            or (is_link and digests.changed_since(os.stat(path), started_ns))
            or _was_moved(os.path.dirname(path), started_ns, moved)
        )
    except OSError:
        return True


def _was_moved(folder: str, started_ns: int, moved: dict[str, bool]) -> bool:
    """Returns whether this folder or one above it was swapped for another since `started_ns`.

    Such a swap leaves the timestamps of the files inside unchanged.
    """
    if folder not in moved:
        status, parent = os.lstat(folder), os.path.dirname(folder)
        # A new entry in a folder moves both of its times, and a rename only the change time.
        is_swapped = stat.S_ISLNK(status.st_mode) or status.st_ctime_ns != status.st_mtime_ns
        moved[folder] = (is_swapped and digests.changed_since(status, started_ns)) or (
            parent != folder and _was_moved(parent, started_ns, moved)
        )
    return moved[folder]


def _content(path: str) -> str:
    """Returns a file's hash, with "x" added if it is executable. A large file gives its stamp."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        return MISSING
    if status.st_size > _HASHED_UP_TO_BYTES:
        return digests.stamp(status)
    return digests.stamped_digest(path, status)[1] + "x" * bool(status.st_mode & stat.S_IXUSR)


def _kind(path: str) -> str:
    """Returns the state of a path that a step looked at without opening: its type and size.

    The step may have used the size. Sources and headers leave it out all the same, because build
    systems look at every source, and would otherwise configure again after each edit.
    """
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        return "folder"
    kind = "program" if status.st_mode & stat.S_IXUSR else "file"
    is_source = language_of(path) or path.endswith(HEADER_SUFFIXES)
    return kind if is_source else f"{kind} of {status.st_size}"


def _as_posix(name: str) -> str:
    return name.replace(os.sep, "/")


def _matches(subject: str) -> list[str]:
    folder, _, pattern = subject.partition("\0")
    if os.path.exists(os.path.join(folder, pattern)):
        return [pattern]
    return sorted(glob.glob(pattern, root_dir=folder, recursive=True), key=_as_posix)


def _suffix(subject: str) -> str:
    folder, _, suffix = subject.partition("\0")
    return "found" if any(each.name.endswith(suffix) for each in walk(folder)) else MISSING


def _tree(folder: str) -> str:
    paths = sorted(each.path for each in walk(folder, follows_links=True))
    return digests.digest([(path[len(folder) :], _content(path)) for path in paths])


def _packaged(path: str) -> str:
    listing = list_packaged(Path(path))
    return digests.digest(list(listing.files), *listing[1:])


_STATES: Mapping[ReadKind, Callable[[str], str]] = {
    "file": _content,
    "mirrored": _content,  # The original of a file in a build tree.
    "locked": _content,  # The lock file, which is not a source: it gains pins for each platform.
    "present": _kind,
    "absent": _kind,
    "names": lambda folder: digests.digest(sorted(set(os.listdir(folder)) - {"__pycache__"})),
    "sources": lambda folder: digests.digest(source_names(folder)),
    "walk": lambda folder: names_digest(each.path for each in walk(folder)),
    "tree": _tree,
    "suffix": _suffix,
    "target": os.path.realpath,
    "packaged": _packaged,
    "glob": lambda subject: digests.digest(_matches(subject)),
    "environment": lambda _: environment_digest(),
}
