"""The type that describes how a language is compiled."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from buildtool.base.components import Component
from buildtool.toolchain.compiler import Compiler
from buildtool.toolchain.flags import Argument


@dataclass(frozen=True)
class Translator:
    """The compiler, flags and environment for one binary's files of one language."""

    compiler: Compiler
    flags: tuple[Argument, ...]
    """Every flag except those that name the source and the object."""
    is_cxx: bool
    environment: Mapping[str, str | None]
    components: tuple[Component, ...] = ()
    """The third-party code that the compiler puts into an object."""
    compiles_once: bool = True
    """False if `-E` cannot show all that the compiler reads, as when it makes several passes."""
    takes_plain_files: bool = False
    """Whether the compiler is given `SOURCE -o OBJECT` instead of the toolchain's `file_flags`."""
    prelink: tuple[str, ...] = ()
    """The flags that make the compiler turn all of its objects into an extra one for the link."""
    archives: tuple[Path, ...] = ()
    """The static libraries that the objects need."""

    @functools.cached_property
    def with_flags(self) -> Compiler:
        """A compiler that has the flags built in, so that they are translated only once."""
        program, words = self.compiler._replace(final=()).command(self.flags)
        return Compiler(program, tuple(words), self.compiler.final)
