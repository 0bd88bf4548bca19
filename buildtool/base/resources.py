"""Finds the data and the code that ship with buildtool."""

import functools
import hashlib
import os
import threading
from pathlib import Path

from buildtool.base.source_tree import walk

PACKAGE_DIR = Path(__file__).resolve().parents[1]
ALL_CODE = ("buildtool", "stubgen")
_hashing = threading.Lock()


def data_dir(name: str) -> Path:
    """Returns the bundled folder `platforms`, `recipes` or `ci`.

    These lie inside the package once it is installed, and beside it in a checkout.
    """
    installed = PACKAGE_DIR / "_data"
    return (installed if installed.is_dir() else PACKAGE_DIR.parent) / name


def code_identity(*locations: str) -> str:
    """Returns a hash of all our code, for keys, so that an upgrade never reuses older results.

    `locations` limit the hash to paths such as "stubgen" or "buildtool/toolchain/compiler.py".
    """
    with _hashing:  # Several threads ask at the start of a build, and only one need hash.
        return _code_identity(locations or ALL_CODE)


@functools.cache
def _code_identity(locations: tuple[str, ...]) -> str:
    identity = hashlib.sha256()
    for place in (os.path.join(PACKAGE_DIR.parent, location) for location in locations):
        found = sorted((each.path for each in walk(place)), key=lambda p: p.replace(os.sep, "/"))
        for path in found or [place]:
            with open(path, "rb", buffering=0) as file:
                identity.update(file.read())
    return identity.hexdigest()[:32]
