"""Runs a command line program, and turns its expected failures into messages and exit codes."""

import gc
import io
import signal
import sys
from collections.abc import Sequence

import click

from buildtool.base import parallel, progress
from buildtool.base.errors import EXPECTED, INTERRUPTED, reportable


def run(
    command: click.Command, name: str, reporter: progress.Reporter, arguments: Sequence[str] | None
) -> int:
    """Runs the command as the program `name`, and returns its exit code.

    It changes settings of the whole process. Without `arguments`, it takes the process's own.
    """
    _prepare_process()
    try:
        with progress.reporting_to(reporter):
            # Without this, click would expand --platform globs against the folder on Windows.
            code = command.main(arguments, name, standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        parallel.interrupted.set()
        click.echo("interrupted", err=True)
        return INTERRUPTED
    except EXPECTED as error:
        failure = reportable(error)
        click.echo(f"error: {failure}", err=True)
        return failure.exit_code
    finally:
        gc.freeze()  # Python would search every object for garbage just before it exits.
    return code if isinstance(code, int) else 0


def _prepare_process() -> None:
    gc.set_threshold(100_000)  # Imports and symbol tables make many objects, and little garbage.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Treat these signals like Ctrl-C. Child processes run in their own session, so when a CI job is
    # cancelled the signal does not reach them, and buildtool has to end them.
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
