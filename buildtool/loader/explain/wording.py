"""Names machines and platforms in messages."""

from __future__ import annotations

import itertools
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..host import Host
    from ..manifest import Manifest, PlatformRecord

SYSTEM_TITLES = {"linux": "Linux", "win": "Windows", "macos": "macOS"}

_VERSIONED_PARTS = {"glibc": "glibc", "musl": "musl", "libsystem": "macOS", "ucrt": "Windows"}
_IMPLEMENTATIONS = {"cpython": "CPython", "pypy": "PyPy"}
_FIRST_WINDOWS_11_BUILD = 22000


def versioned(libc: str, version: str) -> str:
    """Returns text such as "glibc 2.17" or "macOS 11.0"."""
    return f"{_VERSIONED_PARTS.get(libc, 'an unknown C library')} {version}".rstrip()


def platform_of(host: Host, manifest: Manifest) -> str:
    """Returns the name of the host's platform, preferring one that is built and will run."""
    records = manifest["platforms"]
    return min(
        (name for name, record in records.items() if host.is_kind(record)),
        key=lambda name: (records[name]["why_not"] is not None, host.is_too_old_for(records[name])),
        default=f"{'musl' if host.libc == 'musl' else host.system}-{host.arch}",
    )


def machine(host: Host, manifest: Manifest) -> str:
    """Returns text such as "macos-arm64 (macOS 14.5, CPython 3.12, 64-bit)"."""
    version = host.version
    if host.system == "win" and version.startswith("10.0."):
        version = "11" if int(version.split(".")[2]) >= _FIRST_WINDOWS_11_BUILD else "10"
    implementation = _IMPLEMENTATIONS.get(sys.implementation.name, sys.implementation.name)
    python = f"{implementation} {sys.version_info[0]}.{sys.version_info[1]}"
    details = f"{versioned(host.libc, version)}, {python}, {host.bits}-bit"
    return f"{platform_of(host, manifest)} ({details})"


def built_platforms(manifest: Manifest) -> dict[str, PlatformRecord]:
    """Returns the platforms for which the release has a wheel."""
    return {name: each for name, each in manifest["platforms"].items() if each["why_not"] is None}


def built_for(manifest: Manifest) -> str:
    """Returns text such as "linux-x64, linux-aarch64 (glibc 2.17 or newer), win-x64"."""
    built = built_platforms(manifest)
    parts = []
    for floor, names in itertools.groupby(built, lambda name: _floor(built[name])):
        parts.append(", ".join(names) + floor)
    return ", ".join(parts)


def _floor(platform: PlatformRecord) -> str:
    if platform["system"] == "win":
        return ""
    return f" ({versioned(platform['libc'], platform['minimum'])} or newer)"
