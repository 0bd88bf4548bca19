"""The kinds of binary that a recipe can build, and what differs between them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from buildtool.base.platforms import Platform
from buildtool.binary.model import FileKind
from buildtool.recipe.model import Binary, Extension, Library, Settings

INIT_PREFIX = "PyInit_"


@dataclass(frozen=True)
class BinaryKind:
    """Describes what differs between a library, a program and an extension module."""

    noun: str
    """What messages call a binary of this kind."""
    file_kind: FileKind
    """The type that the file's header must declare."""
    file_name: Callable[[Platform, str], str]
    listed_in: Callable[[Settings], tuple[Binary, ...]]
    is_shared: bool
    """Whether it is loaded into a process, and so has exports."""
    is_library: bool
    """Whether `load()` opens it, and other binaries may link to it."""
    is_runnable: bool
    """Whether it gets a console script, and the permission to execute."""


LIBRARY = BinaryKind(
    "shared library",
    "library",
    Platform.library_name,
    lambda settings: settings.library,
    is_shared=True,
    is_library=True,
    is_runnable=False,
)
EXECUTABLE = BinaryKind(
    "program",
    "executable",
    Platform.executable_name,
    lambda settings: settings.executable,
    is_shared=False,
    is_library=False,
    is_runnable=True,
)
EXTENSION = BinaryKind(
    "extension module",
    "library",
    # `.native` hides the file from Python's importer, which would otherwise bypass the loader.
    lambda platform, name: f"{name}.native.{'pyd' if platform.system == 'win' else 'so'}",
    lambda settings: settings.extension,
    is_shared=True,
    is_library=False,
    is_runnable=False,
)
_KINDS: Mapping[type[Binary], BinaryKind] = {
    Library: LIBRARY,
    Binary: EXECUTABLE,
    Extension: EXTENSION,
}


def kind_of(binary: Binary) -> BinaryKind:
    """Returns whether the binary is a `LIBRARY`, an `EXECUTABLE` or an `EXTENSION`."""
    return _KINDS[type(binary)]


def exports_of(binary: Binary) -> tuple[str, ...]:
    """Returns the globs for the symbols to export, including an extension's `PyInit_` function."""
    if isinstance(binary, Extension):
        return tuple(dict.fromkeys((INIT_PREFIX + binary.last_name, *binary.exports)))
    return binary.exports if isinstance(binary, Library) else ()
