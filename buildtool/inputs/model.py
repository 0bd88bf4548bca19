"""The result of the inputs stage: local folders, and the means to resolve a recipe's paths."""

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
    """Holds a plan's fetched inputs, and resolves paths and globs that may use `{inputs.NAME}`."""

    recipe_file: Path
    folders: Mapping[str, Path]
    """Each input's folder. These are read-only, being shared cache entries or the user's own."""
    components: tuple[Component, ...] = ()
    by_input: Mapping[str, tuple[Prefix, ...]] = field(default_factory=dict)
    """The prefixes of each input that is a conda package, a recipe or a wheel of buildtool's.

    The input's own prefix comes first, followed by those of its dependencies.
    """
    tools: Path | None = None
    """The conda environment with the recipe's `build.tools`."""
    python: PythonHeaders | None = None
    requirements: Mapping[str, BuildRequirement] = field(default_factory=dict)

    @property
    def prefixes(self) -> list[Prefix]:
        """Returns the prefixes of all inputs, with one for each title.

        The prefix of an input that the recipe names wins over one that only another input needs.
        """
        groups = self.by_input.values()
        every = (*(group[0] for group in groups), *(p for group in groups for p in group[1:]))
        found: dict[str, Prefix] = {}
        for prefix in every:
            found.setdefault(prefix.title, prefix)
        return list(found.values())

    @property
    def roots(self) -> tuple[Path, ...]:
        """Returns the folders in which a build system should look for dependencies."""
        plain = (folder for name, folder in self.folders.items() if name not in self.by_input)
        return tuple(dict.fromkeys((*plain, *(prefix.root for prefix in self.prefixes))))

    def expand(self, text: str) -> str:
        """Replaces each `{inputs.NAME}` in a flag or an option with that input's folder."""
        return INPUT_REFERENCE.sub(lambda found: self.folders[found[1]].as_posix(), text)

    def path(self, text: str) -> Path:
        """Resolves a recipe's path to one file or folder, and raises if it does not exist."""
        path = self.recipe_file.parent / self.expand(text)
        if not path.exists():
            raise self._missing(text)
        reads.file(path)
        return reads.resolved(path)

    def paths(self, patterns: Iterable[str]) -> list[Path]:
        """Returns what the globs match, in a stable order. Raises if any glob matches nothing."""
        return list(map(Path, self.names(patterns)))

    def names(self, patterns: Iterable[str]) -> list[str]:
        """Does the same as `paths` but returns strings, which is quicker for thousands of files."""
        found: dict[str, None] = {}
        for pattern in patterns:
            matches = self.matching_names(pattern)
            if not matches:
                raise self._missing(pattern)
            found.update(dict.fromkeys(matches))
        return list(found)

    def matches(self, pattern: str) -> list[Path]:
        """Returns the paths that one glob matches, which may be none."""
        return list(map(Path, self.matching_names(pattern)))

    def matching_names(self, pattern: str) -> list[str]:
        """Does the same as `matches` but returns strings."""
        # The folders' own names may hold glob characters, so they stay out of the pattern.
        base = self.recipe_file.parent
        if reference := INPUT_REFERENCE.match(pattern):
            base, pattern = self.folders[reference[1]], pattern[reference.end() :].lstrip("/")
        folder = str(base)
        names = (os.path.join(folder, name) for name in states.glob_matches(base, pattern))
        # Normalize unusual spellings, so that a file that two patterns match is listed only once.
        return [str(Path(name)) if _UNUSUAL.search(name) else name for name in names]

    def _missing(self, text: str) -> UsageError:
        return UsageError(
            f"{self.recipe_file}: '{text}' matches nothing"
            f" (looked for {self.recipe_file.parent / self.expand(text)})",
            hint="paths are relative to the recipe's folder, or start with {inputs.NAME}.",
        )
