"""Finds the files that flags name, and those that `-lNAME` stands for."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from buildtool.base import reads
from buildtool.base.platforms import BinaryFormat
from buildtool.toolchain.flags import HEADER_DIR_OPTIONS, Argument, input_file, may_name_file

_SHARED: Mapping[BinaryFormat, tuple[str, ...]] = {
    "elf": ("lib{}.so", "lib{}.a"),
    "macho": ("lib{}.tbd", "lib{}.dylib", "lib{}.so", "lib{}.a"),
    # A Makefile that knows only Linux calls its DLLs lib*.so.
    "pe": ("lib{}.dll.a", "{}.dll.a", "lib{}.a", "{}.lib", "lib{}.dll", "{}.dll", "lib{}.so"),
}
_STATIC = ("lib{}.a", "{}.lib")
_CXX_LIBRARIES = ("stdc++", "c++", "c++abi", "supc++")
_FOLDER_OPTIONS = (*HEADER_DIR_OPTIONS, "-L", "-F")


def anchored(argument: Argument, folder: Path) -> Argument:
    """Returns the argument with its relative path made absolute, starting from `folder`.

    This applies to a folder to search, and to a file that exists. Any other argument is returned
    unchanged.
    """
    path = os.path.join(folder, argument.value).replace(os.sep, "/")
    if argument.option in _FOLDER_OPTIONS and argument.value:
        return argument.with_value(Path(path).as_posix())
    if not (argument.value and may_name_file(argument)):
        return argument
    reads.note("present" if os.path.exists(path) else "absent", path)
    return argument.with_value(path) if os.path.isfile(path) else argument


def names_cxx_library(argument: Argument) -> bool:
    """Returns whether the argument asks for a C++ standard library, as `-lstdc++` does."""
    return argument.option == "-l" and argument.value in _CXX_LIBRARIES


def search_dirs(arguments: Iterable[Argument], cwd: Path) -> list[Path]:
    """Returns the folders that the `-L` options name, with relative ones starting from `cwd`."""
    return [cwd / each.value for each in arguments if each.option == "-L"]


def with_libraries_found(
    arguments: Sequence[Argument], cwd: Path, binary_format: BinaryFormat
) -> list[Argument]:
    """Returns the arguments with each `-l` replaced by its file, if an `-L` folder has one.

    After `-static` or `-Bstatic`, only static libraries count. Each path tried is noted as a read.
    """
    folders, forms = search_dirs(arguments, cwd), _SHARED[binary_format]
    resolved = []
    for argument in arguments:
        found = None
        if argument.option in ("-Wl,Bstatic", "-static"):
            forms = _STATIC
        elif argument.option == "-Wl,Bdynamic":
            forms = _SHARED[binary_format]
        elif argument.option == "-l":
            name = argument.value
            names = [name[1:]] if name.startswith(":") else [f.replace("{}", name) for f in forms]
            found = _first_file(folder / each for folder in folders for each in names)
        resolved.append(input_file(found) if found else argument)
    return resolved


def _first_file(places: Iterable[Path]) -> Path | None:
    for place in places:
        reads.file(place)
        if place.is_file():
            return place
    return None
