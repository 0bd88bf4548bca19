"""Makes `os.fork` wait while another thread is in the loader.

The loader imports modules as it needs them. A child that was forked in the middle of such an import
would inherit the module's lock without the thread that holds it, and would wait for ever.
"""

import _thread
import os
import time

# A thread in the loader may itself be waiting for the one that forks, so the wait must end.
_PATIENCE_SECONDS = 10
_POLL_SECONDS = 0.001


class ForkDelay:
    """A context manager that delays forks. Many threads may be inside at once, and may nest it."""

    def __init__(self) -> None:
        self._inside: list[int] = []
        """The identifier of each thread that is inside, once for each level of nesting."""
        self._entrance = _thread.RLock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._wait,
                after_in_parent=self._entrance.release,
                after_in_child=self._forget_other_threads,
            )

    def __enter__(self) -> None:
        thread = _thread.get_ident()
        if thread in self._inside:
            self._inside.append(thread)
        else:
            with self._entrance:
                self._inside.append(thread)

    def __exit__(self, *_: object) -> None:
        self._inside.remove(_thread.get_ident())

    def _wait(self) -> None:
        self._entrance.acquire()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while set(self._inside) - {_thread.get_ident()} and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def _forget_other_threads(self) -> None:
        self._inside = [thread for thread in self._inside if thread == _thread.get_ident()]
        self._entrance.release()


delay_forks = ForkDelay()
