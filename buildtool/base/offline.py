"""Whether the network may be used."""

import os

from buildtool.base.errors import TransferError

VARIABLE = "BUILDTOOL_OFFLINE"


def is_offline() -> bool:
    """Returns whether the user has forbidden the use of the network."""
    return os.environ.get(VARIABLE, "").lower() not in ("", "0", "false", "no")


def go_offline() -> None:
    """Forbids network use. It sets a variable, so that a nested buildtool stays offline too."""
    os.environ[VARIABLE] = "1"


def require_network(needed: str) -> None:
    """Raises `TransferError` if the build is offline. `needed` names what it would fetch."""
    if is_offline():
        raise TransferError(
            f"{needed} is not in the cache, and this build is offline",
            hint="run the same command once without --offline.",
        )
