"""The configuration of the shims."""

from typing import NamedTuple

from buildtool.toolchain.compiler import Compiler, Words

LINKS, COMPILE_LOG, OBJECTS = "links", "compiles.log", "objects"
WINE_ADDRESS = "BUILDTOOL_WINE_ADDRESS"


class Config(NamedTuple):
    """The compilers, flags and folders of one build. Its `repr` is written into the shims."""

    c: Compiler
    cxx: Compiler
    environment: dict[str, str | None]
    folder: str
    """The folder for the records of compiles and links. If this is "", nothing is recorded."""
    triple: str | None = None
    """The target's triple, set if the shim must answer queries such as `-dumpmachine` itself."""
    cflags: Words = ()
    """The recipe's flags. They follow the project's own flags, and so override them."""
    cxxflags: Words = ()
    library_dirs: Words = ()
    dependency_dirs: Words = ()
    """These are searched for libraries after the project's own folders."""
    own_dirs: Words | None = None
    """The folders that are allowed even under a system folder. `None` allows all of the machine."""
    starts_afresh: bool = False
    """Whether each build gets a clean tree, so that the shims have to keep its objects."""
