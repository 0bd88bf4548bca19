"""Reads the family, the oldest system and the architecture out of a wheel's platform tag."""

import re

_LEGACY_MANYLINUX = {"manylinux1": "2_5", "manylinux2010": "2_12", "manylinux2014": "2_17"}
_VERSIONED = re.compile(r"(manylinux|musllinux|macosx)_(\d{1,4})_(\d{1,4})_(\w+)", re.ASCII)
# A bare `linux_ARCH` promises no particular glibc.
_ANY_GLIBC = "2.999"


def version(text: str) -> tuple[int, ...]:
    """Returns a dotted version as a tuple of numbers, so that versions can be compared."""
    return tuple(int(part) for part in text.split("."))


def split(tag: str) -> tuple[str, str | None, str]:
    """Returns a tag's family, its oldest system version (or `None`), and its architecture.

    For example, `manylinux2014_x86_64` gives `("manylinux", "2.17", "x86_64")`.
    """
    family, _, arch = tag.partition("_")
    if family in _LEGACY_MANYLINUX:
        tag = f"manylinux_{_LEGACY_MANYLINUX[family]}_{arch}"
    if found := _VERSIONED.fullmatch(tag):
        return found[1], f"{found[2]}.{found[3]}", found[4]
    return ("manylinux", _ANY_GLIBC, arch) if family == "linux" else (family, None, arch)
