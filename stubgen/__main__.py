"""`python -m stubgen`."""

import io
import sys

import click

from buildtool.base import progress
from buildtool.base.errors import INTERRUPTED, BuildtoolError, from_os_error
from stubgen.cli import command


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
        return INTERRUPTED
    except (BuildtoolError, OSError) as error:
        failure = error if isinstance(error, BuildtoolError) else from_os_error(error)
        click.echo(f"error: {failure}", err=True)
        return failure.exit_code
    return 0


if __name__ == "__main__":
    sys.exit(main())
