"""Finds the licence notices at the top of a project, an archive or a wheel."""

import re
from pathlib import Path

from buildtool.freshness import states

_LICENSE_NAME = re.compile(
    r"((un|mit[-_.]|bsd[-_.])?licen[cs]e|copying|notice|copyright)([-_.].*)?", re.IGNORECASE
)
LICENSE_GLOBS = ("*[Ll][Ii][Cc][Ee][Nn]*", "[Cc][Oo][Pp][Yy]*", "[Nn][Oo][Tt][Ii]*", "*.dist-info")
"""Globs that cover at least every file that `license_files_in` can find."""


def license_files_in(folder: Path) -> tuple[Path, ...]:
    """Returns the licence files at the top of `folder`, and anywhere in its `.dist-info`."""
    patterns = (*LICENSE_GLOBS, "*.dist-info/**/*")
    candidates = {folder / name for each in patterns for name in states.glob_matches(folder, each)}
    found = (path for path in candidates if _LICENSE_NAME.fullmatch(path.name) and path.is_file())
    return tuple(sorted(found, key=Path.as_posix))
