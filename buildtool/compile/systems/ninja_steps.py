"""Records each command that Ninja runs as a step of the ledger, with all that it read and wrote.

Ninja knows only the inputs that a project declares. So before it runs, the outputs of every step
whose reads have changed are removed, which forces Ninja to make them again.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from buildtool.base import cache, files
from buildtool.base.reads import Recording
from buildtool.freshness.ledger import Ledger

_KINDS = _COMMAND, _COMPILE, _UNSURE = "command", "compile", "unsure"
_LOG, _DEPENDENCIES = ".ninja_log", ".ninja_deps"


def commands(book: Ledger) -> set[str]:
    """Returns the names of the steps that are Ninja's commands."""
    return {name for name, step in book.steps.items() if step.result in _KINDS}


def compiles(book: Ledger) -> set[str]:
    """Returns the names of the steps that only compiled objects.

    These can outlive a configuration, because a compiler sees nothing of one but its flags.
    """
    return {name for name, step in book.steps.items() if step.result == _COMPILE}


def outdated(book: Ledger) -> set[str]:
    """Returns the names of the commands whose reads have changed, or that are distrusted."""
    return {n for n in commands(book) if book.steps[n].result == _UNSURE or not book.is_current(n)}


def distrust(book: Ledger, names: Iterable[str]) -> None:
    """Marks these commands to be run again, except for the compiles.

    A command that failed may have left half of its output, which Ninja would accept.
    """
    for name in set(names) - compiles(book):
        book.steps[name] = replace(book.steps[name], result=_UNSURE)


def add(book: Ledger, recordings: Iterable[Recording], compilers: Iterable[Path]) -> set[str]:
    """Adds a step for each command's recording, and returns the steps' names.

    A step is named by a hash of its outputs. It is a compile if it started one of `compilers` and
    left only objects.
    """
    starts, added = {("file", str(path)) for path in compilers}, set[str]()
    for recording in recordings:
        outputs = remaining(recording.written, book.folder)
        is_compile = not starts.isdisjoint(recording.reads) and bool(outputs)
        is_compile &= all(path.endswith((".o", ".obj")) for path in outputs)
        found = {read: None for read in recording.reads if read not in starts}
        name = cache.digest(outputs or sorted(found))
        if name in book.steps and (name in added or not is_compile):
            found |= dict.fromkeys(book.steps[name].reads)
        book.add(name, Recording({**found}), outputs, _COMPILE if is_compile else _COMMAND)
        added.add(name)
    return added


def remaining(written: Iterable[str], folder: Path) -> list[str]:
    """Returns those of the `written` files that are under `folder` and still exist."""
    inside = (path for path in written if path.startswith(os.path.join(folder, "")))
    return sorted(path for path in inside if os.path.isfile(path) or os.path.islink(path))


def with_dependants(book: Ledger, names: Iterable[str]) -> set[str]:
    """Returns these commands, and all that used their outputs, directly or not."""
    pending, found = list(names), set[str]()
    users: dict[str, list[str]] = defaultdict(list)
    inside = os.path.join(book.folder, "")
    for name in commands(book) if pending else ():
        for kind, path in book.steps[name].reads:
            if kind != "absent" and path.startswith(inside):
                users[path + os.sep * (kind == "names")].append(name)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            for path in book.steps[name].outputs:
                pending += (*users[path], *users[os.path.dirname(path) + os.sep])
    return found


def discard(book: Ledger, names: Iterable[str]) -> list[str]:
    """Forgets the steps and deletes their outputs. Returns the paths of those outputs."""
    outputs = [path for name in names for path in book.steps.pop(name).outputs]
    for path in outputs:
        with suppress(FileNotFoundError):
            os.unlink(path)
    return outputs


def remove_unknown(book: Ledger, written: Iterable[str]) -> list[str]:
    """Deletes and returns the `written` files that no step made, apart from Ninja's logs."""
    others = set(remaining(written, book.folder)) - book.outputs()
    removed = [path for path in others if not path.endswith((_LOG, _DEPENDENCIES))]
    for path in removed:
        os.unlink(path)
    return removed


def carry_over(book: Ledger, old: Path, new: Path) -> None:
    """Moves the objects that are still current from the old build folder into the new one.

    Ninja's log entries for them move too, so that it does not compile them again.
    """
    start = os.path.join(new, "")

    def earlier(path: str) -> Path:
        return old / path[len(start) :]

    for name in compiles(book):
        outputs = book.steps[name].outputs
        if not all(path.startswith(start) and earlier(path).is_file() for path in outputs):
            discard(book, [name])
            continue
        for path in outputs:
            files.move_file(earlier(path), Path(path))
    book.find_changes()
    discard(book, [name for name in compiles(book) if not book.is_current(name)])
    kept = [book.steps[name] for name in compiles(book)]
    # Configuring has rewritten the generated headers. Ninja compares times, so restore the old
    # ones.
    for path in {path for step in kept for kind, path in step.reads if kind == "file"}:
        if path.startswith(start) and earlier(path).is_file() and os.path.isfile(path):
            status = earlier(path).stat()
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    if kept and (old / _LOG).is_file() and (old / _DEPENDENCIES).is_file():
        names = {os.fsencode(path[len(start) :]) for step in kept for path in step.outputs}
        heading, *lines = (old / _LOG).read_bytes().splitlines(keepends=True)
        own = (line for line in lines if names.intersection(line.split(b"\t")))
        files.write_file(new / _LOG, b"".join((heading, *own)))
        files.move_file(old / _DEPENDENCIES, new / _DEPENDENCIES)


def unvisited(book: Ledger, names: Iterable[str], groups: Mapping[str, Recording]) -> list[str]:
    """Returns the steps whose outputs the build never looked at, and so no longer includes."""
    seen = {path for recording in groups.values() for _, path in recording.reads}
    return [name for name in names if seen.isdisjoint(book.steps[name].outputs)]
