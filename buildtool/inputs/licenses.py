"""Finds the licence notices in a folder."""

import re
from pathlib import Path

from buildtool.freshness import states

_KINDS = r"((un)?licen[cs]e|copying|copyright|notice|eula)s?([-_.].*)?"
_OWN_NOTICE = re.compile(rf"((mit|bsd)[-_.])?{_KINDS}", re.IGNORECASE)
_ANY_NOTICE = re.compile(rf"(.*[-_.])?{_KINDS}", re.IGNORECASE)
_CODE_SUFFIXES = (".c", ".cc", ".cmake", ".cpp", ".cu", ".h", ".hpp", ".py", ".sh")
_GLOBS = (
    "*[Ll][Ii][Cc][Ee][Nn]*",
    "*[Cc][Oo][Pp][Yy]*",
    "*[Nn][Oo][Tt][Ii]*",
    "*[Ee][Uu][Ll]*",
)
LICENSE_GLOBS = (*_GLOBS, "*.dist-info")
"""Globs that cover at least every file that `license_files_in` can find."""


def license_files_in(folder: Path) -> tuple[Path, ...]:
    """Returns the licence files at the top of a project, and anywhere in its `.dist-info`."""
    return _matching(folder, (*_GLOBS, "*.dist-info/**/*"), _OWN_NOTICE)


def notices_among_libraries(folder: Path) -> tuple[Path, ...]:
    """Returns a folder's licence files, with those that name their subject: `libz.so.LICENSE`.

    In a project's own folder, that rule would also take a file such as `third-party-notices.json`.
    """
    return _matching(folder, _GLOBS, _ANY_NOTICE)


def _matching(folder: Path, globs: tuple[str, ...], name: re.Pattern[str]) -> tuple[Path, ...]:
    candidates = {folder / found for each in globs for found in states.glob_matches(folder, each)}
    named = (path for path in candidates if name.fullmatch(path.name))
    files = (path for path in named if path.suffix not in _CODE_SUFFIXES and path.is_file())
    return tuple(sorted(files, key=Path.as_posix))
