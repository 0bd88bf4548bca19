"""An input that is laid out for building against, with `include` and `lib` in one folder."""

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
"""Projects compile their prefix in, so it has to be the same for everyone, and to hold nothing."""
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
    """For each file, the name that the wheel's `load` takes."""


@dataclass(frozen=True)
class Prefix:
    root: Path
    title: str
    """What messages call it, such as "the conda package bzip2"."""
    dependency: Dependency
    """What a binary gets when its `uses` names the input."""
    cxx_runtime: str | None = None
    """Names the C++ runtime that its callers have to share. `None` if it has a private one."""
    runtime_files: tuple[Path, ...] = ()
    """Its libraries that go into a wheel as they are, if they are needed."""
    search_dirs: tuple[Path, ...] = ()
    """Further folders in which to find what its libraries need."""
    wheel: SharedWheel | None = None
    why_not_bundled: str = ""
    """Why a copy of its libraries would not work in another wheel, if it would not."""

    @property
    def library_dirs(self) -> tuple[Path, ...]:
        """Where its shared libraries are. Windows keeps them with the programs."""
        return tuple(filter(Path.is_dir, (self.root / "lib", self.root / "bin")))


def dependency_in(root: Path, binary_format: BinaryFormat) -> Dependency:
    """All the headers and libraries of a folder."""
    patterns = ("lib*/*", "*/pkgconfig/*.pc")
    names = [name for pattern in patterns for name in states.glob_matches(root, pattern)]
    return dependency_of(root, [root / name for name in names], binary_format)


def dependency_of(root: Path, own: list[Path], binary_format: BinaryFormat) -> Dependency:
    """The libraries among one package's files, and the header folders that its `.pc` files name.

    A package's static libraries count only if it has no shared one.
    """
    in_lib = sorted(path for path in own if path.parent in (root / "lib", root / "lib64"))
    shared = [p for p in in_lib if any(map(p.match, _SHARED_GLOBS[binary_format]))]
    if binary_format == "pe":
        # An import library names its DLL, and a static one with the same suffix does not.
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
    """The `Cflags` of a pkg-config file, with its variables filled in."""
    text = _read(pc_file).decode(errors="replace")
    variables = {"pcfiledir": pc_file.parent.as_posix()}
    for name, value in re.findall(r"(?m)^(\w+)[ \t]*=(.*)", text):
        variables[name] = Template(value.strip()).safe_substitute(variables)[:4096]
    words = (word for line in re.findall(r"(?mi)^cflags:(.*)", text) for word in line.split())
    return [Template(word).safe_substitute(variables) for word in words]


def relocate(root: Path, assumed: str) -> None:
    """Corrects the files through which builds find a prefix that was made for another folder."""
    for pattern in ("*/pkgconfig/*.pc", "*/cmake/**/*.cmake", "share/*/*.cmake", "bin/*-config"):
        for path in root.glob(pattern):
            content = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
            if assumed.encode() in content and b"\0" not in content:
                mode = path.stat().st_mode
                path.unlink()  # It may be a hard link into conda's store of packages.
                path.write_bytes(content.replace(assumed.encode(), root.as_posix().encode()))
                path.chmod(mode)


def fixed_path_in(binary: Path, root: Path) -> str | None:
    """Returns an installed path that a binary has compiled in, such as that of its data."""
    names = {name.decode().strip("/") for name in _FIXED_PATH.findall(binary.read_bytes())}
    inner = (name for name in sorted(names) if "/" in name and ".." not in name)
    return next((name for name in inner if any(root.glob(f"{name}*"))), None)


def _read(path: Path) -> bytes:
    reads.file(path)
    return path.read_bytes() if path.is_file() else b""
