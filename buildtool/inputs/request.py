"""The request that a source of inputs receives, and the result that it returns."""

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
        """Returns the table, with the target platform's overrides applied."""
        return self.recipe.by_platform[self.target].inputs[self.name]

    @property
    def members(self) -> tuple[str, ...]:
        """Returns the globs for the archive members to unpack. An empty result means all.

        The licence files are always included.
        """
        only = self.input.only
        return (*only, *(self.input.license_files or LICENSE_GLOBS)) if only else ()

    def error(self, problem: str, hint: str) -> UsageError:
        """Returns an error whose message names the recipe and this input."""
        return UsageError(f"{self.recipe.file}: inputs.{self.name}: {problem}", hint=hint)


@dataclass(frozen=True)
class FetchedInput:
    """Describes an input that is now in a local folder."""

    folder: Path
    component: Component | None
    """The input's entry in the SBOM, or `None` if its prefixes supply the entries."""
    prefixes: tuple[Prefix, ...] = ()
    """The input's own prefix, if it has one, followed by those of its dependencies."""
