"""Retraces the system's search for a library's dependencies."""

from __future__ import annotations

import os
import sys

from .. import process
from .headers.model import Headers


def is_provided(name: str, system: str) -> bool:
    """Returns whether the system provides a library itself, with no file to inspect."""
    if system == "win":
        return name.lower().startswith(("api-ms-", "ext-ms-"))
    if system == "macos":
        return name.startswith(("/usr/lib/", "/System/"))
    return name.startswith("linux-vdso")


def search_paths(name: str, needer: str, headers: Headers, inherited: list[str]) -> list[str]:
    """Returns the paths that the system would try, in order, for a dependency not yet loaded."""
    own = run_paths(needer, headers)
    if headers.system == "macos":
        if name.startswith("@rpath/"):
            return [os.path.join(folder, name[len("@rpath/") :]) for folder in [*own, *inherited]]
        return [_expand(name, needer)]
    if "/" in name:
        return [_expand(name, needer)]
    if headers.system == "win":
        application = os.path.dirname(getattr(sys, "_base_executable", None) or sys.executable)
        folders = [*own, *inherited, application, *process.system_folders(name)]
    else:
        variable = process.variable_folders("LD_LIBRARY_PATH")
        folders = [*own, *inherited, *variable] if headers.run_paths_first else [*variable, *own]
        folders += [os.path.join(sys.base_prefix, "lib"), *process.system_folders(name)]
    return [os.path.join(folder, name) for folder in dict.fromkeys(folders)]


def run_paths(path: str, headers: Headers) -> list[str]:
    """Returns a binary's expanded run paths. On Windows, that is its own folder."""
    if headers.system == "win":
        return [os.path.dirname(path)]
    return [_expand(folder, path) for folder in headers.run_paths]


def _expand(text: str, needer: str) -> str:
    for origin in ("$ORIGIN", "${ORIGIN}", "@loader_path"):
        text = text.replace(origin, os.path.dirname(needer))
    return os.path.normpath(text.replace("@executable_path", os.path.dirname(sys.executable)))
