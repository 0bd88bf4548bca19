"""Says which conda-forge package supplies what a build asks for, and how a recipe names it."""

import functools
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path


def library_for(name: str) -> str | None:
    return _table("libraries").get(name.lower())


def tools_for(name: str) -> list[str]:
    return _table("tools").get(name.lower(), "").split()


def guess_for(name: str) -> str:
    """The likeliest package for a name that the table lacks, such as `Foo2` or `foo/foo.h`."""
    first = name.partition("/")[0].removesuffix(".h").removesuffix(".hpp")
    return re.sub(r"[^a-z0-9_+-]+", "-", first.lower()).strip("-+") or "name"


def input_name(package: str) -> str:
    """A key for the package that TOML takes without quotes."""
    return re.sub(r"[^\w-]", "x", package.removesuffix("-devel"))


@functools.cache
def _table(kind: str) -> Mapping[str, str]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[kind]
    return {name.lower(): key for key, names in listed.items() for name in (key, *names)}
