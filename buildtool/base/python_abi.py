"""The builds of CPython that an extension module can be compiled for."""

import re
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from buildtool.base.wheel_tag import WheelTag

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet

OLDEST_MINOR = 9
# The versions whose headers `inputs/pins/conda.toml` pins. It pins one more for Linux only.
_PINNED = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t")
_ONLY_ON_LINUX = ("3.15",)
_FIRST_RELEASES = {("win", "aarch64"): 11}
_FIRST_FREE_THREADED = 13


@dataclass(frozen=True, order=True)
class PythonAbi:
    """One ABI of CPython 3: a minor version, which may be free-threaded or the stable ABI."""

    minor: int
    is_free_threaded: bool = False
    is_stable: bool = False
    """Whether this is the stable ABI, which later versions support too unless free-threaded."""

    def __str__(self) -> str:
        return self.version + "+" * self.is_stable

    @property
    def version(self) -> str:
        """The version as recipes write it, such as "3.12" or "3.14t"."""
        return f"3.{self.minor}{'t' * self.is_free_threaded}"

    def tag(self, platforms: tuple[str, ...]) -> WheelTag:
        """Returns the tag of a wheel for this ABI and these platform tags."""
        python = f"cp3{self.minor}"
        abi = "abi3" if self.is_stable else python + "t" * self.is_free_threaded
        return WheelTag(platforms, python, abi)

    def is_in(self, versions: "SpecifierSet") -> bool:
        """Returns whether the specifiers allow any patch release of this version."""
        named = map(int, re.findall(rf"3\.{self.minor}\.(\d+)", str(versions)))
        patches = (0, 99, *(patch + step for patch in named for step in (0, 1)))
        return any(f"3.{self.minor}.{patch}" in versions for patch in patches)

    def serves(self, other: "PythonAbi") -> bool:
        """Returns whether a module that was built for this ABI works in the interpreter `other`."""
        fits = other.minor >= self.minor if self.is_stable else other.minor == self.minor
        return fits and other.is_free_threaded == self.is_free_threaded


def parse(version: str) -> PythonAbi | None:
    """Parses a version such as "3.12" or "3.14t". Returns `None` if it names no CPython build."""
    found = re.fullmatch(r"3\.([1-9][0-9]?)(t?)", version.strip().lower())
    if not found or (found[2] and int(found[1]) < _FIRST_FREE_THREADED):
        return None
    return PythonAbi(int(found[1]), bool(found[2]))


def named(version: str) -> PythonAbi:
    """Parses a version that a user typed. Raises `UsageError` if it is invalid or too old."""
    if (abi := parse(version)) is None or abi.minor < OLDEST_MINOR:
        raise UsageError(
            f"{version!r} is not a minor version of Python, from 3.{OLDEST_MINOR} on",
            hint="write it like 3.12, or 3.14t for a free-threaded one.",
        )
    return abi


def of_wheel(filename: str) -> PythonAbi | None:
    """Returns the ABI in a wheel's file name, or `None` if the wheel is not tied to CPython."""
    found = re.search(r"-cp3(\d\d?)-(?:(abi3)|cp3\1(t?))-[^-]+$", filename)
    return found and PythonAbi(int(found[1]), bool(found[3]), bool(found[2]))


def running() -> PythonAbi:
    """Returns the ABI of the running interpreter."""
    return PythonAbi(sys.version_info.minor, bool(sysconfig.get_config_var("Py_GIL_DISABLED")))


def supported(platform: Platform) -> list[PythonAbi]:
    """Returns the interpreters that any machine can build this platform's modules for."""
    versions = (*_PINNED, *(_ONLY_ON_LINUX if platform.system == "linux" else ()))
    first = _FIRST_RELEASES.get((platform.system, platform.arch), OLDEST_MINOR)
    return [each for each in filter(None, map(parse, versions)) if each.minor >= first]


def listed(abis: Iterable[PythonAbi]) -> str:
    """Returns the ABIs as comma-separated text for a message."""
    return ", ".join(map(str, abis))
