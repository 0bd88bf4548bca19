"""The shape of `PACKAGE._manifest.MANIFEST`. Only buildtool and type checkers import this."""

from __future__ import annotations

from typing import TypedDict

FORMAT = 1


class PlatformRecord(TypedDict):
    """A platform that the recipe builds for, or marks as unsupported."""

    system: str
    arch: str
    libc: str
    minimum: str
    tag: str
    library_file: str
    why_not: str | None
    """The recipe's reason for having no wheel, or `None` if the release has one."""


class CpuFeature(TypedDict, total=False):
    """A CPU feature, with the way to query it on each system."""

    title: str
    cpuid: tuple[int, str, int]
    """The leaf, the register and the bit."""
    xcr0: int
    """The register state that the system must have enabled."""
    cpuinfo: str
    auxv: tuple[int, int]
    """The entry of the auxiliary vector, and the bit."""
    sysctl: str
    windows: int
    """The argument for `IsProcessorFeaturePresent`."""


class CudaLibrary(TypedDict):
    """One of NVIDIA's libraries, for one platform and CUDA major."""

    title: str
    load_names: list[str]
    needs: list[str]
    """The libraries that have to be opened first, in order."""
    wheel_dir: str | None
    """Its folder in NVIDIA's wheel, or `None` for the driver's libraries."""
    distribution: str | None


class GpuImage(TypedDict):
    """The machine code or PTX for one GPU architecture."""

    architecture: str
    """Such as "80" or "90a"."""
    is_ptx: bool
    driver: tuple[int, int]
    """The oldest CUDA release whose driver can read it, as far as the image itself says."""


class File(TypedDict):
    """One binary in the wheel."""

    size: int
    needs: list[str]
    """The wheel's files that it is linked against, directly or not, in load order."""
    is_bundled: bool
    """Whether the audit bundled it, in which case its name is unique to its content."""
    has_stubs: bool
    gpu_code: list[list[GpuImage]]
    """Each distinct set of code that one of its kernels has. A GPU needs one image of every set.

    A file with such code calls the CUDA runtime from its constructors.
    """


class Build(TypedDict):
    """The binaries for one CUDA major."""

    cuda: int
    """The CUDA major, or 0 if the build needs no toolkit."""
    folder: str
    share: str
    files: dict[str, File]
    libraries: dict[str, str]
    """The key in `files` of each library, by the library's name."""
    executables: dict[str, str]
    extensions: dict[str, str]
    """The key in `files` of each extension module, by the module's full name."""
    link_arguments: list[str]
    """The flags that link a C program. `${libdir}` stands for the absolute path of `folder`."""


class OtherWheel(TypedDict):
    """A wheel that supplies some of the libraries."""

    name: str
    import_name: str
    version: str
    """The version that the package was built against."""
    requirement: str
    limits: list[tuple[str, tuple[int, ...]]]
    """The requirement, as comparisons with the numbers of a version."""
    libraries: dict[str, str]
    """For each needed file, the name that the wheel's `load` takes."""
    cxx_runtime: str | None
    """The C++ runtime that the two wheels have to share, if any."""


class Manifest(TypedDict):
    """Everything that the loader knows about its wheel and the release."""

    format: int
    name: str
    version: str
    platform: str | None
    """`None` in the fallback wheel."""
    platforms: dict[str, PlatformRecord]
    libraries: list[str]
    """The libraries of the whole release, on any platform."""
    builds: list[Build]
    """The builds, with the newest CUDA major first. The fallback wheel has none."""
    cpu_features: list[CpuFeature]
    cuda: dict[int, dict[str, CudaLibrary]]
    """The libraries that the stubs need, by major. Other majors are listed to recognise them."""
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
    """The extension modules of the whole release, on any platform."""
    python: tuple[int, bool, bool] | None
    """The ABI of this wheel's modules: Python's minor version, free threading, and stable ABI."""
    pythons: dict[str, list[tuple[int, bool, bool]]]
    """The ABI of every wheel in the release, by platform."""
    wheels: list[OtherWheel]
    cxx_runtime: str | None
    """The C++ runtime's name, if it is shared with other wheels. Their loaders read this too."""
