"""Converts between platform tags and what they promise: a platform, and its oldest version."""

import re
from collections.abc import Iterable
from dataclasses import replace

from buildtool.base import platforms
from buildtool.base.errors import UnsupportedError
from buildtool.base.platform_tags import split as split
from buildtool.base.platform_tags import version as version
from buildtool.base.platforms import Platform
from buildtool.binary.model import BinaryFile

Version = tuple[int, ...]

_MUSL_LIBC = re.compile(r"libc\.so|(libc\.|ld-)musl-\w+\.so\.1")


def with_version(platform: Platform, wanted: Version) -> str:
    """Returns the platform's tag with `wanted` as the oldest version of the system."""
    family, _, arch = split(platform.wheel_tags[0])
    return f"{family}_{wanted[0]}_{wanted[1]}_{arch}"


def promised_by(tags: Iterable[str]) -> list[Platform]:
    """Returns the known platforms that the tags name, each with the oldest version as `minimum`."""
    found: dict[str, Platform] = {}
    for tag in sorted(tags, key=lambda tag: (version(split(tag)[1] or "0"), tag)):
        family, minimum, arch = split(tag)
        for one in ("arm64", "x86_64") if arch == "universal2" else (arch,):
            if platform := _find(family, one):
                # Apple's processors came with macOS 11, whatever a universal wheel's tag says.
                is_too_early = one == "arm64" and minimum and version(minimum) < (11,)
                oldest = "11.0" if is_too_early else minimum or platform.minimum
                found.setdefault(
                    platform.name, replace(platform, minimum=oldest, wheel_tags=(tag,))
                )
    return list(found.values())


def is_musl_libc(name: str) -> bool:
    """Returns whether a needed library's name is one of those that musl's C library goes by."""
    return _MUSL_LIBC.fullmatch(name) is not None


def platform_of(binary: BinaryFile) -> Platform:
    """Returns the platform that a binary's format, architecture and C library suggest."""
    is_musl = any(map(is_musl_libc, binary.needed))
    for platform in platforms.all_platforms().values():
        traits = (platform.binary_format, platform.arch, platform.libc == "musl")
        if traits == (binary.format, binary.arch, is_musl):
            return platform
    raise no_platform_error(f"{binary.path} is built for {binary.arch}")


def no_platform_error(fact: str) -> UnsupportedError:
    """Returns the error for a file that fits no known platform. `fact` begins the message."""
    return UnsupportedError(
        f"{fact}, which no platform file describes",
        hint=f"`buildtool platforms` lists those known; add one in {platforms.PATH_VARIABLE}.",
    )


def _find(family: str, arch: str) -> Platform | None:
    for platform in platforms.all_platforms().values():
        if any(split(tag)[::2] == (family, arch) for tag in platform.wheel_tags):
            return platform
    return None
