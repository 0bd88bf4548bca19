"""Writes the errors for an installed wheel that can't work here, each with a next step."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from ..errors import LibraryLoadError, UnsupportedPlatformError
from ..host import Host, numbers
from . import unsupported_python, wording

if TYPE_CHECKING:
    from .. import Package
    from ..manifest import PlatformRecord

# Each tag prefix maps to the first pip that installs such wheels.
_FIRST_PIP = {"manylinux_": "20.3", "musllinux_": "21.2", "macosx_1": "20.3"}
_WIDE_ARCHES = {"x86": "x86_64", "arm": "aarch64"}


def no_build(package: Package, host: Host) -> UnsupportedPlatformError:
    """Returns the error for a machine that has no build, or that got the wrong wheel."""
    manifest = package.manifest
    built = wording.built_platforms(manifest)
    here = wording.platform_of(host, manifest)
    machine = wording.machine(host, manifest)
    if here in built and not host.is_too_old_for(built[here]):
        if error := unsupported_python.not_built(package, here):
            return error
        message = f"{package.title} is installed without its build for {machine}."
        why, hint = _wrong_wheel(package, host, here)
    else:
        message = f"{package.title} has no build for {machine}."
        why, step = _not_built(package, host, here)
        hint = (
            f"{step}, or {package.override_hint}"
            if manifest["libraries"] or not manifest["extensions"]
            else f"{step}."
        )
    details = (f"Built for: {wording.built_for(manifest)}",)
    return UnsupportedPlatformError(message, why=why, details=details, hint=hint)


def not_on_this_platform(package: Package, what: str) -> UnsupportedPlatformError:
    """Returns the error for a library or module that only other platforms have."""
    return UnsupportedPlatformError(
        f"{package.title} has no build of {what} for {package.manifest['platform']}.",
        why="Its recipe builds that for other platforms only.",
        hint="use it on one of those.",
    )


def _not_built(package: Package, host: Host, here: str) -> tuple[str, str]:
    """Returns the reason and the next step where the release has no build that runs here."""
    built = wording.built_platforms(package.manifest)
    if here in built:
        needed = wording.versioned(host.libc, built[here]["minimum"])
        return (
            f"The build for {here} needs {needed} or newer, and this system has"
            f" {wording.versioned(host.libc, host.version)}.",
            "upgrade the system" + (" or use a newer container" if host.system == "linux" else ""),
        )

    def find(system: str, arch: str, libc: str) -> str | None:
        other = Host(system, arch, 64, libc, "")
        return next((name for name, record in built.items() if other.is_kind(record)), None)

    wide = _WIDE_ARCHES.get(host.arch, host.arch)
    record = package.manifest["platforms"].get(here)
    why = record["why_not"] if record else None
    if host.bits == 32 and (name := find(host.system, wide, host.libc)):
        return f"This Python is 32-bit, and the build for {name} is 64-bit.", "use a 64-bit Python"
    if host.libc == "musl" and (name := find("linux", host.arch, "glibc")):
        return (
            f"This Python uses musl, and the build for {name} needs glibc. {why or ''}".rstrip(),
            "use a system or container with glibc, such as Debian",
        )
    step = "use one of those"
    if host.system != "linux" and (name := find(host.system, "x86_64", host.libc)):
        step = f"use an x86-64 Python, which runs the {name} build under emulation"
    elif host.system == "macos" and (name := find("macos", "aarch64", host.libc)):
        step = f"on Apple silicon, use an arm64 Python for the {name} build"
    elif host.system == "win" and (name := find("linux", wide, "glibc")):
        step = f"run it under WSL (`wsl --install`), where the {name} build works"
    return why or "Its maintainers build for the platforms below only.", step


def _wrong_wheel(package: Package, host: Host, here: str) -> tuple[str, str]:
    """Returns the reason and the next step where a suitable build exists but is not installed."""
    manifest = package.manifest
    reinstall = f"run `{package.reinstall_command}`"
    installed = manifest["platform"]
    if installed is not None:
        libc = manifest["platforms"][installed]["libc"]
        why = f"The wheel for {installed} is installed, as if copied from another machine."
        if {libc, host.libc} == {"glibc", "musl"}:
            why += f" Its libraries need {libc}, and this Python uses {host.libc}."
        return why, f"{reinstall} on this machine."
    wanted = manifest["platforms"][here]
    why = "The installer took the fallback wheel (py3-none-any), which has no library"
    if outdated := _outdated_pip(wanted):
        return (
            f"{why}: {outdated}.",
            f"run `python -m pip install --upgrade pip`, then {reinstall}.",
        )
    if host.libc == "musl":
        why += f". The build needs musl {wanted['minimum']} or newer"
    return (
        f"{why}. A lock file, a --platform option or an index without the {wanted['tag']} wheel"
        " can cause that.",
        f"{reinstall}. If that takes the same wheel, ask the maintainers for the missing one.",
    )


def _outdated_pip(platform: PlatformRecord) -> str | None:
    from importlib import metadata

    try:
        version = metadata.version("pip") or ""
    except metadata.PackageNotFoundError:
        return None
    for prefix, first in _FIRST_PIP.items():
        if platform["tag"].startswith(prefix) and () < numbers(version) < numbers(first):
            return f"pip {version} does not know the tag {platform['tag']} (pip {first} does)"
    return None


def missing_features(package: Package, titles: list[str]) -> UnsupportedPlatformError:
    """Returns the error for a CPU that lacks required features."""
    emulation = "Rosetta" if sys.platform == "darwin" else "a virtual machine or an emulator"
    return UnsupportedPlatformError(
        f"{package.title} has no build for this CPU.",
        why=f"It needs {', '.join(titles)}, which this CPU does not offer.",
        hint=f"use a newer CPU ({emulation} can hide features), or {package.override_hint}",
    )


def no_bindings(package: Package) -> LibraryLoadError:
    """Returns the error for a fallback wheel whose bindings don't suit this machine."""
    return LibraryLoadError(
        f"{package.title} has no prototypes for this machine.",
        why="They depend on the platform, and the fallback wheel (py3-none-any) is installed.",
        hint="build the whole wheel for this machine, and not only its library.",
    )


def no_ctypes(package: Package, error: ImportError) -> LibraryLoadError:
    """Returns the error for a Python that can't import ctypes."""
    return LibraryLoadError(
        f"{package.title} cannot load its library.",
        why=f"This Python has no working ctypes: {error}.",
        hint="use a Python that was built with libffi.",
    )


def repair_hint(package: Package) -> str:
    """Returns the next step for a file of the package that is missing or damaged."""
    if getattr(sys, "frozen", False):
        return (
            "freeze the application again with all of the package's files"
            f" (for PyInstaller, `--collect-all {package.module}`)."
        )
    return f"the installation is damaged; run `{package.reinstall_command}`."


def not_on_disk(package: Package) -> LibraryLoadError:
    """Returns the error for a package whose folder is missing, or is inside a zip file."""
    message = f"{package.title} cannot reach its native files."
    above = package.folder
    while not os.path.exists(above) and above != os.path.dirname(above):
        above = os.path.dirname(above)
    if not os.path.isfile(above):
        why = f"The folder {package.folder} does not exist."
        return LibraryLoadError(message, why=why, hint=repair_hint(package))
    return LibraryLoadError(
        message,
        why=f"It was imported from the zip file {above}, and the system can't use files in there.",
        hint="unpack the zip file and import the package from the folder, or install it with pip.",
    )


def no_own_init(package: Package) -> LibraryLoadError:
    """Returns the error for a missing `_init.py`, which is the recipe's `__init__.py`."""
    return LibraryLoadError(
        f"{package.title} cannot run its Python code.",
        why=f"{os.path.join(package.folder, '_init.py')} is missing.",
        hint=repair_hint(package),
    )


def mixed_releases(package: Package) -> LibraryLoadError:
    """Returns the error for a manifest whose format is not this loader's."""
    return LibraryLoadError(
        f"{package.title} cannot read its own manifest.",
        why=f"{package.folder} mixes the files of different releases.",
        hint=f"run `{package.reinstall_command}`.",
    )
