"""The result of the audit stage."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from buildtool.base.components import Component
from buildtool.compile.model import Artifact
from buildtool.inputs.prefix import Prefix


@dataclass(frozen=True)
class Bundled:
    """Describes a library that is copied into the wheel because the build needs it."""

    path: Path
    """The file, already under its name in the wheel. It goes into the folder of the binaries."""
    cuda: int | None = None


@dataclass(frozen=True)
class Audited:
    """Holds the binaries that go into the wheel: the build's own, and the bundled libraries."""

    artifacts: tuple[Artifact, ...]
    """The build's own binaries. One that refers to a bundled library is a patched copy."""
    bundled: tuple[Bundled, ...] = ()
    components: tuple[Component, ...] = ()
    from_wheels: Mapping[str, Prefix] = field(default_factory=dict)
    """Maps each needed file that another wheel supplies to the prefix of that input."""
