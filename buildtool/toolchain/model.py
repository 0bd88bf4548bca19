"""What every toolchain does. Callers ask it to do things, and not which one it is."""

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
    """One run of the linker, as gcc would be asked for it."""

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
    """The usual tools that it does not have, for which buildtool supplies stand-ins."""
    is_self_contained: bool = False
    """Whether it brings the target's headers and libraries, so that this machine's are foreign."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Answers for configure scripts that could not find them by themselves."""
    static_library_file: str = "lib{}.a"


class Toolchain(Protocol):
    @property
    def platform(self) -> Platform: ...

    @property
    def description(self) -> str:
        """The compiler's name and version, for messages."""

    @property
    def identity(self) -> str:
        """A text that changes whenever the compiler or its settings do."""

    @property
    def environment(self) -> Mapping[str, str | None]:
        """The variables that its programs need. `None` removes one."""

    @property
    def hosts_nvcc(self) -> bool:
        """Whether nvcc accepts it as the compiler of host code."""

    @property
    def compiles_cuda(self) -> bool:
        """Whether its C++ compiler is the clang that the pinned CUDA headers are for."""

    def compiler(self, *, is_cxx: bool) -> Compiler: ...

    def release_flags(self, *, is_cxx: bool, is_program: bool) -> list[str]:
        """The flags of an optimized build, for sources that have no build system to choose any."""

    def debug_flags(self, *, is_optimized: bool) -> list[str]:
        """The flags that add debug information, and may turn optimization off and `assert` on."""

    def file_flags(self, source: Path, output: Path, *, is_cxx: bool) -> list[Argument]:
        """The flags that compile one file into one object."""

    def path_flags(self, labels: Mapping[Path, str]) -> list[str]:
        """The flags that put these labels in place of folders in `__FILE__`."""

    def recipe_flags(self, arguments: Iterable[Argument]) -> list[Argument]:
        """Translates the spellings that only a recipe or a platform file may use."""

    def archive(self, objects: Sequence[Path], output: Path) -> None:
        """Makes a static library."""

    def prepare(self, *, is_cxx: bool) -> None:
        """Does now, with progress shown, any slow work that a first link would need."""

    def link(self, link: Link) -> process.Finished:
        """Returns the outcome, successful or not. Raises for a flag that it cannot honour."""

    def native_objects(self, arguments: Sequence[Argument], work: Path) -> list[Argument]:
        """The same link with its bitcode compiled into `work`, unless the linker reads bitcode."""

    def exportable_cxx_library(self) -> Path | None:
        """The static C++ runtime in a form that can be shared, or `None` if it is shared anyway."""

    def with_cxx_library(self, library: Callable[[], Dependency]) -> "Toolchain":
        """The same toolchain with that C++ library, if it would otherwise bring its own."""

    def components(self, *, is_cxx: bool) -> tuple[Component, ...]:
        """The third-party code that `link` adds."""

    def library_candidates(self, name: str) -> Iterable[Path]:
        """Where a shared library may be that the compiler links without being asked."""

    def build_tools(self) -> BuildTools: ...
