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
_WINE_CORE, _WINE_DRIVE = "/ntdll.so", "/dosdevices/z:"
# Wine's server keeps its socket in a temporary folder, which comes and goes.
_WINE_SESSION = re.compile(r"/(\.wine-\d+|wine-\w{6})(/|$)")


@dataclass
class Trace:
    """The settings for the programs that a block runs, and what those programs did."""

    tracer: str | None
    """The tracer's path, or `None` if this machine cannot trace."""
    ignored: Sequence[str] = ()
    """The prefixes of paths that are not worth reporting."""
    watched: Sequence[str] = ()
    """The prefixes of paths that are reported even if `ignored` covers them."""
    writable: Sequence[str] = ()
    """The prefixes of the only paths that the programs may write. If empty, they may write any."""
    wine: str = ""
    """The prefix of Wine's folders, through whose drive Z: a Windows program reaches every file."""
    groups: dict[str, Recording] = field(default_factory=dict)
    """What each process group read and wrote. The key is empty for a program's own group."""
    denied: list[str] = field(default_factory=list)
    """The paths that the programs tried to write outside `writable`."""
    has_unseen_writes: bool = False
    """Whether a program ran under Wine, whose server opens files for it, outside the trace."""


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextmanager
def tracing(trace: Trace | None) -> Iterator[None]:
    """Makes `process.run` trace the block's programs into `trace`. `None` turns tracing off."""
    token = _current.set(trace)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def wrapped(command: list[str]) -> Iterator[list[str]]:
    """Yields the command to run in place of `command`, and then adds its report to the trace.

    If tracing was asked for and this machine has no tracer, it yields `command` itself and marks
    the current recording as incomplete.
    """
    trace = _current.get()
    if trace is None or trace.tracer is None:
        reads.replay({}, is_complete=trace is None)
        yield command
        return
    reported = [*trace.watched, *filter(None, [trace.wine])]
    lists = {"i": trace.ignored, "w": reported, "c": trace.writable}
    options = [letter + start for letter, starts in lists.items() for start in starts]
    descriptor, report = tempfile.mkstemp(prefix="buildtool-trace-")
    try:
        with os.fdopen(descriptor, "rb") as file:
            yield [trace.tracer, report, *options, "--", *command]
            _take_in(trace, os.fsdecode(file.read()))
    finally:
        os.unlink(report)


def _take_in(trace: Trace, report: str) -> None:
    """Parses the tracer's report into `trace`. A truncated one makes the recording incomplete."""
    *lines, ending = report.split("\0")
    reads.replay({}, is_complete=ending == "end")
    watched, ignored = tuple(trace.watched), tuple(trace.ignored)
    for line in dict.fromkeys(lines):
        group, _, path = line[1:].partition(" ")
        if trace.wine and path.startswith(trace.wine) and line[0] != "d":
            path = path.partition(_WINE_DRIVE)[2]
            if not path or (path.startswith(ignored) and not path.startswith(watched)):
                continue
        # Outside the watched folders, a folder before `..` may be a link, so the path has to be
        # resolved and not just normalized.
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
    """Yields a recording's reads, corrected for the files that Wine's server opened unseen.

    A Windows program looks at each file before it has the server open it, so every file that it
    found present counts as read. The files of Wine's own session are left out.
    """
    for kind, path in recording.reads:
        if not _WINE_SESSION.search(path):
            yield "file" if kind == "present" and os.path.isfile(path) else kind, path
