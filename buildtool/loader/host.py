"""Describes the running interpreter, which may be 32-bit or emulated whatever the kernel is."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .manifest import PlatformRecord

_SYSTEMS = {"win32": "win", "darwin": "macos"}
_ARCH_ALIASES = {
    "amd64": "x86_64",
    "arm64": "aarch64",
    "powerpc64le": "ppc64le",
    "i386": "x86",
    "i686": "x86",
}
_NARROW_ARCHES = {"x86_64": "x86", "aarch64": "arm"}
_MACOS_VERSION_FILE = "/System/Library/CoreServices/SystemVersion.plist"


class Host:
    """The system, architecture and C library of an interpreter."""

    def __init__(self, system: str, arch: str, bits: int, libc: str, version: str) -> None:
        self.system = system
        self.arch = arch
        self.bits = bits
        self.libc = libc
        self.version = version
        """The version of glibc, macOS or Windows. It is empty if unknown."""

    def is_kind(self, platform: "PlatformRecord") -> bool:
        """Returns whether the system, architecture and C library match, whatever the version."""
        wanted = (platform["system"], platform["arch"], platform["libc"])
        return (self.system, self.arch, self.libc) == wanted

    def is_too_old_for(self, platform: "PlatformRecord") -> bool:
        """Returns whether the system is known to be older than the platform's minimum."""
        # Windows reports what its compatibility settings say, and wheel tags don't name a version.
        if not self.version or self.system == "win":
            return False
        return numbers(self.version) < numbers(platform["minimum"])


def numbers(version: str) -> tuple[int, ...]:
    """Returns a version's leading numbers, such as (2, 20) for "2.20-2014.11"."""
    end = len(version) - len(version.lstrip("0123456789."))
    return tuple(int(part) for part in version[:end].split(".") if part)


def has_no_gil() -> bool:
    """Returns whether this is a free-threaded build of Python."""
    return "free-threading" in sys.version


def runs_abi(abi: tuple[int, bool, bool]) -> bool:
    """Returns whether this interpreter can import modules of an ABI from the manifest."""
    minor, is_free_threaded, is_stable = abi
    fits = sys.version_info[1] >= minor if is_stable else sys.version_info[1] == minor
    return fits and sys.implementation.name == "cpython" and is_free_threaded == has_no_gil()


def detect() -> Host:
    """Returns the `Host` for this interpreter."""
    system = _SYSTEMS.get(sys.platform, sys.platform)
    bits = 64 if sys.maxsize > 1 << 32 else 32
    arch = _machine()
    arch = _ARCH_ALIASES.get(arch, arch)
    if bits == 32:
        arch = _NARROW_ARCHES.get(arch, arch)
    return Host(system, arch, bits, *_libc())


def _machine() -> str:
    if sys.platform == "win32":
        # The compiler's banner describes Python. PROCESSOR_ARCHITECTURE may describe the machine.
        banner = sys.version.lower()
        return "arm64" if "arm64" in banner else "arm" if "(arm)" in banner else "amd64"
    triple: str = getattr(sys.implementation, "_multiarch", "")
    return triple.partition("-")[0] if "-linux" in triple else os.uname().machine


def _libc() -> tuple[str, str]:
    if sys.platform == "win32":
        return "ucrt", "{}.{}.{}".format(*sys.getwindowsversion()[:3])
    if sys.platform == "darwin":
        return "libsystem", _macos_version()
    try:
        name, _, version = (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")
    except (AttributeError, OSError, ValueError):
        name = version = ""
    if name == "glibc":
        return name, version
    is_musl = sys.platform == "linux" and not hasattr(sys, "getandroidapilevel")
    return "musl" if is_musl else "", ""


def _macos_version() -> str:
    try:
        with open(_MACOS_VERSION_FILE, "rb") as file:
            after = file.read().decode(errors="replace").partition(">ProductVersion<")[2]
    except OSError:
        return ""
    version = after.partition("<string>")[2].partition("<")[0]
    # A Python built for macOS 10 is told "10.16" by every later release.
    return "" if version == "10.16" else version
