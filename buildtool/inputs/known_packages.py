"""Maps the names that a build asks for to CUDA's libraries, and to conda-forge's packages."""

import functools
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from stubgen import catalogue


def cuda_library_for(name: str) -> str | None:
    """Returns the CUDA catalogue's name for a library or one of its headers, or `None`.

    A header's name starts with its library's, as `curand_kernel.h` and `cufftXt.h` do.
    """
    stem = name.lower().removesuffix(".h")
    if stem.startswith("cuda_runtime"):
        return "cudart"
    # Too many projects start their own names with "cuda".
    owners = (n for n in catalogue.names() if stem == n or (n != "cuda" and stem.startswith(n)))
    return max(owners, key=len, default=None)


def library_for(name: str) -> str | None:
    """Returns the package of `known_packages.toml` that has a library or a header, or `None`."""
    return _table("libraries").get(name.lower())


def tools_for(name: str) -> list[str]:
    """Returns the packages that supply a build tool, or none if the tool is not listed."""
    return _table("tools").get(name.lower(), "").split()


def guess_for(name: str) -> str:
    """Guesses the package for a name that the table lacks, such as `Foo2` or `foo/foo.h`."""
    first = name.partition("/")[0].removesuffix(".h").removesuffix(".hpp")
    return re.sub(r"[^a-z0-9_+-]+", "-", first.lower()).strip("-+") or "name"


def input_name(package: str) -> str:
    """Returns a NAME for the package's `[inputs.NAME]` table that needs no quotes in TOML."""
    return re.sub(r"[^\w-]", "x", package.removesuffix("-devel"))


@functools.cache
def _table(kind: str) -> Mapping[str, str]:
    """Returns one section of the file, inverted to map each lower-case name to its packages."""
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[kind]
    return {name.lower(): key for key, names in listed.items() for name in (key, *names)}
