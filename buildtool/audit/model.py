"""What the audit stage hands on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from buildtool.base.components import Component
from buildtool.compile.model import Artifact
from buildtool.inputs.prefix import Prefix


@dataclass(frozen=True)
class Bundled:
    path: Path
    """Under its unique name. It goes into the same folder as the libraries that need it."""
    cuda: int | None = None


@dataclass(frozen=True)
class Audited:
    artifacts: tuple[Artifact, ...]
    """Patched copies, where they refer to a bundled library."""
    bundled: tuple[Bundled, ...] = ()
    components: tuple[Component, ...] = ()
    from_wheels: Mapping[str, Prefix] = field(default_factory=dict)
    """For each needed file that another wheel supplies, that input."""
