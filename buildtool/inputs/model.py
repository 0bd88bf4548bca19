"""What the inputs stage hands on: local folders, and the paths that a recipe spells with them."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from buildtool.base import reads
from buildtool.base.components import Component
from buildtool.base.errors import UsageError
from buildtool.freshness import states
from buildtool.inputs.prefix import Prefix
from buildtool.inputs.python.headers import PythonHeaders
from buildtool.inputs.python.requirements import BuildRequirement
from buildtool.recipe.model import INPUT_REFERENCE

_UNUSUAL = re.compile(r"/\.?(/|$)|\\")


@dataclass(frozen=True)
class Inputs:
    recipe_file: Path
    folders: Mapping[str, Path]
    """Read-only: they are shared cache entries, or the user's own folders."""
    components: tuple[Component, ...] = ()
    by_input: Mapping[str, tuple[Prefix, ...]] = field(default_factory=dict)
    """For each conda package, recipe or wheel of buildtool's: its prefix, then those it needs."""
    tools: Path | None = None
    """The conda environment with the recipe's `build.tools`."""
    python: PythonHeaders | None = None
    requirements: Mapping[str, BuildRequirement] = field(default_factory=dict)

    @property
    def prefixes(self) -> list[Prefix]:
        """Each once. An input that the recipe names outranks one that only another input does."""
        groups = self.by_input.values()
        every = (*(group[0] for group in groups), *(p for group in groups for p in group[1:]))
        found: dict[str, Prefix] = {}
        for prefix in every:
            found.setdefault(prefix.title, prefix)
        return list(found.values())

    @property
    def roots(self) -> tuple[Path, ...]:
        """The folders in which a build system looks for dependencies."""
        plain = (folder for name, folder in self.folders.items() if name not in self.by_input)
        return tuple(dict.fromkeys((*plain, *(prefix.root for prefix in self.prefixes))))

    def expand(self, text: str) -> str:
        """Replaces each `{inputs.NAME}` in a flag or an option."""
        return INPUT_REFERENCE.sub(lambda found: self.folders[found[1]].as_posix(), text)

    def path(self, text: str) -> Path:
        """One file or folder, which must exist."""
        path = self.recipe_file.parent / self.expand(text)
        if not path.exists():
            raise self._missing(text)
        reads.file(path)
        return reads.resolved(path)

    def paths(self, patterns: Iterable[str]) -> list[Path]:
        """What the globs match, in a stable order. Each must match something."""
        return list(map(Path, self.names(patterns)))

    def names(self, patterns: Iterable[str]) -> list[str]:
        """The same as text, which is quicker where there may be thousands."""
        found: dict[str, None] = {}
        for pattern in patterns:
            matches = self.matching_names(pattern)
            if not matches:
                raise self._missing(pattern)
            found.update(dict.fromkeys(matches))
        return list(found)

    def matches(self, pattern: str) -> list[Path]:
        return list(map(Path, self.matching_names(pattern)))

    def matching_names(self, pattern: str) -> list[str]:
        # The folders' own names may hold glob characters, so they stay out of the pattern.
        base = self.recipe_file.parent
        if reference := INPUT_REFERENCE.match(pattern):
            base, pattern = self.folders[reference[1]], pattern[reference.end() :].lstrip("/")
        folder = str(base)
        names = (os.path.join(folder, name) for name in states.glob_matches(base, pattern))
        # A path has one spelling, so that two patterns that match it give one file.
        return [str(Path(name)) if _UNUSUAL.search(name) else name for name in names]

    def _missing(self, text: str) -> UsageError:
        return UsageError(
            f"{self.recipe_file}: '{text}' matches nothing"
            f" (looked for {self.recipe_file.parent / self.expand(text)})",
            hint="paths are relative to the recipe's folder, or start with {inputs.NAME}.",
        )
