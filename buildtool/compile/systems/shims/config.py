"""What the shims are told. Its `repr` is written into each of them."""

from typing import NamedTuple

from buildtool.toolchain.compiler import Compiler, Words

LINKS, COMPILE_LOG, OBJECTS = "links", "compiles.log", "objects"
WINE_ADDRESS = "BUILDTOOL_WINE_ADDRESS"


class Config(NamedTuple):
    c: Compiler
    cxx: Compiler
    environment: dict[str, str | None]
    folder: str
    """Holds the records of compiles and links. If it is empty, nothing is recorded."""
    triple: str | None = None
    """The target, for a compiler that would answer questions with this machine's files."""
    cflags: Words = ()
    """From the recipe. They follow the project's own flags, and so win."""
    cxxflags: Words = ()
    library_dirs: Words = ()
    dependency_dirs: Words = ()
    """These are searched for libraries after the project's own folders."""
    own_dirs: Words | None = None
    """Folders that belong to the build wherever they are. `None` allows this machine's too."""
    starts_afresh: bool = False
    """Whether each build gets a clean tree, so that the shims have to keep its objects."""
