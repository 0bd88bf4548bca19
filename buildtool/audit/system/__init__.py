"""The libraries that every machine of a platform has, and their symbols."""

from collections.abc import Callable, Mapping

from buildtool.audit.system import glibc, macos, musl, windows
from buildtool.audit.system.model import SystemLibrary
from buildtool.base.platforms import Platform

_BY_LIBC: Mapping[str, Callable[[Platform, str], SystemLibrary | None]] = {
    "glibc": glibc.find,
    "musl": musl.find,
    "ucrt": windows.find,
    "libsystem": macos.find,
}


def system_library(platform: Platform, name: str) -> SystemLibrary | None:
    """Returns the system library of this name, or `None` if some of the machines lack it."""
    return _BY_LIBC[platform.libc](platform, name)
