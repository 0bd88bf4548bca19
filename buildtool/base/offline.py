"""Whether the network may be used."""

import os

VARIABLE = "BUILDTOOL_OFFLINE"


def is_offline() -> bool:
    """Returns whether the user has forbidden the use of the network."""
    return os.environ.get(VARIABLE, "").lower() not in ("", "0", "false", "no")


def go_offline() -> None:
    """Forbids network use. It sets a variable, so that a nested buildtool stays offline too."""
    os.environ[VARIABLE] = "1"
