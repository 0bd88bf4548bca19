"""Imports the errors and the submodules on first use, where the recipe has no `__init__.py`."""

from __future__ import annotations

import importlib

from . import Package, errors

ERRORS = ("LibraryLoadError", "MissingSymbolError", "UnsupportedPlatformError")
_FUNCTIONS = ("diagnose", "executable_path", "include_dir", "is_available", "library_path", "load")


def loader_names(has_data: bool) -> tuple[str, ...]:
    """Returns the public names that the loader gives a package. `data_dir` needs `has_data`."""
    return (*ERRORS, *_FUNCTIONS, *(["data_dir"] if has_data else []))


def attribute(package: Package, name: str) -> object:
    """Implements the package's `__getattr__`."""
    if name in ERRORS:
        return getattr(errors, name)
    if name == "__all__":
        return list(loader_names(package.manifest["has_data"]))
    if name in package.manifest["submodules"]:
        return importlib.import_module(f"{package.module}.{name}")
    raise AttributeError(f"module {package.module!r} has no attribute {name!r}")


def names(package: Package) -> list[str]:
    """Returns the lazily imported names, for the package's `__dir__`."""
    return [*ERRORS, *package.manifest["submodules"]]
