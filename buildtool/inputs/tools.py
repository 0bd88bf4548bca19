"""Fetches the build tools that come as Python packages, when a recipe needs them."""

from pathlib import Path

from buildtool.base import platforms
from buildtool.base.errors import UnsupportedError
from buildtool.inputs import pins, pypi, wheel_names


def python_tool(requirement: str) -> Path:
    """Returns the unpacked wheel of `name==version` for this machine, checked against its pin."""
    host, hashes = platforms.host(), pins.wheels(requirement)
    if not hashes:
        raise LookupError(f"{requirement} is missing from {pins.WHEELS_FILE}")
    # This machine may well be newer than the oldest one that its platform's wheels must run on.
    filename = wheel_names.best(hashes, host, allow_newer=True)
    if filename is None:
        raise UnsupportedError(
            f"{requirement} has no wheel for this machine ({host.name})",
            hint="build on another kind of machine; any of them can build for this one.",
        )
    return pypi.unpacked(pypi.Pin(*pypi.split_requirement(requirement), filename, hashes[filename]))
