"""Prefixes: inputs that are laid out for building against, with `include` and `lib` folders."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template

from buildtool.base import reads
from buildtool.base.dependency import Dependency
from buildtool.base.platforms import BinaryFormat
from buildtool.freshness import states

INSTALL_PREFIX = "/nonexistent"
"""The prefix that projects are told they will be installed in.

Projects compile this path into their binaries, so it has to be the same on every machine, and must
hold no files.
"""
SYSTEM_CXX = "system"
"""The C++ runtime of code that was built with the platform's usual compiler."""

_FIXED_PATH = re.compile(re.escape(INSTALL_PREFIX).encode() + rb"/([\w./+-]+)")
_SHARED_GLOBS: Mapping[BinaryFormat, tuple[str, ...]] = {
    "elf": ("lib*.so",),
    "macho": ("lib*.dylib",),
    "pe": ("*.lib", "*.dll.a"),
}


@dataclass(frozen=True)
class SharedWheel:
    """A wheel whose libraries are loaded from where it is installed, and are not copied."""

    name: str
    import_name: str
    version: str
    libraries: Mapping[str, str]
    """Maps each library's file name to the name that the wheel's `load` function takes."""


@dataclass(frozen=True)
class Prefix:
    """Describes a conda package, a built recipe or a wheel of buildtool's as a dependency."""

    root: Path
    title: str
    """What messages call it, such as "the conda package bzip2"."""
    dependency: Dependency
    """What a binary gets when its `uses` names the input."""
    cxx_runtime: str | None = None
    """The name of the C++ runtime that its callers have to share, or `None` if that is private."""
    runtime_files: tuple[Path, ...] = ()
    """The libraries that go into a wheel unchanged, if a binary needs them."""
    search_dirs: tuple[Path, ...] = ()
    """Further folders in which to look for the libraries that its own libraries need."""
    wheel: SharedWheel | None = None
    """The wheel that supplies its libraries at run time, or `None` if they are to be bundled."""
    why_not_bundled: str = ""
    """Why a copy of its libraries would not work in another wheel. It is empty if one would."""

    @property
    def library_dirs(self) -> tuple[Path, ...]:
        """Returns whichever of `lib` and `bin` exist. Windows keeps shared libraries in `bin`."""
        return tuple(filter(Path.is_dir, (self.root / "lib", self.root / "bin")))


def dependency_in(root: Path, binary_format: BinaryFormat) -> Dependency:
    """Returns a `Dependency` with all the headers and libraries that are installed in `root`."""
    patterns = ("lib*/*", "*/pkgconfig/*.pc")
    names = [name for pattern in patterns for name in states.glob_matches(root, pattern)]
    return dependency_of(root, [root / name for name in names], binary_format)


def dependency_of(root: Path, own: list[Path], binary_format: BinaryFormat) -> Dependency:
    """Returns a `Dependency` for the package in `root` whose files are `own`.

    It has the package's libraries, and the header folders and macros that its `.pc` files name.
    Static libraries are included only if the package has no shared one.
    """
    in_lib = sorted(path for path in own if path.parent in (root / "lib", root / "lib64"))
    shared = [p for p in in_lib if any(map(p.match, _SHARED_GLOBS[binary_format]))]
    if binary_format == "pe":
        # Import libraries and static libraries share a suffix. Only an import library has this
        # symbol, which names its DLL.
        shared = [path for path in shared if b"__IMPORT_DESCRIPTOR_" in _read(path)] or shared
    libraries = shared or [path for path in in_lib if path.suffix == ".a"]
    stated = [word for path in own if path.suffix == ".pc" for word in compile_flags(path)]
    folders = (Path(word[2:]) for word in stated if word.startswith("-I"))
    inside = (folder for folder in folders if folder.is_relative_to(root) and folder.is_dir())
    return Dependency(
        include_dirs=tuple(dict.fromkeys((*inside, root / "include"))),
        cflags=tuple(dict.fromkeys(word for word in stated if word.startswith("-D"))),
        libraries=tuple({path.resolve(): path for path in libraries}.values()),
        library_dirs=(root / "lib",),
    )


def compile_flags(pc_file: Path) -> list[str]:
    """Returns the `Cflags` of a pkg-config file, with its variables filled in."""
    text = _read(pc_file).decode(errors="replace")
    variables = {"pcfiledir": pc_file.parent.as_posix()}
    for name, value in re.findall(r"(?m)^(\w+)[ \t]*=(.*)", text):
        variables[name] = Template(value.strip()).safe_substitute(variables)[:4096]
    words = (word for line in re.findall(r"(?mi)^cflags:(.*)", text) for word in line.split())
    return [Template(word).safe_substitute(variables) for word in words]


def relocate(root: Path, assumed: str) -> None:
    """Replaces the path `assumed` with `root` in a prefix's pkg-config, CMake and `-config` files.

    Builds find the prefix through these files, which were written for another folder.
    """
    for pattern in ("*/pkgconfig/*.pc", "*/cmake/**/*.cmake", "share/*/*.cmake", "bin/*-config"):
        for path in root.glob(pattern):
            content = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
            if assumed.encode() in content and b"\0" not in content:
                mode = path.stat().st_mode
                path.unlink()  # It may be a hard link into conda's store of packages.
                path.write_bytes(content.replace(assumed.encode(), root.as_posix().encode()))
                path.chmod(mode)


def fixed_path_in(binary: Path, root: Path) -> str | None:
    """Returns a path under `INSTALL_PREFIX` that a binary has compiled in, or `None`.

    An example is the binary's data folder. The result is relative to the prefix, and only a path
    that matches something installed in `root` counts.
    """
    names = {name.decode().strip("/") for name in _FIXED_PATH.findall(binary.read_bytes())}
    inner = (name for name in sorted(names) if "/" in name and ".." not in name)
    return next((name for name in inner if any(root.glob(f"{name}*"))), None)


def _read(path: Path) -> bytes:
    reads.file(path)
    return path.read_bytes() if path.is_file() else b""
