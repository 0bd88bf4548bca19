"""Keeps a copy of a source tree, so that a build never writes into the user's own folder."""

import filecmp
import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from buildtool.base import digests, files, reads, source_tree
from buildtool.base.reads import Read
from buildtool.binary.formats import format_of
from buildtool.freshness import states

_LONG_AGO = 10**18


def listing(root: Path) -> dict[str, str]:
    """Returns the path of each source file by its name in the tree, following links to folders."""
    start = len(os.path.join(root, ""))
    return {each.path[start:]: each.path for each in source_tree.walk(root, follows_links=True)}


def copy_source(source: str, destination: str) -> None:
    """Makes a writable copy that keeps only the permission to execute."""
    os.makedirs(os.path.dirname(destination), exist_ok=True)
    with suppress(FileNotFoundError):
        os.unlink(destination)
    shutil.copyfile(source, destination)
    os.chmod(destination, 0o755 if _is_program(source) else 0o644)


class Mirror:
    """A folder that holds a copy of each file of `originals`, and is updated between builds."""

    def __init__(
        self,
        folder: Path,
        originals: Mapping[str, str],
        is_leftover: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """Describes a mirror, which `update` then fills.

        `is_leftover` says whether one of the user's own builds may have left a file. The copy of
        such a file gets an old modification time, so that make remakes it.
        """
        self._is_leftover = is_leftover
        self.folder, self.prefix, self._originals = folder, os.path.join(folder, ""), originals
        self._file = folder.with_suffix(".json")
        # For each copy, its original's stamp and its own, taken when the two were identical.
        self._stamps: dict[str, list[str]] = {}

    def update(self) -> None:
        """Copies the originals that have changed, and removes the copies of deleted ones.

        An unchanged copy keeps its modification time, because build systems rely on it.
        """
        self._stamps = {}
        with suppress(OSError, ValueError):
            self._stamps = json.loads(self._file.read_bytes())
        if not self._stamps:
            files.remove_tree(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        gone = self._stamps.keys() - self._originals.keys()
        changed = [
            name
            for name, path in self._originals.items()
            if name not in self._stamps or self._stamps[name][0] != digests.stamp(os.stat(path))
        ]
        self.restore(self.prefix + name for name in (*gone, *changed))

    def restore(self, paths: Iterable[str]) -> None:
        """Resets these paths to what a new mirror would have. Paths outside it are ignored."""
        names = [path[len(self.prefix) :] for path in paths if path.startswith(self.prefix)]
        for name in sorted((n for n in names if n not in self._originals), reverse=True):
            self._remove(name)
        # All copies get the same time, so that make does not run autoconf or bison again.
        now = time.time_ns()
        for name in (name for name in names if name in self._originals):
            self._copy(name, now)
        if names:
            files.write_file(self._file, json.dumps(self._stamps))

    @property
    def size(self) -> int:
        """The total size of the copies, in bytes."""
        return sum(int(stamps[1].partition(":")[0]) for stamps in self._stamps.values())

    def is_intact(self, path: str) -> bool:
        """Returns whether a file in the mirror is still as it was copied."""
        stamps = self._stamps.get(path[len(self.prefix) :])
        try:
            return stamps is not None and stamps[1] == digests.stamp(os.stat(path))
        except OSError:
            return stamps is None

    def altered(self) -> set[str]:
        """Returns the paths of the copies that still exist, and are not as they were copied."""
        copies = (self.prefix + name for name in self._stamps)
        return {path for path in copies if not self.is_intact(path) and os.path.lexists(path)}

    def note_originals(self, found: Iterable[Read], root: Path) -> None:
        """Notes, for each read in the mirror, the matching read of the originals under `root`."""
        home, listed = os.path.join(root, ""), set[str]()
        for kind, path in found:
            name = f"{path}{os.sep}"[len(self.prefix) : -1]
            if name in self._originals:
                reads.note("mirrored" if kind == "file" else "present", home + name)
            elif not os.path.lexists(home + name):
                reads.note("absent", home + name, states.MISSING)
            elif kind == "names" or not os.path.isdir(path):
                listed.add(name)
            else:
                reads.note("present", home + name)
        if listed:
            self._note_folders(listed, root)

    def _note_folders(self, names: Iterable[str], root: Path) -> None:
        """Notes the listing of each named folder, or of its nearest parent that is mirrored."""
        content: dict[str, set[str]] = {"": set()}
        for original in self._originals:
            rest, is_known = original, False
            while not is_known:
                rest, _, last = rest.rpartition(os.sep)
                is_known = rest in content
                content.setdefault(rest, set()).add(last)
        for name in names:
            nearest = name
            while nearest not in content:
                nearest = os.path.dirname(nearest)
            reads.note("sources", root / nearest, digests.digest(sorted(content[nearest])))

    def _copy(self, name: str, now: int) -> None:
        source, copy = self._originals[name], self.prefix + name
        status = os.stat(source)
        stamp = "" if digests.changed_since(status, time.time_ns()) else digests.stamp(status)
        if os.path.isdir(copy) and not os.path.islink(copy):
            files.remove_tree(Path(copy))
        if not _is_same(source, copy):
            copy_source(source, copy)
            moment = _LONG_AGO if self._is_leftover(name) or _is_compiled(Path(copy)) else now
            os.utime(copy, ns=(moment, moment))
        self._stamps[name] = [stamp, digests.stamp(os.stat(copy))]

    def _remove(self, name: str) -> None:
        """Removes a file, and the folders that this empties, which a new mirror would not have."""
        self._stamps.pop(name, None)
        with suppress(OSError):
            os.unlink(self.prefix + name)
            name = os.path.dirname(name)
        with suppress(OSError):
            while name:
                os.rmdir(self.prefix + name)
                name = os.path.dirname(name)


def _is_program(path: str) -> bool:
    return bool(os.stat(path).st_mode & stat.S_IXUSR)


def _is_same(source: str, copy: str) -> bool:
    if os.path.islink(copy) or not os.path.isfile(copy):
        return False
    filecmp.clear_cache()  # Its cache compares only size and time.
    return _is_program(source) == _is_program(copy) and filecmp.cmp(source, copy, shallow=False)


def _is_compiled(path: Path) -> bool:
    """Returns whether a file is a compiler's or a linker's output.

    Such a file may be left from the user's own build for this machine, so make must not trust it.
    """
    return path.suffix in (".o", ".obj", ".lo", ".la", ".a") or format_of(path) is not None
