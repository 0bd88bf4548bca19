"""What is the same for every compiler that is installed on this machine."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from buildtool.base import cache
from buildtool.base.components import Component
from buildtool.base.dependency import Dependency
from buildtool.base.platforms import Platform
from buildtool.toolchain.compiler import Words
from buildtool.toolchain.flags import Argument


@dataclass(frozen=True)
class Installed:
    """The part of a `Toolchain` that gcc, clang and MSVC share when they are installed here.

    Such a compiler brings its own runtime, and takes a recipe's flags as they are.
    """

    platform: Platform
    description: str
    cc: Words
    cxx: Words
    ar: Words
    ldflags: Words
    environment: Mapping[str, str | None]
    launcher: Words
    settings: str
    """A digest of the environment, any part of which a compiler or its wrapper may read."""

    @property
    def identity(self) -> str:
        programs = filter(os.path.isfile, (self.cc[0], self.cxx[0]))
        times = [os.stat(program).st_mtime_ns for program in programs]
        commands = (self.cc, self.cxx, self.ar, self.ldflags)
        return f"{self.description} {cache.digest(self.platform, commands, self.settings, times)}"

    def recipe_flags(self, arguments: Iterable[Argument]) -> list[Argument]:
        return list(arguments)

    def prepare(self, *, is_cxx: bool) -> None:
        pass

    def native_objects(self, arguments: Sequence[Argument], work: Path) -> list[Argument]:
        return list(arguments)

    def exportable_cxx_library(self) -> Path | None:
        return None

    def with_cxx_library(self, library: Callable[[], Dependency]) -> Self:
        return self

    def components(self, *, is_cxx: bool) -> tuple[Component, ...]:
        return ()

    def library_candidates(self, name: str) -> Iterable[Path]:
        return [Path(self.cc[0]).parent / name]
