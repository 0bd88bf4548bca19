"""`python -m stubgen`."""

import io
import sys

import click

from buildtool.base import progress
from buildtool.base.errors import BuildtoolError
from stubgen.cli import command

_INTERRUPTED = 130


class _Notes(progress.Reporter):
    def note(self, message: str) -> None:
        click.echo(message, err=True)


def main() -> int:
    """Runs the command, prints any expected error, and returns the exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with progress.reporting_to(_Notes()):
            command.main(
                None, "python -m stubgen", standalone_mode=False, windows_expand_args=False
            )
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return _INTERRUPTED
    except (BuildtoolError, OSError) as error:
        click.echo(f"error: {error}", err=True)
        return getattr(error, "exit_code", BuildtoolError.exit_code)
    return 0


if __name__ == "__main__":
    sys.exit(main())
