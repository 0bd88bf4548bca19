"""The exception for each expected failure, with the exit code that it leads to."""

import errno
from collections.abc import Iterable

from buildtool.base.redaction import redact

NO_SPACE_HINT = (
    "free some space (`buildtool cache clean` may), or move --out or BUILDTOOL_CACHE_DIR."
)


INTERRUPTED = 130
"""The exit code after Ctrl-C."""


class BuildtoolError(Exception):
    """An expected failure, with what happened and where (`message`) and what to do (`hint`).

    Credentials are masked in any URL that either text quotes.
    """

    exit_code = 1

    def __init__(self, message: str, *, hint: str = "") -> None:
        self.message = redact(message)
        self.hint = redact(hint)
        super().__init__(self.message)

    def __str__(self) -> str:
        return f"{self.message}\n  Next: {self.hint}" if self.hint else self.message


class UsageError(BuildtoolError):
    """The command line, a recipe or another file of the user's is wrong."""

    exit_code = 2


class UnsupportedError(BuildtoolError):
    """The target platform, or this machine as a host, is not supported."""

    exit_code = 3


class CompileError(BuildtoolError):
    """Compiling, linking or a project's own build system failed."""

    exit_code = 4


class AuditError(BuildtoolError):
    """A binary failed the audit, or could not be prepared for bundling."""

    exit_code = 5


class TestError(BuildtoolError):
    """A test failed, or could not be run."""

    __test__ = False  # Otherwise pytest would collect it, because of its name.
    exit_code = 6


class TransferError(BuildtoolError):
    """A download or an upload failed."""

    exit_code = 7


EXPECTED = (BuildtoolError, OSError)
"""The failures that get a message and an exit code, and no traceback."""


def reportable(error: BuildtoolError | OSError) -> BuildtoolError:
    """Returns the error to report. An `OSError` counts as a fault of this machine."""
    if isinstance(error, BuildtoolError):
        return error
    where = f": {error.filename}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        hint = NO_SPACE_HINT
    else:
        hint = "check that path and its permissions, and run the command again."
    return UsageError(f"{error.strerror or error}{where}", hint=hint)


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Returns a hint that names the closest choice, or lists every choice if none is close."""
    import difflib

    known = sorted(choices)
    nearest = difflib.get_close_matches(wrong, known, n=1)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"use one of: {', '.join(known)}." if known else "remove it; none is defined."
