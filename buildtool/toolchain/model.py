"""The protocol that every toolchain meets, and the values that its methods take and return."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from buildtool.base import process
from buildtool.base.components import Component
from buildtool.base.dependency import Dependency
from buildtool.base.platforms import Platform
from buildtool.toolchain.compiler import Compiler, Words
from buildtool.toolchain.flags import Argument

Syntax = Literal["gnu", "msvc"]


@dataclass(frozen=True)
class Link:
    """One run of the linker, described by the arguments that gcc would be given for it."""

    arguments: Sequence[Argument]
    output: Path
    cwd: Path
    is_cxx: bool = False


@dataclass(frozen=True)
class BuildTools:
    """What a project's own build system needs besides a compiler."""

    syntax: Syntax
    programs: Mapping[str, Words]
    """The binary tools that the toolchain has, such as `ar`, by their usual names."""
    lacking: tuple[str, ...] = ()
    """The usual tools that the toolchain does not have, for which buildtool supplies stand-ins."""
    is_self_contained: bool = False
    """Whether it brings the target's headers and libraries, so this machine's must not be used."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Variables that give configure scripts the answers that they could not find by themselves."""
    static_library_file: str = "lib{}.a"


class Toolchain(Protocol):
    """A compiler and a linker for one platform.

    Callers ask it to do things, and never ask which toolchain it is.
    """

    @property
    def platform(self) -> Platform:
        """The platform that it builds for."""

    @property
    def description(self) -> str:
        """The compiler's name and version, for messages."""

    @property
    def identity(self) -> str:
        """A text that changes whenever the compiler or its settings do."""

    @property
    def environment(self) -> Mapping[str, str | None]:
        """The environment variables that its programs need. A value of `None` removes one."""

    @property
    def hosts_nvcc(self) -> bool:
        """Whether nvcc accepts it as the compiler of host code."""

    @property
    def compiles_cuda(self) -> bool:
        """Whether its C++ compiler is the clang that the pinned CUDA headers are for."""

    def compiler(self, *, is_cxx: bool) -> Compiler:
        """Returns the C or the C++ compiler."""

    def release_flags(self, *, is_cxx: bool, is_program: bool) -> list[str]:
        """Returns the flags of an optimized build, for sources that have no build system."""

    def debug_flags(self, *, is_optimized: bool) -> list[str]:
        """Returns the flags that add debug information.

        Unless `is_optimized` is true, they also turn optimization off and `assert` on.
        """

    def file_flags(self, source: Path, output: Path, *, is_cxx: bool) -> list[Argument]:
        """Returns the arguments that compile one file into one object."""

    def path_flags(self, labels: Mapping[Path, str]) -> list[str]:
        """Returns the flags, if it has any, that replace each folder by its label in `__FILE__`."""

    def recipe_flags(self, arguments: Iterable[Argument]) -> list[Argument]:
        """Translates the spellings that only a recipe or a platform file may use.

        zig's names for CPUs are an example.
        """

    def archive(self, objects: Sequence[Path], output: Path) -> None:
        """Makes a static library."""

    def prepare(self, *, is_cxx: bool) -> None:
        """Does the slow work that a first link would need, such as building the runtime.

        Doing it ahead of the link lets its progress be shown.
        """

    def link(self, link: Link) -> process.Finished:
        """Runs the linker, and returns the outcome whether or not the link succeeded.

        It raises for a flag that it cannot honour.
        """

    def native_objects(self, arguments: Sequence[Argument], work: Path) -> list[Argument]:
        """Returns a link's arguments with their LTO bitcode compiled into objects in `work`.

        If the linker reads bitcode itself, the arguments are returned unchanged.
        """

    def exportable_cxx_library(self) -> Path | None:
        """Returns a static C++ runtime from which a shared library can be linked.

        Returns `None` if the toolchain's own runtime is a shared library already.
        """

    def with_cxx_library(self, library: Callable[[], Dependency]) -> "Toolchain":
        """Returns this toolchain with `library()` in place of the C++ library that it bundles.

        An installed compiler keeps its own library, and does not call `library`.
        """

    def components(self, *, is_cxx: bool) -> tuple[Component, ...]:
        """Returns the third-party code that `link` adds, for the wheel's notices and SBOM."""

    def library_candidates(self, name: str) -> Iterable[Path]:
        """Returns the possible paths of a shared library that the compiler links by itself."""

    def build_tools(self) -> BuildTools:
        """Returns the tools and settings that a project's own build system needs."""
