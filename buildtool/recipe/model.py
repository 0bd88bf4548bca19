"""The recipe format. These classes drive parsing and the JSON schema.

Paths are relative to the recipe's folder, and may be globs or start with `{inputs.NAME}`.
"""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, Literal

from buildtool.base.wheel_tag import WheelTag
from buildtool.recipe.enzyme import Enzyme
from buildtool.recipe.stub import Stub

FORMAT = 1
INPUT_REFERENCE = re.compile(r"\{inputs\.([^{}]*)\}")
INPUT_SOURCES = ("pypi", "url", "git", "path", "conda", "recipe")

BuildSystem = Literal["sources", "cmake", "meson", "bazel", "script", "prebuilt"]


@dataclass(frozen=True)
class Build:
    system: BuildSystem = "sources"
    """What turns the sources into libraries."""
    platforms: tuple[str, ...] = ("all",)
    """The platforms that get a wheel: names or globs."""
    cuda: tuple[int, ...] = ()
    """CUDA toolkit majors. The wheel holds a build for each."""
    cuda_architectures: tuple[str, ...] = ()
    """GPU architectures for `.cu` files, as CMake writes them: "80", "90-real", "90-virtual"."""
    cuda_compiler: Literal["nvcc", "clang"] | None = None
    """What compiles `.cu` files. The default is nvcc wherever it can build for the platform."""
    fallback: bool = True
    """Whether to write the `py3-none-any` wheel that explains unsupported platforms."""
    source: str = "."
    """The folder that cmake, meson, bazel or the script builds."""
    patches: tuple[str, ...] = ()
    """Unified diffs, applied in order to a copy of `source`."""
    options: Mapping[str, str | bool | int] = field(default_factory=dict)
    """CMake or Meson `-D` options, Bazel flags, or the script's environment variables."""
    script: str | None = None
    """Shell commands that install into `$PREFIX`. The default runs configure and make."""
    targets: tuple[str, ...] = ()
    """What cmake, meson or bazel builds, if not everything."""
    tools: tuple[str, ...] = ()
    """Programs from conda-forge for the build machine, such as "nasm" or "bison >=3.8"."""
    openmp: bool | None = None
    """`true` compiles with OpenMP. By default, a project that looks for OpenMP finds it."""
    cpu_features: tuple[str, ...] = ()
    """CPU features that the code needs, such as "avx2". The loader checks them first."""
    pythons: tuple[str, ...] = ()
    """The CPythons that extensions are built for, such as "3.12" or "3.14t". Default: all."""
    requires: tuple[str, ...] | None = None
    """pybind11, nanobind, Cython and NumPy. Default: `build-system.requires` of pyproject.toml."""
    size_budget_mib: int | None = None
    """The audit fails if the unpacked binaries are larger."""


@dataclass(frozen=True)
class Input:
    pypi: str | None = None
    """`name==version` on the package index."""
    kind: Literal["sdist", "wheel"] = "sdist"
    """Which file of that release."""
    wheel_platform: str | None = None
    """Take this platform's wheel for every target, as for headers. Default: the target's."""
    url: str | None = None
    """An archive or a single file. Needs `sha256`."""
    sha256: str | None = None
    """The hash of what `url` serves."""
    git: str | None = None
    """A repository. Needs `rev`."""
    rev: str | None = None
    """A commit, tag or branch. The lock file pins it to a commit."""
    path: str | None = None
    """A local folder or archive."""
    conda: str | None = None
    """A package from conda-forge, such as "libpng >=1.6"."""
    recipe: str | None = None
    """Another recipe, or its folder. It is built first."""
    only: tuple[str, ...] = ()
    """Globs: unpack only these members of the archive."""
    license_files: tuple[str, ...] = ()
    """Globs in the input for the notices to ship. Default: its top-level licence files."""


@dataclass(frozen=True)
class Binary:
    name: str
    """The file's name without prefix or suffix: `hello` for `libhello.so`."""
    sources: tuple[str, ...] = ()
    """C, C++, assembly, NASM, CUDA and resource files. Other systems link them in as well."""
    file: str | None = None
    """For the other systems: a glob in what they install."""
    include_dirs: tuple[str, ...] = ()
    """Folders searched for headers."""
    cflags: tuple[str, ...] = ()
    """Flags for every source file."""
    cxxflags: tuple[str, ...] = ()
    """Further flags for C++ files."""
    cudaflags: tuple[str, ...] = ()
    """Further flags for `.cu` files, in nvcc's syntax."""
    nasmflags: tuple[str, ...] = ()
    """Flags for `.asm` files, in NASM's syntax."""
    ldflags: tuple[str, ...] = ()
    """Flags for the link."""
    links: tuple[str, ...] = ()
    """Libraries of this recipe to link against, which must be listed earlier."""
    uses: tuple[str, ...] = ()
    """Inputs whose headers and libraries it is built against."""
    stubs: tuple[str, ...] = ()
    """Lazy-loading stubs: catalogue names, or `[stubs.NAME]` tables."""
    enzyme: tuple[str, ...] = ()
    """The `[enzyme.NAME]` steps whose objects are linked in."""


@dataclass(frozen=True)
class Library(Binary):
    exports: tuple[str, ...] = ()
    """Globs for the symbols to export. Everything else is hidden."""


@dataclass(frozen=True)
class Extension(Library):
    module: str | None = None
    """The full name that imports it. The default is its `name` in the loader's package."""
    limited_api: str | None = None
    """The oldest CPython, such as "3.9", of a module that uses only the stable ABI."""
    cythonflags: tuple[str, ...] = ()
    """Cython's flags for `.pyx` files."""

    @property
    def last_name(self) -> str:
        return (self.module or self.name).rpartition(".")[2]


@dataclass(frozen=True)
class Package:
    python: str | None = None
    """A folder of Python code that is placed beside the loader."""
    modules: tuple[str, ...] = ()
    """Packages and `.py` files that are installed as they are, at the top level."""
    bindings: tuple[str, ...] = ()
    """C headers. `load()` gets their prototypes, and the module `api` their types and constants."""
    headers: tuple[str, ...] = ()
    """Headers, or folders of them, for `include_dir()`. Default: those that the build installs."""
    data: tuple[str, ...] = ()
    """Globs for files that the project installs, which `data_dir()` then finds."""
    cxx_interface: bool = False
    """Whether other wheels may call its libraries in C++, and so have to share its runtime."""


@dataclass(frozen=True)
class Audit:
    search_dirs: tuple[str, ...] = ()
    """Folders in which to find the libraries to bundle."""
    bundle: tuple[str, ...] = ()
    """Globs for NVIDIA's or Microsoft's libraries that you have the right to bundle."""
    external: tuple[str, ...] = ()
    """Globs for needed libraries, or symbols, that the user's machine or process provides."""


@dataclass(frozen=True)
class Test:
    __test__ = False  # pytest collects classes by this prefix

    script: str | None = None
    """Run by the target's Python against the installed wheel."""
    requires: tuple[str, ...] = ()
    """Packages that the script needs, with markers where platforms differ."""
    program: str | None = None
    """A C file that is linked against the wheel and run, for targets that have no Python here."""
    timeout: int = 900
    """Seconds."""
    project: bool | None = None
    """Whether `build --test` also runs the project's ctest, meson test or make check."""


@dataclass(frozen=True)
class Settings:
    """The tables that `[platform."GLOB"]` can override."""

    build: Build = Build()
    inputs: Mapping[str, Input] = field(default_factory=dict)
    stubs: Mapping[str, Stub] = field(default_factory=dict)
    enzyme: Mapping[str, Enzyme] = field(default_factory=dict)
    library: tuple[Library, ...] = ()
    executable: tuple[Binary, ...] = ()
    extension: tuple[Extension, ...] = ()
    package: Package = Package()
    audit: Audit = Audit()
    test: Test = Test()
    unsupported: Mapping[str, str] = field(default_factory=dict)
    """Platform globs, each with the reason that maintainers and end users are shown."""

    @property
    def binaries(self) -> tuple[Binary, ...]:
        return (*self.library, *self.executable, *self.extension)


@dataclass(frozen=True)
class Recipe:
    file: Path
    name: str
    version: str
    project: Mapping[str, Any]
    """The checked PEP 621 table, with a static version."""
    common: Settings
    """Before any platform's overrides."""
    by_platform: Mapping[str, Settings]
    """For each platform that gets a wheel, whatever `--platform` says."""
    unsupported: Mapping[str, str]
    """The reason, for each other known platform."""
    dirty: bool = False
    """Whether the version came from a git tree with uncommitted changes."""

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def file_stem(self) -> str:
        """How the names of its wheels and its sdist begin."""
        return import_name(self.name)

    @functools.cached_property
    def import_name(self) -> str:
        """The loader's package, which makes way if the project's own code has that name."""
        every = self.by_platform.values()
        own = [PurePath(text).stem for each in every for text in each.package.modules]
        own += (str(e.module) for each in every for e in each.extension if e.module)
        return self.file_stem + "_loader" * (self.file_stem in map(str.lower, own))

    def module_of(self, extension: Extension) -> str:
        return extension.module or f"{self.import_name}.{extension.name}"

    def requirement_on(self, project_name: str) -> str | None:
        """The entry of `project.dependencies` that names another wheel, if there is one."""
        listed = self.project.get("dependencies")
        for text in listed if isinstance(listed, list) else ():
            found = re.match(r"\s*([\w.-]+)", str(text))
            if found and import_name(found[1]) == import_name(project_name):
                return str(text)
        return None

    def wheel_name(self, tag: WheelTag) -> str:
        return f"{self.file_stem}-{self.version}-{tag}.whl"


def import_name(project_name: str) -> str:
    return re.sub(r"[-_.]+", "_", project_name).lower()
