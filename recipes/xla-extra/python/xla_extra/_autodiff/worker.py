"""Keeps Enzyme in another process, because it prints its errors and aborts on some programs."""

import json
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from .._errors import EnzymeError


class Worker:
    """A process that runs Enzyme's passes. It ends with the `with` statement."""

    def __init__(self, extension: str) -> None:
        script = Path(__file__).with_name("worker_script.py")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (__exit__ closes it)
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", script, extension],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )

    def run(self, module: str, pipeline: str) -> str:
        """Returns the text of a module after a pipeline of passes."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        with suppress(BrokenPipeError):  # The log says why the process has ended.
            requests.write(json.dumps([module, pipeline]).encode() + b"\n")
            requests.flush()
        reply = replies.readline()
        status = None if reply else self._process.wait()
        self._log.seek(0)
        printed = self._log.read().decode(errors="replace").strip()
        if not reply or "error:" in printed:
            raise EnzymeError(printed or f"Enzyme ended with code {status}")
        return str(json.loads(reply))

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()
