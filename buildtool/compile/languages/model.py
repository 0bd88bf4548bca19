"""What compiles one binary's files of one language."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from buildtool.base.components import Component
from buildtool.toolchain.compiler import Compiler
from buildtool.toolchain.flags import Argument


@dataclass(frozen=True)
class Translator:
    compiler: Compiler
    flags: tuple[Argument, ...]
    """All but those that name the source and the object."""
    is_cxx: bool
    environment: Mapping[str, str | None]
    components: tuple[Component, ...] = ()
    """The third-party code that it puts into an object."""
    compiles_once: bool = True
    """False if it makes several passes over a source, so that `-E` does not show all it reads."""
    takes_plain_files: bool = False
    """Whether it is given `SOURCE -o OBJECT`, and not the toolchain's flags for one file."""
    prelink: tuple[str, ...] = ()
    """The flags with which it makes, from all of its objects, one more that the link needs."""
    archives: tuple[Path, ...] = ()
    """The static libraries that its objects need."""

    @functools.cached_property
    def with_flags(self) -> Compiler:
        """A compiler that has the flags built in, so that they are translated only once."""
        program, words = self.compiler._replace(final=()).command(self.flags)
        return Compiler(program, tuple(words), self.compiler.final)
