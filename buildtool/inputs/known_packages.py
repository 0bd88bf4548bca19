"""Maps the names that a build asks for to conda-forge packages, using `known_packages.toml`."""

import functools
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path


def library_for(name: str) -> str | None:
    """Returns the package that supplies a library or a header, or `None` if it is not listed."""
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
