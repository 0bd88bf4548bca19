"""Finds the file that a `[[library]]` or an `[[executable]]` stands for."""

import glob
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from buildtool.base import cache
from buildtool.base.errors import BuildtoolError, CompileError
from buildtool.base.platforms import Platform
from buildtool.binary.formats import format_of
from buildtool.binary.model import BinaryFile
from buildtool.binary.read import read_binary
from buildtool.recipe.kinds import kind_of
from buildtool.recipe.model import Binary, Extension

_LISTED_FILES = 12
_STATIC_SUFFIXES = (".a", ".lib")


def pattern_of(wanted: Binary) -> str:
    """Returns the glob for a binary's file: the recipe's `file`, or one made from its name."""
    if isinstance(wanted, Extension):
        return wanted.file or f"**/{wanted.last_name}.*"
    return wanted.file or f"**/*{glob.escape(wanted.name)}*"


def candidates(wanted: Binary, matches: Iterable[Path], platform: Platform) -> list[BinaryFile]:
    """Returns the files among `matches` that fit the binary best.

    The format, the architecture and the name each narrow the list, unless that would empty it. A
    chain of symlinks counts as one file, and so do identical copies.
    """
    kind = kind_of(wanted).file_kind
    paths = dict.fromkeys(path.resolve() for path in matches)
    found = [read_binary(path, platform.arch) for path in paths if format_of(path)]
    found = [file for file in found if file.kind == kind]
    # A lone file for the wrong platform stays, so that the audit can say what it is.
    found = _prefer(found, lambda file: file.format == platform.binary_format)
    found = _prefer(found, lambda file: file.arch == platform.arch)
    found = _prefer(found, lambda file: _is_named(file.path, wanted.name))
    if isinstance(wanted, Extension):
        folders = tuple((wanted.module or wanted.name).split(".")[:-1])
        found = _prefer(
            found, lambda file: file.path.parent.parts[::-1][: len(folders)] == folders[::-1]
        )
    if len(found) > 1:
        # Archives and Windows checkouts turn a symlink chain into copies.
        return list({cache.file_digest(file.path): file for file in found}.values())
    return found


def only(
    wanted: Binary,
    found: list[BinaryFile],
    matches: list[Path],
    *,
    where: str,
    error: type[BuildtoolError],
) -> BinaryFile:
    """Returns the one file in `found`, or raises `error` if there are none or several.

    `matches`, which is all that the glob matched, and `where` are for the message.
    """
    if len(found) == 1:
        return found[0]
    kind = kind_of(wanted).noun
    subject = f"'{wanted.name}': file = \"{pattern_of(wanted)}\""
    if found:
        raise error(
            f"{subject} matches more than one {kind} {where}:{_listing(f.path for f in found)}",
            hint="narrow `file` until it matches one.",
        )
    hint = "set `file` to a glob that matches it."
    if kind_of(wanted).is_library and any(path.suffix in _STATIC_SUFFIXES for path in matches):
        hint = 'have the project build it shared, or name its static library: file = "**/libx.a".'
    others = f"; it matches only:{_listing(matches)}" if matches else ""
    raise error(f"{subject} matches no {kind} {where}{others}", hint=hint)


def only_archive(wanted: Binary, matches: list[Path]) -> Path:
    """Returns the static library among `matches` that has the library's name, or the only one.

    Identical copies count as one file. It raises `CompileError` if several files remain.
    """
    named = [path for path in matches if _is_named(path, wanted.name)] or matches
    if len(set(map(cache.file_digest, named))) > 1:
        raise CompileError(
            f"'{wanted.name}': file = \"{wanted.file}\" matches more than one static library:"
            f"{_listing(named)}",
            hint="narrow `file` until it matches one.",
        )
    return named[0]


def name_when_loaded(file: BinaryFile) -> str:
    """Returns the file name under which other binaries look for this one."""
    if file.kind == "library" and file.format != "pe" and file.soname:
        name = re.split(r"[/\\:]", file.soname)[-1]
        if name.strip("."):
            return name
    return file.path.name


def _prefer(found: list[BinaryFile], test: Callable[[BinaryFile], bool]) -> list[BinaryFile]:
    return [file for file in found if test(file)] or found


def _is_named(path: Path, name: str) -> bool:
    return bool(re.fullmatch(rf"(lib)?{re.escape(name)}(-[\d.]+)?(\..*)?", path.name))


def _listing(paths: Iterable[Path]) -> str:
    return "".join(f"\n  {path}" for path in list(paths)[:_LISTED_FILES])
