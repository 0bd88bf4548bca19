"""The types of the catalogue's data. `data/index.json` holds one `Catalogue`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from buildtool.base import platforms
from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform, System

FORMAT = 1


@dataclass(frozen=True)
class VendorBuild:
    """A library as NVIDIA ships it for one platform."""

    load_names: tuple[str, ...]
    """Its file name in each release, newest first."""
    preload: tuple[str, ...] = ()
    """Globs for the files beside it that must be opened first."""
    wheel_dir: str | None = None
    """Its folder under site-packages. The driver's libraries are in no wheel."""
    requirement: str | None = None


@dataclass(frozen=True)
class Entry:
    """One of NVIDIA's libraries, in one CUDA major unless it belongs to the driver."""

    name: str
    title: str
    error_name: str
    error: int
    """The API's own code, which a stub returns when the library or the symbol is absent."""
    headers: str
    """A key of `Toolkit.headers`."""
    builds: Mapping[str, VendorBuild]
    """NVIDIA's build for each platform, by the platform's name."""
    major: int | None = None
    """`None` for the driver's libraries, which serve every toolkit."""
    needs: tuple[str, ...] = ()
    """Every catalogue library that must be loaded first, in order."""

    @property
    def in_driver(self) -> bool:
        """Whether the library comes with the driver, and not with a toolkit."""
        return self.major is None

    def on(self, platform: Platform) -> VendorBuild:
        """Returns NVIDIA's build for a platform, or raises `UnsupportedError` if there is none."""
        # Compare ABIs and not names, because a user's own platform file may be a variant of a
        # built-in one, such as for a newer glibc.
        for name, build in self.builds.items():
            if _abi(platforms.get(name)) == _abi(platform):
                return build
        subject = self.title if self.in_driver else f"{self.title} for CUDA {self.major}"
        raise UnsupportedError(
            f"NVIDIA ships no build of {subject} for {platform.name}\n"
            f"  Shipped for: {', '.join(self.builds)}",
            hint=f"use one of those. In a recipe, list {platform.name} under [unsupported], "
            f"or leave '{self.name}' out of its stubs with a [platform] table.",
        )


def _abi(platform: Platform) -> tuple[str, str, str]:
    return platform.system, platform.arch, platform.libc


@dataclass(frozen=True)
class Wheel:
    """One of NVIDIA's wheels, pinned by its hash."""

    project: str
    version: str
    filename: str
    sha256: str


@dataclass(frozen=True)
class Headers:
    """A set of headers, and the wheel that holds them."""

    wheel: Wheel
    sha256: str
    """The hash of the headers alone, which can be read without the rest of the wheel."""


@dataclass(frozen=True)
class Toolkit:
    """The pinned release of one CUDA major that code is compiled with."""

    release: str
    headers: Mapping[str, Mapping[System, Headers]]
    common_headers: tuple[str, ...]
    """The keys of `headers` that every library outside the driver builds on."""
    nvcc_version: str
    nvcc_wheels: Mapping[str, tuple[Wheel, ...]] = field(default_factory=dict)
    """The wheels that make up nvcc, by the platform that it runs on."""
    nvcc_conda: tuple[str, ...] = ()
    """The conda-forge packages to take nvcc from, where NVIDIA's wheels lack it."""


@dataclass(frozen=True)
class Catalogue:
    """The whole index: a toolkit for each CUDA major, and every library."""

    format: int
    toolkits: Mapping[str, Toolkit]
    entries: tuple[Entry, ...]
    """The libraries, in load order."""


def symbols_file(entry: Entry) -> str:
    """Returns the name of the file in `data/` that lists a library's symbols.

    Each line has a name and a kind, followed by a system if only that system has the symbol.
    """
    return f"{entry.name}.txt" if entry.in_driver else f"{entry.name}-{entry.major}.txt"


def calls_file(name: str) -> str:
    """Returns the name of the file in `data/` that has a library's signatures for all majors.

    `stubgen.catalogue.calls` describes and reads that file.
    """
    return f"{name}.calls"
