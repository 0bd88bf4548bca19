"""The kinds of binary that a recipe can build, and what differs between them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from buildtool.base.platforms import Platform
from buildtool.binary.model import FileKind
from buildtool.recipe.model import Binary, Extension, Library, Settings

INIT_PREFIX = "PyInit_"


@dataclass(frozen=True)
class BinaryKind:
    noun: str
    """What messages call it."""
    file_kind: FileKind
    """What its file's header says that it is."""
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
    # Python must not find the file by itself, or it would bypass the loader.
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
    return _KINDS[type(binary)]


def exports_of(binary: Binary) -> tuple[str, ...]:
    if isinstance(binary, Extension):
        return tuple(dict.fromkeys((INIT_PREFIX + binary.last_name, *binary.exports)))
    return binary.exports if isinstance(binary, Library) else ()
