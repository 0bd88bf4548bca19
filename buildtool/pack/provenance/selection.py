"""Tells sources from the other files that lie in the folder of a project with its own build system.

Logs, notes and editors' backups come and go between two builds of one release. So a file counts
only if its name is that of a source or a build file, or if a build file mentions it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path

from buildtool.base import reads
from buildtool.base.source_tree import walk
from buildtool.freshness import states

_BUILD_FILE = re.compile(
    r"CMakeLists\.txt|meson\.build|meson\.options|meson_options\.txt|configure|BUILD|WORKSPACE"
    r"|(GNUm|M|m)akefile(\.in)?|.+\.(cmake|mk|mak|am|ac|m4|bazel|bzl|wrap)"
)
_SOURCE = re.compile(
    r".+\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tcc|tpp|def|cu|cuh|m|mm|s|asm|rc|in)",
    re.IGNORECASE,
)
_SCRIPT = re.compile(r".+\.(py|sh|pl)")
# A bare word such as "log" or "out" occurs in build files without naming one of their inputs.
_FILE_NAME = re.compile(r"[A-Z][A-Z_-]+|.+\.(?!(log|out|err|tmp|bak)$)\w+")
_WORD = re.compile(r"[\w+][\w+.-]*")
_BUILD_TREE_FILES = ("CMakeCache.txt", ".ninja_log", "config.status")
_RESULTS = "dist"


def survey(folder: Path, script: str) -> tuple[list[str], list[str]]:
    """Returns a folder's source and build files, and the other files that seem to be inputs.

    A file seems to be an input if its name occurs in a build file, in the recipe's `script`, or in
    a script that one of those mentions.
    """
    sources, unread = [], []
    others: dict[str, list[str]] = defaultdict(list)
    for name, path in _candidates(folder):
        if _BUILD_FILE.fullmatch(name):
            sources.append(path)
            unread.append(path)
        elif _SOURCE.fullmatch(name):
            sources.append(path)
        elif _FILE_NAME.fullmatch(name):
            others[name].append(path)

    mentioned: list[str] = []

    def follow(text: str) -> None:
        found = [path for word in set(_WORD.findall(text)) for path in others.pop(word, ())]
        mentioned.extend(found)
        unread.extend(path for path in found if _SCRIPT.fullmatch(path))

    follow(script)
    while unread and others:
        if (file := Path(unread.pop())).is_file():
            follow(file.read_bytes().decode(errors="replace"))
    return sources, mentioned


def data_groups(opened: Iterable[str], listed: Container[str]) -> dict[str, list[str]]:
    """Returns globs for the data that a build may read, each with the files that it matches.

    If a build lists a folder and reads `a.json` there, it may read any file there named `*.json`.
    """
    kinds = {(os.path.dirname(path), os.path.splitext(path)[1]) for path in opened}
    return {
        os.path.join(folder, f"*{suffix}"): [str(path) for path in Path(folder).glob(f"*{suffix}")]
        for folder, suffix in sorted(kinds)
        if folder in listed and suffix not in ("", ".toml", ".txt", ".md")
    }


def _candidates(folder: Path) -> list[tuple[str, str]]:
    """Returns each file's name and path, except for hidden files, `dist` and build trees."""
    start = len(os.path.join(folder, ""))
    found = [(each.name, each.path) for each in walk(folder)]
    reads.note("walk", folder, states.names_digest(path for _, path in found))
    trees = {os.path.dirname(path[start:]) for name, path in found if name in _BUILD_TREE_FILES}
    skipped = (".", *(tree + os.sep for tree in (_RESULTS, *trees) if tree))
    return [
        (name, path)
        for name, path in found
        if not path.startswith(skipped, start) and path.find(f"{os.sep}.", start) < 0
    ]
