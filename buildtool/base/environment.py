"""The environment variables that a build gets to see."""

import os

from buildtool.base.digests import digest

NO_TRACING_VARIABLE = "BUILDTOOL_NO_TRACING"
# These differ from one shell, terminal or test to the next, so builds do not get to see them.
VOLATILE_VARIABLES = frozenset(
    (
        *("_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "TERM", "COLORTERM", "WINDOWID"),
        *("SSH_TTY", "SSH_CLIENT", "SSH_CONNECTION", "TMUX", "TMUX_PANE", "STY", "GPG_TTY"),
        *("XDG_SESSION_ID", "TERM_SESSION_ID", "ITERM_SESSION_ID", "GNOME_TERMINAL_SCREEN"),
        *("WT_SESSION", "INVOCATION_ID", "JOURNAL_STREAM", "PYTEST_CURRENT_TEST"),
    )
)


def environment_digest() -> str:
    """Returns a hash of the environment variables that could affect a build.

    The `BUILDTOOL_` variables are left out, because they say where things are kept, and never what
    is built. So are the volatile ones, which builds don't see.
    """
    names = (name for name in os.environ if not name.startswith("BUILDTOOL_"))
    return digest(sorted((n, os.environ[n]) for n in names if n not in VOLATILE_VARIABLES))
