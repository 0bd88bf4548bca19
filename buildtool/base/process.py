"""The one way to run a program. Its output is logged, and a failure's error quotes the end."""

import errno
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from buildtool.base import parallel, progress, tracing
from buildtool.base.errors import NO_SPACE_HINT, BuildtoolError, CompileError

Command = Sequence[str | Path]

_REPLAYED_LINES, _LINES_OF_AN_ERROR = 60, 8
_COMPILER_ERROR = re.compile(r":\d+: (fatal )?error: ")
_POLL_SECONDS = 0.2
_starts_groups = True


@dataclass(frozen=True)
class Finished:
    """The exit code and the decoded output of a program that has ended."""

    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        """The standard output, followed by the standard error."""
        return self.stdout + self.stderr


def run(
    command: Command,
    *,
    what: str,
    cwd: Path | None = None,
    env: Mapping[str, str | None] | None = None,
    error: type[BuildtoolError] = CompileError,
    hint: str | Callable[[str], str] = "",
    timeout: float | None = None,
    check: bool = True,
    is_logged: bool = True,
    watch: Callable[[bytes], object] | None = None,
) -> Finished:
    """Runs `command` to its end, and returns its exit code and output.

    It raises `error` if the program can't start, times out, or fails while `check` is true. `what`
    names the step in that error, such as "compiling a.c". `hint` is the error's next step, and may
    be a function of the output.

    `env` is laid over this process's environment, and a value of `None` removes a variable.
    `is_logged=False` keeps a long standard output out of the build log. `watch` is given the output
    as it arrives.
    """
    arguments = [str(part) for part in command]
    shown = shlex.join(arguments)
    environment = {k: v for k, v in {**os.environ, **(env or {})}.items() if v is not None}
    with parallel.job_slot(), tracing.wrapped(arguments) as started:
        try:
            if started is not arguments:
                started[-len(arguments)] = _located(arguments[0], cwd, environment)
            # Output goes to pipes, never to files: zig would write from offset 0 of a file, and
            # Python under Wine needs pipes.
            child = subprocess.Popen(
                started,
                cwd=cwd,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=_starts_groups,
            )
        except OSError as cause:
            raise error(
                f"{what} failed: cannot start {arguments[0]}: {cause.strerror}",
                hint=(isinstance(hint, str) and hint) or "install that program, or put it on PATH.",
            ) from None
        finished, timed_out = _collect(child, timeout, watch or len)
    progress.log(f"$ {shown}\n{finished.output if is_logged else finished.stderr}")
    if timed_out or (check and finished.returncode):
        outcome = f"no end after {timeout:g} s" if timed_out else _ending(finished.returncode)
        hint = NO_SPACE_HINT if _found_no_space(finished) else hint
        hint = hint if isinstance(hint, str) else hint(finished.output)
        raise error(f"{what} failed ({outcome})\n  $ {shown}\n{tail(finished.output)}", hint=hint)
    return finished


def stay_in_group() -> None:
    """Makes later child processes stay in this process's group, and not start their own.

    A helper process calls this so that its children end when its own group is killed.
    """
    global _starts_groups  # noqa: PLW0603
    _starts_groups = False


def tail(output: str) -> str:
    """Returns the end of a program's output, indented for an error message.

    A compiler's first error is included too, even if many warnings follow it.
    """
    lines = output.rstrip().splitlines()
    if (cut := len(lines) - _REPLAYED_LINES) > 0:
        first = next((n for n, line in enumerate(lines) if _COMPILER_ERROR.search(line)), cut)
        start = max(cut, first - _LINES_OF_AN_ERROR)
        error = lines[first:cut][:_LINES_OF_AN_ERROR]
        lines = [*error, f"[{start - len(error)} earlier lines]", *lines[start:]]
    return "\n".join(f"  {line}" for line in lines)


def _located(name: str, cwd: Path | None, environment: Mapping[str, str]) -> str:
    """Returns a program's path, or raises the `OSError` that starting it would raise.

    The tracer needs the path, because it does not search PATH.
    """
    path = os.path.join(cwd or "", name) if os.sep in name else name
    if (found := shutil.which(path, path=environment.get("PATH"))) is None:
        number = errno.EACCES if os.path.exists(path) else errno.ENOENT
        raise OSError(number, os.strerror(number))
    return found


def _found_no_space(finished: Finished) -> bool:
    causes = map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
    was_stopped = sys.platform != "win32" and finished.returncode == -signal.SIGXFSZ
    return was_stopped or any(cause in finished.output for cause in causes)


def _ending(returncode: int) -> str:
    return f"signal {-returncode}" if returncode < 0 else f"exit code {returncode}"


def _collect(
    child: subprocess.Popen[bytes], timeout: float | None, watch: Callable[[bytes], object]
) -> tuple[Finished, bool]:
    """Waits for the child, and returns its result and whether it timed out.

    It returns once the child has ended, even if a process that it left behind still holds its
    pipes.
    """
    assert child.stdin is not None
    child.stdin.close()
    outputs: tuple[list[bytes], list[bytes]] = ([], [])
    readers = _start_readers(child, outputs, watch)
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    timed_out, has_ended = False, False
    try:
        while not readers(_POLL_SECONDS) or not _waited(child):
            parallel.check_interrupted()
            timed_out = time.monotonic() > deadline and not has_ended
            if timed_out or has_ended:
                _kill_tree(child)
                readers(_POLL_SECONDS)
                break
            has_ended = child.poll() is not None
    except BaseException:
        _kill_tree(child)
        child.wait()
        raise
    return Finished(child.wait(), *(_decode(b"".join(each)) for each in outputs)), timed_out


def _waited(child: subprocess.Popen[bytes]) -> bool:
    """Waits briefly for the child, and returns whether it has ended.

    A program nearly always ends just after its pipes close.
    """
    with suppress(subprocess.TimeoutExpired):
        child.wait(_POLL_SECONDS)
    return child.returncode is not None


def _start_readers(
    child: subprocess.Popen[bytes], outputs: Sequence[list[bytes]], watch: Callable[[bytes], object]
) -> Callable[[float], bool]:
    """Starts a thread for each of the child's output pipes, which copies it into `outputs`.

    Returns a function that waits for the given seconds on each pipe, and says whether both have
    closed. `communicate` would lose what has been read so far when it times out on Windows.
    """

    def read(pipe: IO[bytes], chunks: list[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                chunks.append(chunk)
                watch(chunk)

    pipes = zip((child.stdout, child.stderr), outputs, strict=True)
    threads = [threading.Thread(target=read, args=each, daemon=True) for each in pipes]
    for thread in threads:
        thread.start()

    def wait(seconds: float) -> bool:
        for thread in threads:
            thread.join(seconds)
        return not any(thread.is_alive() for thread in threads)

    return wait


def _decode(output: bytes) -> str:
    return output.decode(errors="replace").replace("\r\n", "\n")


def _kill_tree(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            kill = ["taskkill", "/F", "/T", "/PID", str(child.pid)]
            subprocess.run(kill, capture_output=True, check=False)
        else:
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
