"""Drafts recipes for a folder with no build system: plain sources, or prebuilt libraries."""

import glob
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from buildtool.base import platforms
from buildtool.binary.formats import format_of
from buildtool.binary.read import read_binary
from buildtool.scaffold.draft import Draft, Project, Table, file_stem, without_lib

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".S")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".cuh")

_MAIN = re.compile(r"^(int[ \t]+)?main[ \t]*\(", re.MULTILINE)
_LIBRARY_FILE = re.compile(r"(?:lib)?(.+?)(?:\.\d[\d.]*)?\.(?:so(?:\.[\d.]+)?|dll|dylib)")


def sources(project: Project) -> Draft | None:
    """Drafts one library from the sources that have no `main`, or returns `None` without any."""
    everything = project.with_suffix(*SOURCE_SUFFIXES)
    chosen = [path for path in everything if not _MAIN.search(project.read(path))]
    if not chosen:
        return None
    headers = project.with_suffix(*HEADER_SUFFIXES)
    public = [path for path in headers if path.parts[0] == "include"]
    folders = dict.fromkeys("include" if path in public else str(path.parent) for path in headers)
    library: dict[str, str | list[str]] = {
        "name": without_lib(next((p.stem for p in project.with_suffix(".def")), project.stem)),
        "sources": _globs(chosen, everything),
    }
    if folders:
        library["include-dirs"] = [glob.escape(folder) for folder in folders]
    top = tuple(glob.escape(path.name) for path in headers if len(path.parts) == 1)
    return Draft("sources", (library,), headers=("include",) if public else top)


def programs(project: Project) -> Draft | None:
    """Drafts a program for each source file, or returns `None` if there are no sources.

    This reader is tried after `sources` and `prebuilt`, so every source has a `main` of its own.
    """
    named = {file_stem(path.stem): path for path in project.with_suffix(*SOURCE_SUFFIXES)[::-1]}
    folders = dict.fromkeys(str(path.parent) for path in project.with_suffix(*HEADER_SUFFIXES))
    search = {"include-dirs": list(map(glob.escape, folders))} if folders else {}
    executables: tuple[Table, ...] = tuple(
        {"name": name, "sources": [glob.escape(str(path))], **search}
        for name, path in sorted(named.items())
    )
    return Draft("sources", (), executables=executables) if executables else None


def prebuilt(project: Project) -> Draft | None:
    """Drafts a recipe that packs the folder's shared libraries, or returns `None` without any."""
    libraries: dict[str, Table] = {}
    targets = set()
    for path in project.paths:
        named = _LIBRARY_FILE.fullmatch(path.name)
        if not named or not format_of(project.folder / path):
            continue
        found = read_binary(project.folder / path)
        # Of platforms that differ only in their C library, take the first. The audit will report it
        # if that guess is wrong.
        candidates = platforms.all_platforms().values()
        kind = (found.format, found.arch)
        targets.update([p.name for p in candidates if (p.binary_format, p.arch) == kind][:1])
        name = file_stem(named[1])
        libraries.setdefault(name.lower(), {"name": name, "file": f"**/*{glob.escape(named[1])}*"})
    if not targets:
        return None
    return Draft("prebuilt", tuple(libraries.values()), build={"platforms": sorted(targets)})


def _globs(chosen: Sequence[PurePosixPath], everything: Sequence[PurePosixPath]) -> list[str]:
    """Returns patterns that match only `chosen`, using a glob such as `src/*.c` where it can."""
    mixed = {(path.parent, path.suffix) for path in set(everything) - set(chosen)}
    patterns = (
        glob.escape(str(path))
        if (path.parent, path.suffix) in mixed
        else str(PurePosixPath(glob.escape(str(path.parent)), f"*{path.suffix}"))
        for path in chosen
    )
    return list(dict.fromkeys(patterns))
