"""Gives a project's files names that are the same in every checkout and on every machine."""

import os
import posixpath
import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

import buildtool
from buildtool.base import cache, tables
from buildtool.recipe.model import Recipe, Settings

# This matches a path that starts with "../", alone or inside a flag such as "-I../include".
_LEADS_OUT = re.compile(r"(?:^|^-[A-Za-z]+|[\s=,;])((?:\.\.(?:/|$))+[^\s,;*?[]*)")


def portable(name: str) -> str:
    """Spells a relative path alike on all hosts. macOS may decompose accented letters."""
    return unicodedata.normalize("NFC", posixpath.normpath(name.replace(os.sep, "/")))


class ProjectPaths:
    """The extent of a project: the recipe's folder, and the outside folders that it names."""

    def __init__(self, recipe: Recipe, settings: Settings) -> None:
        self._home = _with_separator(recipe.folder)
        roots = {
            _with_separator(path): name
            for folder, name in _named_folders(recipe, settings)
            for path in (folder.resolve(), os.path.normpath(folder))
            if os.path.dirname(path) != str(path)
            and not _with_separator(path).startswith(self._home)
        }
        roots[self._home] = "."
        self._roots = sorted(roots.items(), key=lambda root: -len(root[0]))
        # The cache or a virtual environment may lie in the project, and neither is part of it.
        tools = (cache.root(), Path(sys.prefix), Path(buildtool.__file__).parent)
        prefixes = {_with_separator(path) for tool in tools for path in (tool, tool.resolve())}
        self._tools = tuple(prefix for prefix in prefixes if not self._home.startswith(prefix))

    def name(self, path: str | Path) -> str | None:
        """Returns the path from the recipe's folder, or `None` if it is outside the project."""
        spelled = str(path)
        normal = _with_separator(os.path.normpath(spelled))
        if normal.startswith(self._tools):
            return None
        for prefix, name in self._roots:
            if normal.startswith(prefix):
                return portable(f"{name}/{normal[len(prefix) :]}")
        # This is a header that a source file reaches with `#include "../NAME"`.
        return portable(spelled[len(self._home) :]) if spelled.startswith(self._home) else None


def _named_folders(recipe: Recipe, settings: Settings) -> Iterator[tuple[Path, str]]:
    """Yields each folder of the recipe that may lie outside the project, with its portable name."""
    inputs = [source.path for source in settings.inputs.values() if source.path]
    upwards = [found for text in _texts(settings) for found in _LEADS_OUT.findall(text)]
    # Any of these may be a symbolic link to a folder elsewhere.
    linkable = [settings.build.source, settings.package.python, *settings.package.headers]
    linkable += (folder for binary in settings.binaries for folder in binary.include_dirs)
    for text in dict.fromkeys((*upwards, *filter(None, linkable), *inputs)):
        if os.path.isabs(text):
            if text in inputs:
                # The digest tells the platforms' inputs apart without publishing their paths.
                yield Path(text), f"(input {cache.digest(text)[:8]})"
        elif os.path.isdir(recipe.folder / text):
            yield recipe.folder / text, text
        elif text in upwards:
            yield (recipe.folder / text).parent, posixpath.dirname(text)


def _texts(settings: Settings) -> Iterator[str]:
    """Yields every string in the settings, at any depth."""
    pending = [tables.to_table(settings)]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, Mapping):
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def _with_separator(path: str | Path) -> str:
    return os.path.join(path, "")
