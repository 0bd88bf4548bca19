"""Runs work on threads, within the user's `--jobs` limit, and stops it on Ctrl-C."""

import collections
import contextvars
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Windows delivers Ctrl-C only between waits, so no wait is longer than this.
_POLL_SECONDS = 0.2

interrupted = threading.Event()
"""Set on Ctrl-C, which only the main thread receives. Long waits on other threads poll it."""


def _usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


MAX_JOBS = 1024
_jobs = _usable_cores()
# A running program holds one slot. There is one more slot than there are cores, so that no core is
# idle while a process is being started.
_slot_count = _jobs + 1
_slots = threading.Semaphore(_slot_count)
_has_slot = contextvars.ContextVar("has_slot", default=False)


def set_jobs(count: int) -> None:
    """Sets the `--jobs` limit, which caps both worker threads and running programs."""
    global _jobs, _slot_count, _slots
    _jobs, _slot_count, _slots = count, count, threading.Semaphore(count)


def jobs() -> int:
    """Returns the `--jobs` limit, which by default is the number of usable cores."""
    return _jobs


def slots() -> int:
    """Returns how many programs may run at once."""
    return _slot_count


def check_interrupted() -> None:
    """Raises `KeyboardInterrupt`, on any thread, if the user has pressed Ctrl-C."""
    if interrupted.is_set():
        raise KeyboardInterrupt


@contextmanager
def job_slot() -> Iterator[None]:
    """Waits for a free slot, and holds it for the block.

    A slot is held while a child process runs, so that nested parallel work shares one limit.
    """
    with nullcontext() if _has_slot.get() else _slots:
        check_interrupted()
        yield


def borrow_slot() -> None:
    """Lets the current thread run programs without taking a slot.

    It is for a thread that works on behalf of a child process, which already holds a slot and is
    waiting for the result.
    """
    _has_slot.set(True)


def interruptible(call: Callable[[], _Result]) -> _Result:
    """Makes a call that may block, such as a read from a socket, and abandons it on Ctrl-C.

    The call goes on in the background until the process ends, so it must write no files.
    """
    results: list[_Result] = []
    errors: list[BaseException] = []

    def work() -> None:
        try:
            results.append(call())
        except BaseException as error:
            errors.append(error)

    check_interrupted()
    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    with _passing_on_ctrl_c():
        thread.start()
        while thread.is_alive():
            check_interrupted()
            thread.join(_POLL_SECONDS)
    if errors:
        raise errors[0]
    return results[0]


@contextmanager
def _passing_on_ctrl_c() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        interrupted.set()
        raise


def map_parallel(
    function: Callable[[_Item], _Result], items: Iterable[_Item], *, workers: int | None = None
) -> list[_Result]:
    """Calls `function` on each item, on threads, and returns the results in the items' order.

    A failure cancels the items that have not started. Once the running ones have ended, the error
    of the earliest failed item is raised. Each call sees the caller's context variables.
    """
    work = list(items)
    if len(work) <= 1:
        return [function(item) for item in work]

    pending, results = collections.deque(enumerate(work)), dict[int, _Result]()
    errors: dict[int, BaseException] = {}
    context = contextvars.copy_context()

    def take_turns() -> None:
        with suppress(IndexError):
            while not errors:
                index, item = pending.popleft()
                try:
                    results[index] = context.copy().run(function, item)
                except BaseException as error:
                    errors[index] = error

    count = min(len(work), workers or _jobs)
    threads = [threading.Thread(target=take_turns) for _ in range(count)]
    try:
        with _passing_on_ctrl_c():
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(_POLL_SECONDS)
    finally:
        pending.clear()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(work))]


def alongside(background: Callable[[], object], main: Callable[[], _Result]) -> _Result:
    """Runs both functions at once, and returns the result of `main` when both have ended."""
    results: list[_Result] = []
    map_parallel(lambda work: work(), [lambda: results.append(main()), background], workers=2)
    return results[0]
