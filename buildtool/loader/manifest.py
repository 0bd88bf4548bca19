"""The shape of `PACKAGE._manifest.MANIFEST`. Only buildtool and type checkers import this."""

from __future__ import annotations

from typing import TypedDict

FORMAT = 1


class PlatformRecord(TypedDict):
    system: str
    arch: str
    libc: str
    minimum: str
    tag: str
    library_file: str
    why_not: str | None
    """`None` if the release has a wheel for it."""


class CpuFeature(TypedDict, total=False):
    """How each system answers whether the CPU has a feature."""

    title: str
    cpuid: tuple[int, str, int]
    """Leaf, register and bit."""
    xcr0: int
    """The register state that the system must have enabled."""
    cpuinfo: str
    auxv: tuple[int, int]
    """Entry and bit."""
    sysctl: str
    windows: int
    """For `IsProcessorFeaturePresent`."""


class CudaLibrary(TypedDict):
    title: str
    load_names: list[str]
    needs: list[str]
    """All that has to be opened first, in order."""
    wheel_dir: str | None
    """`None` for the driver's libraries."""
    distribution: str | None


class GpuImage(TypedDict):
    architecture: str
    """Such as "80" or "90a"."""
    is_ptx: bool
    driver: tuple[int, int]
    """The oldest CUDA release whose driver can read it, as far as the image itself says."""


class File(TypedDict):
    size: int
    needs: list[str]
    """All the files beside it that it is linked against, dependencies first."""
    is_bundled: bool
    """If so, its name is unique to its content."""
    has_stubs: bool
    gpu_code: list[list[GpuImage]]
    """Each distinct set of code that one of its kernels has. A GPU needs one image of every set.

    A file with such code calls the CUDA runtime from its constructors.
    """


class Build(TypedDict):
    """The binaries for one CUDA major."""

    cuda: int
    """0 if it needs no toolkit."""
    folder: str
    share: str
    files: dict[str, File]
    libraries: dict[str, str]
    """Each name's key in `files`."""
    executables: dict[str, str]
    extensions: dict[str, str]
    """By the module's full name."""
    link_arguments: list[str]
    """With `${libdir}` for the absolute `folder`."""


class OtherWheel(TypedDict):
    """A wheel that supplies some of the libraries."""

    name: str
    import_name: str
    version: str
    """The one that the package was built against."""
    requirement: str
    limits: list[tuple[str, tuple[int, ...]]]
    """The requirement, as comparisons with the numbers of a version."""
    libraries: dict[str, str]
    """For each needed file, the name that the wheel's `load` takes."""
    cxx_runtime: str | None
    """The C++ runtime that the two have to share."""


class Manifest(TypedDict):
    format: int
    name: str
    version: str
    platform: str | None
    """`None` in the fallback wheel."""
    platforms: dict[str, PlatformRecord]
    libraries: list[str]
    """Of the whole release."""
    builds: list[Build]
    """The newest CUDA major first."""
    cpu_features: list[CpuFeature]
    cuda: dict[int, dict[str, CudaLibrary]]
    """What the stubs need, by major. Majors not built for are there to be recognised."""
    cuda_markers: dict[str, int]
    """The file names that only one major uses."""
    submodules: list[str]
    has_own_init: bool
    own_dunders: list[str]
    """The names like `__author__` that the recipe's `__init__.py` might define."""
    has_data: bool
    has_bindings: bool
    has_portable_bindings: bool
    """Whether this is a fallback wheel with bindings that suit any 64-bit machine."""
    extensions: list[str]
    """Of the whole release."""
    python: tuple[int, bool, bool] | None
    """What they are built for here: the minor version, free threading, and the stable ABI."""
    pythons: dict[str, list[tuple[int, bool, bool]]]
    """The same for every wheel of each platform."""
    wheels: list[OtherWheel]
    cxx_runtime: str | None
    """Names the C++ runtime, if it is shared with other wheels. Their loaders read this too."""
