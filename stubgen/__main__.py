"""`python -m stubgen`."""

import sys

import click

from buildtool.base import entry_point, progress
from stubgen.cli import command


class _Notes(progress.Reporter):
    def note(self, message: str) -> None:
        click.echo(message, err=True)


def main() -> int:
    """Runs the command, prints any expected error, and returns the exit code."""
    return entry_point.run(command, "python -m stubgen", _Notes(), None)


if __name__ == "__main__":
    sys.exit(main())
