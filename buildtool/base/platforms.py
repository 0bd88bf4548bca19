"""The target platforms. Every fact about one is in its TOML file (see docs/platforms.md)."""

import fnmatch
import functools
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from buildtool.base import tables
from buildtool.base.errors import UnsupportedError, UsageError, suggest
from buildtool.base.resources import data_dir

FORMAT = 1
PATH_VARIABLE = "BUILDTOOL_PLATFORM_PATH"
_OWN_KEYS = {"wheel-tags", "binary-format"}

System = Literal["linux", "win", "macos"]
BinaryFormat = Literal["elf", "pe", "macho"]


@dataclass(frozen=True)
class ToolchainFacts:
    """How to compile and link for a platform: the `[toolchain]` table of its file."""

    zig_target: str
    llvm_triple: str
    cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    runtime_defines: tuple[str, ...] = ()
    """Macros that speed up zig's one-time runtime build without changing its code."""
    runtime_cflags: tuple[str, ...] = ()
    """Flags for everything that zig compiles, including its runtime."""
    libgcc_symbols: tuple[str, ...] = ()
    """Compiler helpers that zig lacks or gets wrong. They come from libgcc_s."""


@dataclass(frozen=True)
class BuildSystemNames:
    """What each build system calls the platform: the `[names]` table of its file."""

    gnu_triple: str
    cmake_system: str
    cmake_processor: str
    meson_system: str
    meson_cpu_family: str
    bazel_os: str
    bazel_cpu: str


@dataclass(frozen=True)
class RunFacts:
    """How another machine can run the platform's code: the `[run]` table of its file."""

    qemu: str | None = None
    wine: bool = False
    loader: str | None = None
    """The file name of the ELF dynamic loader."""
    sysroot: str | None = None
    """Where Debian's cross packages put the C library."""
    apt: tuple[str, ...] = ()
    """The Debian packages that provide the emulator and the C library."""
    conda_python: bool = False
    """Whether conda-forge has a CPython for the platform."""


@dataclass(frozen=True)
class CiFacts:
    """How CI tests the platform: the `[ci]` table of its file."""

    github_runner: str | None = None
    container: str | None = None
    """An image to test in, for a platform whose C library differs from the runner's."""
    emulated: bool = False
    """Whether the runner's architecture differs from the platform's."""
    cibuildwheel: str | None = None
    """The platform half of cibuildwheel's build identifiers."""


@dataclass(frozen=True)
class Platform:
    """A target platform, as its TOML file describes it."""

    name: str
    system: System
    arch: str
    binary_format: BinaryFormat
    libc: Literal["glibc", "musl", "ucrt", "libsystem"]
    minimum: str
    """The oldest version that the wheels run on: of glibc, musl, Windows or macOS."""
    wheel_tags: tuple[str, ...]
    marker: str
    """The environment marker that selects the platform in a requirement."""
    page_size: int
    """The largest page size in use, which a library's segments must be aligned to."""
    library_file: str
    executable_file: str
    toolchain: ToolchainFacts
    names: BuildSystemNames
    run: RunFacts = RunFacts()
    ci: CiFacts = CiFacts()
    aliases: tuple[str, ...] = ()
    conda_subdir: str | None = None
    format: int = FORMAT

    @property
    def wheel_tag(self) -> str:
        """The platform part of a wheel's file name, which joins all the tags with dots."""
        return ".".join(sorted(self.wheel_tags))

    def library_name(self, name: str) -> str:
        """Returns the file name of a shared library, such as `libNAME.so`."""
        return self.library_file.replace("{name}", name)

    def executable_name(self, name: str) -> str:
        """Returns the file name of a program, such as `NAME.exe`."""
        return self.executable_file.replace("{name}", name)


def all_platforms() -> Mapping[str, Platform]:
    """Returns every known platform, by name.

    The bundled files are read first, then those on `BUILDTOOL_PLATFORM_PATH`, then those in
    `platforms/` under the working folder. A later platform replaces an earlier one of its name.
    """
    return _read_folders(Path.cwd() / "platforms", os.environ.get(PATH_VARIABLE, ""))


@functools.cache
def _read_folders(project_folder: Path, search_path: str) -> Mapping[str, Platform]:
    listed = [Path(folder) for folder in search_path.split(os.pathsep) if folder]
    found: dict[str, Platform] = {}
    for folder in dict.fromkeys((data_dir("platforms"), *listed, project_folder)):
        for path in sorted(folder.glob("*.toml")):
            table = tables.read_toml(path)
            # A project's own platforms/ folder may hold TOML files that are not meant for us.
            if folder != project_folder or _OWN_KEYS & table.keys():
                platform = parse_platform(table, path)
                found[platform.name] = platform
    return found


def parse_platform(table: dict[str, Any], path: Path) -> Platform:
    """Validates the content of the platform file at `path`, and returns its platform."""
    place = tables.Place(str(path))
    tables.check_format(table.get("format", FORMAT), FORMAT, place)
    platform = tables.parse(Platform, table, place)
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", platform.name):
        raise (place / "name").error("is not usable", "use lower-case letters, digits, . and -.")
    if not platform.wheel_tags or not all(
        re.fullmatch(r"\w+", t, re.A) for t in platform.wheel_tags
    ):
        raise (place / "wheel-tags").error("is not usable", "list tags such as 'win_amd64'.")
    if not re.fullmatch(r"\d+(\.\d+)*", platform.minimum):
        raise (place / "minimum").error("is not a version", 'write it like "2.17".')
    return platform


def matching(pattern: str) -> list[Platform]:
    """Returns the platforms, if any, that one name, alias, wheel tag, glob or `all` stands for."""
    known = all_platforms().values()
    wanted = tables.keyword(pattern)
    by_name = [p for p in known if wanted == "all" or fnmatch.fnmatchcase(p.name, wanted)]
    return by_name or [
        p for p in known if wanted in map(tables.keyword, (*p.aliases, *p.wheel_tags))
    ]


def select(patterns: Iterable[str]) -> list[Platform]:
    """Returns the platforms that the patterns match, each once, in the order asked for.

    A pattern may be a comma-separated list. One that matches nothing raises `UsageError`.
    """
    chosen: dict[str, Platform] = {}
    for pattern in (part.strip() for text in patterns for part in text.split(",")):
        if not pattern:
            continue
        found = matching(pattern)
        if not found:
            raise UsageError(
                f"unknown platform '{pattern}'",
                hint=suggest(tables.keyword(pattern), all_platforms()),
            )
        chosen.update((platform.name, platform) for platform in found)
    return list(chosen.values())


def get(name: str) -> Platform:
    """Returns the one platform that `name` stands for. Raises `UsageError` for none or several."""
    found = select([name])
    if len(found) != 1:
        raise UsageError(
            f"'{name}' stands for {len(found)} platforms",
            hint="name exactly one; `buildtool platforms` lists them.",
        )
    return found[0]


def for_wheel_tags(tags: Iterable[str]) -> Platform | None:
    """Returns the platform whose wheels carry one of these platform tags, if there is one."""
    wanted = set(tags)
    return next((p for p in all_platforms().values() if wanted & set(p.wheel_tags)), None)


def host() -> Platform:
    """Returns the running interpreter's platform. Raises `UnsupportedError` if it has no file."""
    if sys.platform == "win32":
        name = sysconfig.get_platform()
    elif sys.platform == "darwin":
        # A universal2 Python's own platform string does not say which half is running.
        name = f"{os.uname().machine}-apple-darwin"
    else:
        is_musl = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")
        name = f"{os.uname().machine}-{sys.platform}-{'musl' if is_musl else 'gnu'}"
    found = matching(name)
    if not found:
        raise UnsupportedError(
            f"this machine ({name}) has no platform file",
            hint=f"name a target with --platform, or add a file to a folder in {PATH_VARIABLE}.",
        )
    return found[0]
