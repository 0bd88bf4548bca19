"""What the stubs need to know about each object format and architecture."""

from dataclasses import dataclass

from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform

_POSIX_IMPORTS = """
    __errno_location __error abort access calloc closedir dlerror dlinfo dlopen dlsym dlvsym
    fnmatch free getauxval opendir readdir strerror strstr write
"""
_WINDOWS_IMPORTS = """
    FindClose FindFirstFileW FindNextFileW FormatMessageW FreeLibrary GetCurrentProcess
    GetEnvironmentVariableW GetFileAttributesW GetFullPathNameW GetLastError GetModuleFileNameW
    GetProcAddress GetProcessHeap GetStdHandle HeapAlloc HeapFree LoadLibraryExW
    MultiByteToWideChar OutputDebugStringA SetLastError SetThreadErrorMode TerminateProcess
    WideCharToMultiByte WriteFile
"""


@dataclass(frozen=True)
class ObjectFormat:
    """What differs between stubs for ELF, Mach-O and PE."""

    system_template: str
    imports: frozenset[str]
    """The functions that the stubs themselves call, and so cannot stand in for."""
    archive_file: str
    archive_format: str
    object_suffix: str


@dataclass(frozen=True)
class Target:
    """An object format, with the compiler flags for one architecture."""

    format: ObjectFormat
    cflags: tuple[str, ...] = ()


_ELF = ObjectFormat("posix.c", frozenset(_POSIX_IMPORTS.split()), "lib{}_stub.a", "gnu", ".o")
_MACHO = ObjectFormat("posix.c", _ELF.imports, "lib{}_stub.a", "darwin", ".o")
_PE = ObjectFormat(
    "windows.c",
    frozenset(_WINDOWS_IMPORTS.split()),
    "{}_stub.lib",
    "coff",
    ".obj",
)

_TARGETS = {
    ("elf", "x86_64"): Target(_ELF, ("-fcf-protection=full",)),
    ("elf", "aarch64"): Target(_ELF, ("-mbranch-protection=standard", "-mno-outline-atomics")),
    ("elf", "ppc64le"): Target(_ELF),
    ("macho", "x86_64"): Target(_MACHO),
    ("macho", "aarch64"): Target(_MACHO),
    ("pe", "x86_64"): Target(_PE),
    ("pe", "aarch64"): Target(_PE),
}

# Both became part of libc in glibc 2.34, and stay linkable as empty libraries.
_LINK_FLAGS = {"glibc": ("-ldl", "-lpthread")}


def target_for(platform: Platform) -> Target:
    """Returns the platform's target, or raises `UnsupportedError` if it has no stubs."""
    if target := _TARGETS.get((platform.binary_format, platform.arch)):
        return target
    raise UnsupportedError(
        f"there are no stubs for {platform.name} ({platform.arch}, {platform.binary_format})",
        hint="link the library directly on that platform.",
    )


def link_flags(platform: Platform) -> tuple[str, ...]:
    """Returns the flags for the system libraries that the stubs need on a platform."""
    return _LINK_FLAGS.get(platform.libc, ())
