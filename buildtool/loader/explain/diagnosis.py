"""Tries to load everything, and records what happened. `--json` prints the record."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any

from .. import Package, host
from ..errors import LibraryLoadError, UnsupportedPlatformError
from . import wording

Record = dict[str, Any]

_FORMAT = 1


def examine(package: Package) -> Record:
    """Loads each library, extension module and stub, and returns the record of the results."""
    here, manifest = host.detect(), package.manifest
    libraries = [_library(package, name) for name in package.library_names()]
    extensions = [_extension(name) for name in package.extension_names()]
    variables = (package.override_variable, package.cuda_variable, "CUDA_HOME", "CUDA_PATH")
    variables_read = (*variables, "CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "LD_PRELOAD")
    record = {
        "format": _FORMAT,
        "name": manifest["name"],
        "version": manifest["version"],
        "available": package.is_available(None),
        "machine": {
            "platform": wording.platform_of(here, manifest),
            "description": wording.machine(here, manifest),
            **vars(here),
            "python": sys.executable,
        },
        "wheel": {
            "platform": manifest["platform"],
            "folder": package.folder,
            "built_for": list(wording.built_platforms(manifest)),
            "cuda_majors": sorted(build["cuda"] for build in manifest["builds"] if build["cuda"]),
            "cpu_features": [feature["title"] for feature in manifest["cpu_features"]],
            "error": None if libraries or extensions else _platform_error(package),
        },
        "environment": {name: os.environ[name] for name in variables_read if name in os.environ},
        "libraries": libraries,
        "extensions": extensions,
        "stubs": [],
        "cuda": None,
    }
    if package.loaded or package.opened:
        from . import stub_diagnosis

        record.update(stub_diagnosis.examine(package, here))
    return record


def _library(package: Package, name: str) -> Record:
    record: Record = {"name": name, "loaded": False, "path": None, "source": None, "error": None}
    try:
        record["path"] = package.library_path(name)
        is_own = record["path"].startswith(package.folder + os.sep)
        record["source"] = "the wheel" if is_own else package.override_variable
        package.load(name)
        record["loaded"] = True
    except Exception as error:
        record["error"] = _error(error)
    return record


def _extension(name: str) -> Record:
    try:
        path = importlib.import_module(name).__file__
    except Exception as error:
        return {"name": name, "loaded": False, "path": None, "error": _error(error)}
    return {"name": name, "loaded": True, "path": path, "error": None}


def _platform_error(package: Package) -> Record | None:
    try:
        package.path("")
    except (LibraryLoadError, UnsupportedPlatformError) as error:
        return _error(error)
    return None


def _error(error: Exception) -> Record:
    return {
        "type": type(error).__name__,
        "message": str(error),
        "why": getattr(error, "why", ""),
        "next": getattr(error, "hint", ""),
    }
