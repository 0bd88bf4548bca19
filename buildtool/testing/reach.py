"""How far this machine can check a platform's wheels."""

from dataclasses import dataclass

from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.running.runners import MissingEmulatorError, runner_for
from buildtool.testing import pythons
from buildtool.testing.model import Level


@dataclass(frozen=True)
class Reach:
    level: Level
    detail: str
    """How its code runs, or why it can't."""
    missing: MissingEmulatorError | None = None
    """What to install in order to get further."""


def reach(platform: Platform) -> Reach:
    try:
        how = runner_for(platform).how
    except UnsupportedError as error:
        return Reach("audited only", error.message)
    except MissingEmulatorError as error:
        return Reach("audited only", error.message, error)
    return Reach("ran in Python" if pythons.has_python(platform) else "ran from C", how)
