"""Runs a program under the tracer, which reports every path that it or its children use.

`freshness/tracer.c` describes the tracer's arguments and its report.
"""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from buildtool.base import reads
from buildtool.base.reads import Read, ReadKind, Recording

_KINDS: dict[str, ReadKind] = {"r": "file", "p": "present", "a": "absent", "l": "names"}
_WINE_CORE = "/ntdll.so"
# Wine's server keeps its socket in a temporary folder, which comes and goes.
_WINE_SESSION = re.compile(r"/(\.wine-\d+|wine-\w{6})(/|$)")


@dataclass
class Trace:
    """The settings for the programs that a block runs, and what those programs did."""

    tracer: str | None
    """`None` where this machine cannot trace."""
    ignored: Sequence[str] = ()
    """The starts of paths that are not worth reporting."""
    watched: Sequence[str] = ()
    """Exceptions to `ignored`."""
    writable: Sequence[str] = ()
    """If there are any, the programs can write nowhere else."""
    groups: dict[str, Recording] = field(default_factory=dict)
    """By process group. The key is empty for that of the programs themselves."""
    denied: list[str] = field(default_factory=list)
    has_unseen_writes: bool = False
    """Whether a program ran under Wine, whose server opens files for it, outside the trace."""


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextmanager
def tracing(trace: Trace | None) -> Iterator[None]:
    """`process.run` traces what the block runs. `None` turns that off for the block."""
    token = _current.set(trace)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def wrapped(command: list[str]) -> Iterator[list[str]]:
    """Yields the command to run in place of `command`, and takes in the report afterwards."""
    trace = _current.get()
    if trace is None or trace.tracer is None:
        reads.replay({}, is_complete=trace is None)
        yield command
        return
    lists = {"i": trace.ignored, "w": trace.watched, "c": trace.writable}
    options = [letter + start for letter, starts in lists.items() for start in starts]
    descriptor, report = tempfile.mkstemp(prefix="buildtool-trace-")
    try:
        with os.fdopen(descriptor, "rb") as file:
            yield [trace.tracer, report, *options, "--", *command]
            _take_in(trace, os.fsdecode(file.read()))
    finally:
        os.unlink(report)


def _take_in(trace: Trace, report: str) -> None:
    *lines, ending = report.split("\0")
    reads.replay({}, is_complete=ending == "end")
    watched = tuple(trace.watched)
    for line in dict.fromkeys(lines):
        group, _, path = line[1:].partition(" ")
        # Elsewhere a folder may be a link, and then `..` does not undo it.
        if "/." in path or "//" in path:
            plain = os.path.normpath(path)
            is_safe = ".." not in path or (path.startswith(watched) and plain.startswith(watched))
            path = plain if is_safe else os.path.realpath(path)
        if line[0] == "d":
            trace.denied.append(path)
            continue
        recording = trace.groups.get(group) or trace.groups.setdefault(group, Recording())
        if line[0] == "w":
            recording.written.add(path)
        else:
            recording.reads[_KINDS[line[0]], path.rstrip("/") or "/"] = None
    for recording in trace.groups.values():
        if any(path.endswith(_WINE_CORE) for _, path in recording.reads):
            trace.has_unseen_writes = True
            recording.reads = dict.fromkeys(_with_wines_reads(recording))


def _with_wines_reads(recording: Recording) -> Iterator[Read]:
    """A Windows program looks at each file before it has the server open it."""
    for kind, path in recording.reads:
        if not _WINE_SESSION.search(path):
            yield "file" if kind == "present" and os.path.isfile(path) else kind, path
