"""Tells PyInstaller which files a frozen application needs. It finds the Python code by itself.

The wheel's `pyinstaller40` entry point names `hook_folders`, and the hook calls `data_files`.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata

from . import Package


def hook_folders() -> list[str]:
    """Returns the folder in which PyInstaller finds the package's hook."""
    return [os.path.dirname(os.path.abspath(__file__))]


def hidden_imports(package: Package) -> list[str]:
    """Returns the modules that the loader imports by name: the bindings and other wheels."""
    own = [f"{package.module}._bindings"] * package.manifest["has_bindings"]
    return [*own, *(wheel["import_name"] for wheel in package.manifest["wheels"])]


def data_files(package: Package) -> list[tuple[str, str]]:
    """Returns each file to freeze, with the folder that it gets in the application."""
    return list(dict.fromkeys([*_own_files(package), *_nvidia_files(package)]))


def _own_files(package: Package) -> Iterator[tuple[str, str]]:
    site = os.path.dirname(package.folder)
    for folder, _, names in os.walk(package.folder):
        for name in names:
            if not name.endswith((".py", ".pyc")):
                yield os.path.join(folder, name), os.path.relpath(folder, site)
    for build in package.manifest["builds"]:
        for file in build["extensions"].values():
            path = os.path.normpath(os.path.join(package.folder, build["folder"], file))
            yield path, os.path.relpath(os.path.dirname(path), site)


def _nvidia_files(package: Package) -> Iterator[tuple[str, str]]:
    """Yields the libraries that the stubs need from those of NVIDIA's wheels that are installed."""
    for build in package.manifest["builds"]:
        for library in package.manifest["cuda"].get(build["cuda"], {}).values():
            if library["distribution"] and (folder := library["wheel_dir"]):
                with suppress(metadata.PackageNotFoundError):
                    for file in metadata.files(library["distribution"]) or ():
                        is_shared = ".so" in file.suffixes or file.suffix == ".dll"
                        if is_shared and file.parent.as_posix() == folder:
                            yield str(file.locate()), folder
