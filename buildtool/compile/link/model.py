"""What a build system hands to the last link."""

from dataclasses import dataclass

from buildtool.recipe.model import Binary
from buildtool.toolchain.flags import Argument


@dataclass(frozen=True, eq=False)
class LinkTarget:
    binary: Binary
    arguments: "tuple[Argument | LinkTarget, ...]"
    """Objects, libraries and flags, with absolute paths. A target stands for its own library."""
    is_cxx: bool = False
    is_listed: bool = True
    """False for a library of the project that the recipe does not list, and that is bundled."""
    first_link: str = ""
    """The hash of the project's own link, which covers the files that only the linker opens."""
    place: str | None = None
    """For a plugin, the path that it keeps, from the folder of the other binaries."""
    also_exported: tuple[str, ...] = ()
    """Symbols of the recipe's `sources`, which the project's own export lists do not know."""

    @property
    def needs(self) -> "list[LinkTarget]":
        return [each for each in self.arguments if isinstance(each, LinkTarget)]
