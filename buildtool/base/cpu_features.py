"""The table of CPU features that a recipe can require."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from buildtool.base import tables
from buildtool.base.errors import suggest


def of_architecture(arch: str) -> Mapping[str, Mapping[str, Any]]:
    """Returns an architecture's features by name, as `cpu_features.toml` describes them."""
    return _by_architecture().get(arch, {})


def named(texts: Iterable[str], recipe_file: Path) -> list[str]:
    """Returns the table's spelling of each feature that a recipe names, without duplicates.

    A feature may belong to any architecture. An unknown name raises `UsageError`.
    """
    known = {_spelling(name): name for table in _by_architecture().values() for name in table}
    names = []
    for text in texts:
        if _spelling(text) not in known:
            place = tables.Place(str(recipe_file), "build.cpu-features")
            raise place.error(
                f"has the unknown name {text!r}", suggest(text.lower(), known.values())
            )
        names.append(known[_spelling(text)])
    return list(dict.fromkeys(names))


@functools.cache
def _by_architecture() -> Mapping[str, Mapping[str, Mapping[str, Any]]]:
    table = tables.read_toml(Path(__file__).with_suffix(".toml"))
    return {arch: features for arch, features in table.items() if arch != "format"}


def _spelling(name: str) -> str:
    """Normalizes a name, since compilers, kernels and vendors write sse4.2, sse4_2 and SSE4.2."""
    return "".join(filter(str.isalnum, name.lower()))
