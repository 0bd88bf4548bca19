"""Collects what a step reads, at the places where it reads it. See docs/rebuilding.md.

A read is a kind and a subject, such as ("file", "/project/a.h"). `freshness.states` says what each
kind means, and how a later build finds out whether it would still give the same answer.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

ReadKind = Literal[
    "file",
    "mirrored",
    "locked",
    "present",
    "absent",
    "names",
    "sources",
    "walk",
    "tree",
    "suffix",
    "target",
    "packaged",
    "glob",
    "environment",
]
Read = tuple[ReadKind, str]


@dataclass
class Recording:
    """What one step has read and written so far."""

    reads: dict[Read, str | None] = field(default_factory=dict)
    """Each read with the state that it found, or `None` if that is to be looked up afterwards."""
    written: set[str] = field(default_factory=set)
    is_complete: bool = True
    """False if a program ran whose reads are unknown."""


_current: ContextVar[Recording | None] = ContextVar("recording", default=None)


@contextmanager
def recording() -> Iterator[Recording]:
    """Starts a new recording, which collects the block's reads.

    An enclosing recording does not get them, unless the caller passes them on with `replay`.
    """
    token = _current.set(started := Recording())
    try:
        yield started
    finally:
        _current.reset(token)


def note(kind: ReadKind, subject: str | os.PathLike[str], found: str | None = None) -> None:
    """Adds a read to the current recording, if there is one and it lacks that read.

    `found` is the state that the read found. Without it, the state is looked up after the step.
    """
    if current := _current.get():
        current.reads.setdefault((kind, os.fspath(subject)), found)


def file(path: str | os.PathLike[str]) -> None:
    """Notes that the result depends on this file's content, or on its not being there."""
    note("file" if os.path.isfile(path) else "present" if os.path.exists(path) else "absent", path)


def resolved(path: Path) -> Path:
    """Returns the path with its links resolved, and notes where they led as a read."""
    note("target", path, real := os.path.realpath(path))
    return Path(real)


def which(name: str, path: str | None = None) -> str | None:
    """Finds a program as `shutil.which` does, and notes each place where it looked as a read."""
    found = shutil.which(name, path=path)
    for folder in (path or os.environ.get("PATH", os.defpath)).split(os.pathsep):
        place = os.path.abspath(os.path.join(folder, name))
        note("present" if os.path.exists(place) else "absent", place)
        if found and place == os.path.abspath(found):
            break
    return found


def replay(found: Mapping[Read, str | None], *, is_complete: bool = True) -> None:
    """Adds the reads of an inner step, or of a reused earlier run, to the current recording.

    `is_complete=False` marks the recording as lacking some reads.
    """
    if current := _current.get():
        current.reads.update(found)
        current.is_complete &= is_complete
