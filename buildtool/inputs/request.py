"""What a source of inputs is asked for, and what it answers."""

from dataclasses import dataclass
from pathlib import Path

from buildtool.base.components import Component
from buildtool.base.errors import UsageError
from buildtool.inputs.licenses import LICENSE_GLOBS
from buildtool.inputs.prefix import Prefix
from buildtool.recipe.model import Input, Recipe


@dataclass(frozen=True)
class InputRequest:
    """One `[inputs.NAME]` table, as one platform sees it."""

    recipe: Recipe
    target: str
    name: str

    @property
    def input(self) -> Input:
        return self.recipe.by_platform[self.target].inputs[self.name]

    @property
    def members(self) -> tuple[str, ...]:
        """The globs to unpack, which always cover the licence files. No globs means everything."""
        only = self.input.only
        return (*only, *(self.input.license_files or LICENSE_GLOBS)) if only else ()

    def error(self, problem: str, hint: str) -> UsageError:
        return UsageError(f"{self.recipe.file}: inputs.{self.name}: {problem}", hint=hint)


@dataclass(frozen=True)
class FetchedInput:
    folder: Path
    component: Component | None
    """What the SBOM says of it, unless its prefixes do."""
    prefixes: tuple[Prefix, ...] = ()
    """Its own, followed by those of what it depends on."""
