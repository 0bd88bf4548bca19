"""Collects the headers that a project installed."""

import re
from pathlib import Path

from buildtool.base import files, progress
from buildtool.compile.systems import mirror
from buildtool.compile.systems.installation import kept
from buildtool.toolchain.languages import HEADER_SUFFIXES


def installed_headers(prefix: Path) -> dict[str, Path]:
    """Returns cached copies of the installed headers, by the name that a program includes.

    It warns about any header that was installed elsewhere, since the wheel leaves those out.
    """
    root = _include_root(prefix)
    listed = sorted(mirror.listing(root).items())
    others = (path for path in files.walk_files(prefix) if not path.is_relative_to(root))
    if left_out := [
        p.relative_to(prefix).as_posix() for p in others if p.suffix in HEADER_SUFFIXES
    ]:
        progress.warn(
            f"the wheel leaves out {progress.listed(sorted(left_out))}, which the project installs"
            " outside include/. To ship them, have it install them there."
        )
    return kept({Path(name).as_posix(): Path(path) for name, path in listed})


def _include_root(prefix: Path) -> Path:
    """Returns the folder that programs put on their include path, which is usually `include`.

    It is a subfolder such as `include/libxml2` if that holds everything, and the project's
    pkg-config files point there.
    """
    include = prefix / "include"
    stated = {
        folder
        for file in prefix.glob("*/pkgconfig/*.pc")
        for folder in re.findall(r"-I\$\{includedir\}/?(\S*)", file.read_text("utf-8", "replace"))
    }
    present = {path.name for path in include.glob("*")}
    return include / stated.pop() if len(stated) == 1 and stated == present else include
