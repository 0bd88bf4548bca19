"""Shows progress on stderr: live bars on a terminal, plain lines in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from buildtool.base.progress import Advance, Count, Reporter

if TYPE_CHECKING:
    from rich.progress import Progress

_REMINDER_SECONDS = 20
_WORTH_RECORDING_SECONDS = 5


class _Running:
    """The progress of one running task, counted either in bytes or in steps."""

    def __init__(self, description: str, total_bytes: int | None) -> None:
        self.description, self.total_bytes = description, total_bytes
        self.started, self.done, self.reminders = time.monotonic(), 0, 0
        self.total, self.steps = total_bytes, ""
        self.redraw: Callable[[], None] = lambda: None

    def advance(self, count: int) -> None:
        self.done += count
        self.redraw()

    def count(self, done: int, total: int | None) -> None:
        self.done, self.total = done, total
        self.steps = f"{done} of {total} steps" if total else f"{done} steps"
        self.redraw()

    @property
    def share(self) -> str:
        """The progress as a suffix for a message, such as ", 40%", or an empty string."""
        if self.total_bytes:
            return f", {self.done / self.total_bytes:.0%}"
        return self.steps and f", {self.steps}"


class Display(Reporter):
    """The reporter that shows notes and progress on stderr. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._live: Progress | None = None
        self._running: list[_Running] = []
        self._reminder = threading.Thread(target=self._remind, daemon=True)

    def note(self, message: str) -> None:
        with self._lock:
            if self._live:
                self._live.console.print(message, markup=False, highlight=False, soft_wrap=True)
            else:
                click.echo(message, err=True)

    @contextmanager
    def task(self, description: str, total_bytes: int | None) -> Iterator[Advance]:
        with self._shown(_Running(description, total_bytes)) as running:
            yield running.advance

    @contextmanager
    def steps(self, description: str) -> Iterator[Count]:
        with self._shown(_Running(description, None)) as running:
            yield running.count

    @contextmanager
    def _shown(self, running: _Running) -> Iterator[_Running]:
        """Shows a task while it runs, and reports its time if it was slow or counted steps."""
        with (self._bar if sys.stderr.isatty() else self._lines)(running):
            yield running
        seconds = time.monotonic() - running.started
        if running.steps or seconds >= _WORTH_RECORDING_SECONDS:
            steps = running.steps and running.share
            self.note(f"{running.description}: done in {seconds:.0f} s{steps}")

    @contextmanager
    def _lines(self, running: _Running) -> Iterator[None]:
        size = f" ({format_size(running.total_bytes)})" if running.total_bytes else ""
        self.note(running.description + size)
        with self._lock:
            self._running.append(running)
            if not self._reminder.is_alive():
                self._reminder.start()
        try:
            yield
        finally:
            with self._lock:
                self._running.remove(running)

    def _remind(self) -> None:
        """Prints a line for each running task at intervals, for as long as the process lives.

        Some CI services end a job that stays silent.
        """
        while True:
            time.sleep(1)
            for each in self._running.copy():
                seconds = time.monotonic() - each.started
                if seconds >= (each.reminders + 1) * _REMINDER_SECONDS:
                    each.reminders += 1
                    self.note(f"{each.description}: {seconds:.0f} s so far{each.share}")

    @contextmanager
    def _bar(self, running: _Running) -> Iterator[None]:
        with self._lock:
            live = self._live = self._live or _start_live()
            size = format_size(running.total_bytes) if running.total_bytes else ""
            task = live.add_task(running.description, total=running.total, size=size)
        running.redraw = lambda: live.update(
            task, completed=running.done, total=running.total, size=size or running.steps
        )
        try:
            yield
        finally:
            running.redraw = lambda: None
            with self._lock:
                live.remove_task(task)
                if not live.tasks:
                    live.stop()
                    self._live = None


def _start_live() -> "Progress":
    from rich import progress
    from rich.console import Console

    live = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[size]}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    live.start()
    return live


def format_size(size: float) -> str:
    """Formats a number of bytes in decimal units, such as "1.5 MB"."""
    for unit in ("B", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Formats rows as left-aligned columns. A heading is simply the first row."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
