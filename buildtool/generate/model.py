"""The result of the generate stage."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from buildtool.base.dependency import Dependency


@dataclass(frozen=True)
class Generated:
    """Holds the generated code that binaries are built against, for one CUDA major."""

    cuda: int | None
    stubs: Mapping[str, Dependency] = field(default_factory=dict)
    """The stubs, by their names in the recipe."""
    enzyme: Mapping[str, Dependency] = field(default_factory=dict)
    """The result of each Enzyme step, by its name. The compile stage fills this in."""
