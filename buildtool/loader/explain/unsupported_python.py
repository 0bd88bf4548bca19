"""Says why the installed wheel's extension modules are not for this Python."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ..errors import UnsupportedPlatformError
from ..host import has_no_gil, runs_abi

if TYPE_CHECKING:
    from .. import Package


def wrong_wheel(package: Package) -> UnsupportedPlatformError:
    """Returns the error for a wheel whose extension modules this Python can't import."""
    platform = str(package.manifest["platform"])
    if error := not_built(package, platform):
        return error
    minor, is_free_threaded, _ = package.manifest["python"] or (0, False, False)
    return UnsupportedPlatformError(
        f"{package.title} is installed without its build for {_running()}.",
        why=f"The wheel for CPython 3.{minor}{'t' * is_free_threaded} is installed, as if copied"
        " from another environment.",
        hint=f"run `{package.reinstall_command}` with this Python.",
    )


def not_built(package: Package, platform: str) -> UnsupportedPlatformError | None:
    """Returns an error if the platform's wheels are all for other Pythons, or else `None`."""
    built = package.manifest["pythons"].get(platform)
    if not built or any(map(runs_abi, built)):
        return None
    versions = (f"3.{minor}{'t' * free}{' or newer' * stable}" for minor, free, stable in built)
    why = "An extension module works only in the Pythons that it was compiled for."
    if has_no_gil():
        why += " A free-threaded Python needs a build of its own."
    return UnsupportedPlatformError(
        f"{package.title} has no build for {_running()} on {platform}.",
        why=why,
        details=(f"Built for: CPython {', '.join(versions)}",),
        hint="use one of those, or look for a newer release.",
    )


def _running() -> str:
    name = "CPython" if sys.implementation.name == "cpython" else sys.implementation.name
    return f"{name} 3.{sys.version_info[1]}{'t' * has_no_gil()}"
