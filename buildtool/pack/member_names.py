"""Checks that the names in a wheel can all be installed on the system that it is for."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import progress
from buildtool.base.errors import UsageError
from buildtool.pack.archive import WheelFile

_WINDOWS_CHARACTER = re.compile(r'[<>:"|?*\\\x00-\x1f]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)", re.I)
_SURROGATE = re.compile("[\ud800-\udfff]")
_HINT = "rename it, or leave it out of the recipe."


@dataclass(frozen=True)
class _FileSystem:
    """The rules of one kind of file system for names."""

    where: str
    fold: Callable[[str], str] = str
    """Returns the same text for any two names that would be one file."""
    objection: Callable[[str], str | None] = lambda part: None
    """Returns why no file or folder can have a name, or `None` if the name is allowed."""


def _fold_for_windows(name: str) -> str:
    """Folds case as NTFS does. It maps each character to one capital, so "ß" and "SS" differ."""
    return "".join(each.upper() if len(each.upper()) == 1 else each for each in name)


def _fold_for_macos(name: str) -> str:
    """Folds a name as APFS does, which ignores case and how accents are composed."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def _windows_objection(part: str) -> str | None:
    if found := _WINDOWS_CHARACTER.search(part):
        return f"a name can't contain {found[0]!r}"
    if found := _WINDOWS_DEVICE.match(part):
        return f"'{found[1]}' is the name of a device"
    return "a name can't end with a dot or a space" if part.endswith((".", " ")) else None


_EVERYWHERE = _FileSystem("in a wheel")
_STRICTER = {
    "win": _FileSystem("on Windows", _fold_for_windows, _windows_objection),
    "macos": _FileSystem("on macOS", _fold_for_macos),
}


def check_names(recipe_file: Path, members: Sequence[WheelFile], system: str | None) -> None:
    """Raises if a member's name is invalid on `system`, or collides with another there.

    `system` is `None` for the fallback wheel, which pip may choose anywhere. That wheel only gets a
    warning for names that one system can't hold, because a project that has no build for that
    system is entitled to use them.
    """
    for member in members:
        if _SURROGATE.search(member.name):
            raise UsageError(
                shown(f"the name of {member.origin} is not UTF-8, as names in a wheel must be"),
                hint=_HINT,
            )
    refusing = [_EVERYWHERE, *([_STRICTER[system]] if system in _STRICTER else [])]
    for file_system in refusing:
        if problems := list(dict.fromkeys(_problems(members, file_system))):
            raise UsageError(f"{recipe_file}: " + "\n  ".join(problems), hint=_HINT)
        for merged in dict.fromkeys(_merged_folders(members, file_system)):
            progress.warn(merged)
    for file_system in _STRICTER.values() if system is None else ():
        for problem in dict.fromkeys(_problems(members, file_system)):
            progress.warn(f"{problem}, so the fallback wheel won't install properly there")


def shown(text: str) -> str:
    """Escapes the bytes of a file name that are not UTF-8, so that a message can be printed."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:x}", text)


def _problems(members: Sequence[WheelFile], file_system: _FileSystem) -> Iterator[str]:
    where = file_system.where
    folders = {file_system.fold(folder): folder for folder in _folders(members)}
    files: dict[str, str] = {}
    for name in (member.name for member in members):
        folded = file_system.fold(name)
        if objection := next(filter(None, map(file_system.objection, name.split("/"))), None):
            yield f"{name} can't exist {where}, where {objection}"
        elif files.get(folded) == name:
            yield f"two files would both be {name} in the wheel"
        elif folded in files:
            yield f"{files[folded]} and {name} would be one file {where}"
        elif folded in folders:
            yield f"the file {name} and the folder {folders[folded]} can't both exist {where}"
        files[folded] = name


def _merged_folders(members: Sequence[WheelFile], file_system: _FileSystem) -> Iterator[str]:
    """Yields a warning for each folder that would merge with another.

    No file is lost in a merge, but Python imports only one of the spellings.
    """
    first: dict[str, str] = {}
    for folder in _folders(members):
        if (twin := first.setdefault(file_system.fold(folder), folder)) != folder:
            yield f"{twin} and {folder} will be one folder {file_system.where}"


def _folders(members: Sequence[WheelFile]) -> list[str]:
    paths = (member.name.split("/") for member in members)
    return sorted({"/".join(parts[:end]) for parts in paths for end in range(1, len(parts))})
