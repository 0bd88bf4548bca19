"""Loads the libraries that other wheels supply, before the package's own that need them."""

from __future__ import annotations

import importlib
import operator
import re
from typing import TYPE_CHECKING

from . import process
from .errors import LibraryLoadError, UnsupportedPlatformError

if TYPE_CHECKING:
    from types import ModuleType

    from . import Package
    from .manifest import OtherWheel

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">": operator.ge,
    ">=": operator.ge,  # 1.0.post1 is greater than 1.0.
}


def load_all(package: Package) -> None:
    """Loads every library that comes from another wheel, after checking that wheel's version."""
    for wheel in package.manifest["wheels"]:
        module = _imported(package, wheel)
        _check_release(package, wheel, module)
        for file, name in wheel["libraries"].items():
            _load(package, wheel, module, file, name)


def folders(package: Package) -> list[str]:
    """Returns the library folders of the wheels that the package needs, directly or not."""
    found = []
    for wheel in package.manifest["wheels"]:
        module = _imported(package, wheel)
        _check_release(package, wheel, module)
        theirs = module.__buildtool__
        found += [theirs.path(""), *(folders(theirs) if "wheels" in theirs.manifest else ())]
    return found


def suspects(package: Package) -> tuple[str, str]:
    """Returns a note on the other wheels' versions, and a hint, for a load that was refused."""
    wheels = package.manifest["wheels"]
    found = [importlib.import_module(each["import_name"]).__version__ for each in wheels]
    said = (
        f"It was built against {wheel['name']} {wheel['version']}, and {version} is installed."
        for wheel, version in zip(wheels, found)
    )
    return " ".join(said), f"run `{_reinstall(*wheels)}`."


def _imported(package: Package, wheel: OtherWheel) -> ModuleType:
    try:
        module = importlib.import_module(wheel["import_name"])
    except ImportError as error:
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == wheel["import_name"]
        why = "It is not installed." if is_absent else f"Importing it failed: {error}"
        command = f'python -m pip install "{wheel["requirement"]}"'
        raise _error(package, wheel, why, f"run `{command}`.") from None
    if not hasattr(module, "__buildtool__"):
        place = getattr(module, "__file__", None) or getattr(module, "__path__", "")
        why = f"`import {wheel['import_name']}` finds something else: {place}"
        raise _error(package, wheel, why, f"rename that, or run `{_reinstall(wheel)}`.")
    return module


def _check_release(package: Package, wheel: OtherWheel, module: ModuleType) -> None:
    """Raises if the installed wheel's version or C++ runtime does not suit the package."""
    manifest = module.__buildtool__.manifest
    version, written = manifest["version"], re.search(r"(?:\d+!)?([\d.]*\d)", manifest["version"])
    numbers = [int(each) for each in written[1].split(".")] if written else []
    for sign, limit in wheel["limits"]:
        length = max(len(numbers), len(limit))
        left, right = ([*each, *[0] * length][:length] for each in (numbers, limit))
        if not _COMPARISONS[sign](left, right):
            raise _error(package, wheel, f"Version {version} is installed.")
    is_build = manifest["platform"] is not None
    if is_build and wheel["cxx_runtime"] not in (None, manifest.get("cxx_runtime")):
        why = f"Version {version} is installed, and was built with another C++ runtime."
        raise _error(package, wheel, why)


def _load(package: Package, wheel: OtherWheel, module: ModuleType, file: str, name: str) -> None:
    """Has the other wheel load a library, and checks that a request for `file` will get it."""
    theirs = module.__buildtool__
    try:
        path = theirs.load(name)._name
    except (ImportError, ValueError) as error:
        is_unsupported = type(error).__name__ == UnsupportedPlatformError.__name__
        raise (UnsupportedPlatformError if is_unsupported else LibraryLoadError)(
            f"{package.title} needs the library '{name}' of {wheel['name']}, which did not load.",
            why=str(error).partition("\n  Next: ")[0],
            hint=getattr(error, "hint", "") or f"run `{_reinstall(wheel)}`.",
        ) from None
    bound = process.loaded_file(process.name_in_request(file))
    if bound is None:
        why = f"Its library '{name}' is {path}, and is no longer called {file}."
        raise _error(package, wheel, why)
    if not process.is_same_file(bound, path):
        why = f"{bound} is already loaded, and would take the place of {path}."
        hint = f"load {package.module} first, or use the two in separate processes."
        raise _error(package, wheel, why, hint)


def _reinstall(*wheels: OtherWheel) -> str:
    pins = " ".join(f"{each['name']}=={each['version']}" for each in wheels)
    return f"python -m pip install --force-reinstall {pins}"


def _error(package: Package, wheel: OtherWheel, why: str, hint: str = "") -> LibraryLoadError:
    files = ", ".join(wheel["libraries"])
    return LibraryLoadError(
        f"{package.title} needs {files} from {wheel['requirement']}.",
        why=why,
        hint=hint or f"run `{_reinstall(wheel)}`.",
    )
