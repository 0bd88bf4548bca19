"""Provides the pinned Ninja, which runs the builds that CMake and Meson generate."""

from pathlib import Path

from buildtool.base import platforms
from buildtool.inputs.tools import python_tool

REQUIREMENT = "ninja==1.13.2"


def executable() -> Path:
    """Returns the path of the pinned Ninja."""
    name = platforms.host().executable_name("ninja")
    return next(path for path in python_tool(REQUIREMENT).rglob(name) if path.is_file())
