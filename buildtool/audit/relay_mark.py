"""Recognizes the DLLs that `buildtool relay` builds, which must never go into a wheel."""

from pathlib import Path

MARK = "buildtool_relay_v1"
"""The name of a function that every relay exports, from `relay/templates/pointers.c`."""
NOT_FOR_WHEELS = "is a relay, which works only under Wine and would hide NVIDIA's own DLL"


def is_relay(file: Path) -> bool:
    """Returns whether a file is a relay DLL."""
    return file.suffix.lower() == ".dll" and MARK.encode() in file.read_bytes()
