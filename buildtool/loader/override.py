"""Resolves `NAME_LIBRARY`, which puts a user's own build in place of the wheel's."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from .errors import LibraryLoadError

if TYPE_CHECKING:
    from . import Package


def find(package: Package, name: str) -> str | None:
    """Returns the user's file for a library, or `None` if the variable covers only other ones."""
    value = os.environ[package.override_variable]
    # cmd.exe keeps the quotes of `set NAME="..."`.
    path = os.path.abspath(os.path.expanduser(value.strip().strip('"')))
    names = package.manifest["libraries"]
    if not os.path.exists(path):
        raise _unusable(package, f"{path} does not exist.")
    if os.path.isdir(path):
        files = {each: os.path.join(path, _file_name(package, each)) for each in names}
        found = {each: file for each, file in files.items() if os.path.exists(file)}
    elif len(names) == 1:
        return path
    else:
        base = os.path.basename(path).lower()
        found = {each: path for each in names if base.startswith(_file_name(package, each).lower())}
    if not found:
        wanted = ", ".join(_file_name(package, each) for each in names)
        raise _unusable(package, f"{path} neither is nor holds one of: {wanted}.")
    return found.get(name)


def _file_name(package: Package, name: str) -> str:
    system = {"win32": "win", "darwin": "macos"}.get(sys.platform, "linux")
    records = package.manifest["platforms"].values()
    pattern = next(each["library_file"] for each in records if each["system"] == system)
    return pattern.replace("{name}", name)


def _unusable(package: Package, why: str) -> LibraryLoadError:
    return LibraryLoadError(
        f"{package.title} cannot use {package.override_variable}.",
        why=why,
        hint="point it at a shared library, or at a folder of them, or unset it.",
    )
