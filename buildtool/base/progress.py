"""Lets stages tell the CLI what they are doing. Nothing here prints.

Credentials in URLs are masked in everything that is shown or logged.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from buildtool.base.redaction import redact

Advance = Callable[[int], None]
Count = Callable[[int, int | None], None]
"""Takes the number of steps that are done, and how many there are if that is known."""
_NAMES_SHOWN = 8


class Reporter:
    """Receives progress from any thread. This base class discards it; the CLI's shows it."""

    def note(self, message: str) -> None:
        pass

    @contextmanager
    def task(self, description: str, total_bytes: int | None) -> Iterator[Advance]:
        """Shows a task during the block, and yields a function that advances it by some bytes."""
        yield lambda _: None

    @contextmanager
    def steps(self, description: str) -> Iterator[Count]:
        """Shows a task during the block, and yields a function that sets its count of steps."""
        yield lambda _done, _total: None


_reporter = Reporter()
_scope: ContextVar[tuple[str, Path] | None] = ContextVar("scope", default=None)


@contextmanager
def reporting_to(reporter: Reporter) -> Iterator[None]:
    """Sends the progress of every thread to `reporter` during the block."""
    global _reporter  # noqa: PLW0603
    previous, _reporter = _reporter, reporter
    try:
        yield
    finally:
        _reporter = previous


@contextmanager
def scope(label: str, log_file: Path) -> Iterator[None]:
    """Prefixes the block's progress with `label`, and records its commands in `log_file`."""
    log_file.parent.mkdir(parents=True, exist_ok=True)
    log_file.write_bytes(b"")
    token = _scope.set((label, log_file))
    try:
        yield
    finally:
        _scope.reset(token)


@contextmanager
def part(name: str) -> Iterator[None]:
    """Adds `name` to the label of the current `scope`, for one of several jobs that run in it."""
    current = _scope.get()
    token = _scope.set(current and (f"{current[0]} {name}", current[1]))
    try:
        yield
    finally:
        _scope.reset(token)


def note(message: str) -> None:
    """Shows a message to the user, and writes it to the build log."""
    log(message)
    _reporter.note(_labelled(message))


def warn(message: str) -> None:
    """Shows a warning to the user, and writes it to the build log."""
    note(f"warning: {message}")


@contextmanager
def task(description: str, total_bytes: int | None = None) -> Iterator[Advance]:
    """Shows what the user is waiting for during the block.

    If `total_bytes` is given, the yielded function advances a progress bar by a number of bytes.
    """
    log(f"== {description}")
    with _reporter.task(_labelled(description), total_bytes) as advance:
        yield advance


@contextmanager
def steps(description: str) -> Iterator[Count]:
    """Shows a task whose progress is a count of steps, which the yielded function sets."""
    log(f"== {description}")
    with _reporter.steps(_labelled(description)) as count:
        yield count


def log(text: str) -> None:
    """Appends text to the log of the current `scope`. Outside any scope, it does nothing."""
    if current := _scope.get():
        with current[1].open("a", encoding="utf-8", errors="replace") as file:
            file.write(redact(text).rstrip("\n") + "\n")


def listed(names: Iterable[str]) -> str:
    """Returns the first few names, and how many more there are, as text for a message."""
    names = list(names)
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _labelled(text: str) -> str:
    current = _scope.get()
    return redact(f"{current[0]}: {text}" if current else text)
