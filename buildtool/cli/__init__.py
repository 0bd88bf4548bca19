"""The command line. Each command is a module with a `command`, imported only when it is run."""

import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from buildtool import __version__
from buildtool.base import entry_point
from buildtool.base.errors import suggest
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
    sys.exit(entry_point.run(root, "buildtool", Display(), arguments))
