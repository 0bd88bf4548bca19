"""The type that a build system hands to the final link."""

from dataclasses import dataclass

from buildtool.recipe.model import Binary
from buildtool.toolchain.flags import Argument


@dataclass(frozen=True, eq=False)
class LinkTarget:
    """One binary to link, with the arguments that its build system supplies."""

    binary: Binary
    arguments: "tuple[Argument | LinkTarget, ...]"
    """Objects, libraries and flags, with absolute paths. Another target stands for its library."""
    is_cxx: bool = False
    is_listed: bool = True
    """False for a library of the project that the recipe does not list, and that is bundled."""
    first_link: str = ""
    """The hash of the project's own linked file. It covers inputs that only the linker opens."""
    place: str | None = None
    """For a plugin, the path that it keeps, relative to the folder of the other binaries."""
    also_exported: tuple[str, ...] = ()
    """Symbols of the recipe's `sources`, which the project's own export lists do not know."""

    @property
    def needs(self) -> "list[LinkTarget]":
        """The other targets that this one is linked against."""
        return [each for each in self.arguments if isinstance(each, LinkTarget)]
