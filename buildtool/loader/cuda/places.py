"""Lists the places where NVIDIA's libraries get installed, best first."""

from __future__ import annotations

import os
import sys

from .. import process
from ..host import numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..manifest import CudaLibrary

SYSTEM = "the system"
WSL = "WSL"

_WSL_DRIVER = "/usr/lib/wsl/lib"
_TOOLKIT_FOLDERS = (
    ("bin", r"bin\x64", r"bin\arm64", r"Library\bin", r"Library\bin\x64", r"extras\CUPTI\lib64")
    if sys.platform == "win32"
    else ("lib64", "lib", "extras/CUPTI/lib64")
)


class Place:
    """A group of folders whose libraries belong together."""

    def __init__(self, title: str, folders: list[str]) -> None:
        self.title = title
        self.folders = list(filter(_exists, dict.fromkeys(folders)))

    def files(self, library: CudaLibrary) -> list[str]:
        """Returns the files here that have one of the library's names."""
        paths = (f"{each}{os.sep}{name}" for each in self.folders for name in library["load_names"])
        return list(filter(_exists, paths))


def override(variable: str) -> Place | None:
    """Returns the place that `NAME_CUDA_DIR` names, or `None` if the variable names none."""
    roots = process.variable_folders(variable)
    return _toolkits(variable, roots) if roots else None


def wheels(libraries: list[CudaLibrary]) -> Place:
    """Returns the folders of NVIDIA's wheels on all of `sys.path`, as one place.

    They are one place because a set can be split between an environment and the user's site.
    """
    entries = (entry or "." for entry in sys.path if isinstance(entry, str))
    roots = [os.path.abspath(entry) for entry in entries if _exists(f"{entry}/nvidia")]
    parts = [each["wheel_dir"].split("/") for each in libraries if each["wheel_dir"]]
    return Place("NVIDIA's wheels", [os.path.join(root, *each) for root in roots for each in parts])


def for_toolkit(libraries: list[CudaLibrary], loaded: list[str]) -> Iterator[Place]:
    """Yields the places to search for toolkit libraries. `loaded` lists those already loaded."""
    if loaded:
        yield Place("beside what was already loaded", list(map(os.path.dirname, loaded)))
    yield wheels(libraries)
    prefixes = [sys.prefix, sys.base_prefix, *process.variable_folders("CONDA_PREFIX")]
    conda = [each for each in prefixes if _exists(f"{each}/conda-meta")]
    yield from [_toolkits("conda", [each]) for each in dict.fromkeys(conda)] or [Place("conda", [])]
    for variable in ("CUDA_HOME", "CUDA_PATH"):
        yield _toolkits(variable, process.variable_folders(variable))
    yield from _searched_by_system(libraries)
    for root in _default_toolkits():
        yield _toolkits("the toolkit's default folder", [root])


def for_driver(libraries: list[CudaLibrary]) -> Iterator[Place]:
    """Yields the places to search for the driver's libraries.

    Toolkits and environments are left out, because their copies are only for linking.
    """
    yield from _searched_by_system(libraries)
    if sys.platform == "win32":
        yield Place("NVSMI", [os.path.join(_program_files(), "NVIDIA Corporation", "NVSMI")])
    else:
        yield Place(WSL, [_WSL_DRIVER])


def _toolkits(title: str, roots: list[str]) -> Place:
    folders = []
    for root in filter(_exists, roots):
        folders += [root, *(f"{root}{os.sep}{each}" for each in _TOOLKIT_FOLDERS)]
    return Place(title, folders)


def _searched_by_system(libraries: list[CudaLibrary]) -> list[Place]:
    """Returns a place for each folder, so that a stray file in one can't join another's set."""
    names = [name for library in libraries for name in library["load_names"]]
    system = [Place(SYSTEM, [folder]) for folder in process.system_folders(*names)]
    variable = "PATH" if sys.platform == "win32" else "LD_LIBRARY_PATH"
    listed = [Place(variable, [folder]) for folder in process.variable_folders(variable)]
    return system + listed if sys.platform == "win32" else listed + system


def _default_toolkits() -> list[str]:
    if sys.platform == "win32":
        return _newest_first(
            os.path.join(_program_files(), "NVIDIA GPU Computing Toolkit", "CUDA"), "v"
        )
    versioned = _newest_first("/usr/local", "cuda-")
    default = os.path.realpath("/usr/local/cuda")
    return list(dict.fromkeys([default, *versioned, "/opt/cuda"]))


def _newest_first(parent: str, prefix: str) -> list[str]:
    try:
        names = [name for name in os.listdir(parent) if name.startswith(prefix)]
    except OSError:
        return []
    names.sort(key=lambda name: numbers(name[len(prefix) :]), reverse=True)
    return [os.path.join(parent, name) for name in names]


def _exists(path: str) -> bool:
    """Tests a path with `os.access`, the quickest way when it is absent, as most are here."""
    return os.access(path, os.F_OK)


def _program_files() -> str:
    return os.environ.get("PROGRAMFILES", "C:\\Program Files")
