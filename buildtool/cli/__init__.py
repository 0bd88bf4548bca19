"""The command line. Each command is a module with a `command`, imported only when it is run."""

import gc
import importlib
import io
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from buildtool import __version__
from buildtool.base import parallel, progress
from buildtool.base.errors import INTERRUPTED, BuildtoolError, from_os_error, suggest
from buildtool.cli.display import Display

_COMMANDS = (
    "build",
    "test",
    "audit",
    "stubgen",
    "relay",
    "publish",
    "matrix",
    "ci",
    "init",
    "platforms",
    "doctor",
    "lock",
    "cache",
)
_EXAMPLES = """\b
Examples:
  buildtool init                                write a recipe for this folder
  buildtool build --test                        build and test for this machine
  buildtool build --platform win-x64            cross-build a Windows wheel
  buildtool stubgen cuda --platform win-x64 --out stubs

\b
Exit codes: 0 done, 2 usage or recipe, 3 platform not supported, 4 compile,
5 audit, 6 test, 7 download or upload, 130 interrupted."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            ctx.fail(f"no command '{cmd_name}'; {suggest(cmd_name, _COMMANDS)}")
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(
    cls=_Commands, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="buildtool %(version)s")
def root() -> None:
    """One recipe in; tested wheels of a native library out, for Linux, Windows and macOS."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Runs the command line, and exits with the command's exit code."""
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
    sys.exit(_run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    """Runs one command, prints any expected error, and returns the exit code."""
    try:
        with progress.reporting_to(Display()):
            # Without this, click would expand --platform globs against the folder on Windows.
            code = root.main(
                arguments, "buildtool", standalone_mode=False, windows_expand_args=False
            )
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        parallel.interrupted.set()
        click.echo("interrupted", err=True)
        return INTERRUPTED
    except (BuildtoolError, OSError) as error:
        failure = error if isinstance(error, BuildtoolError) else from_os_error(error)
        click.echo(f"error: {failure}", err=True)
        return failure.exit_code
    return code if isinstance(code, int) else 0
