"""How far this machine can check a platform's wheels."""

from dataclasses import dataclass

from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.running.runners import MissingEmulatorError, runner_for
from buildtool.testing import pythons
from buildtool.testing.model import Level


@dataclass(frozen=True)
class Reach:
    """The strongest check that this machine can make of a platform's wheels."""

    level: Level
    detail: str
    """How the platform's code runs here, or why it cannot."""
    missing: MissingEmulatorError | None = None
    """The error that names an emulator to install, if one would allow a stronger check."""


def reach(platform: Platform) -> Reach:
    """Returns how far this machine can check the platform's wheels, without running anything."""
    try:
        how = runner_for(platform).how
    except UnsupportedError as error:
        return Reach("audited only", error.message)
    except MissingEmulatorError as error:
        return Reach("audited only", error.message, error)
    return Reach("ran in Python" if pythons.has_python(platform) else "ran from C", how)
