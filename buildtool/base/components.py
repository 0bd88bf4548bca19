"""Third-party code that ends up in a wheel, for its licence notices and its SBOM."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Component:
    """One third-party project that contributed to a wheel, with its version and licence."""

    name: str
    version: str
    role: Literal["input", "static", "bundled", "tool"]
    """A pinned input, a statically linked runtime, a bundled library, or a build-time tool."""
    purl: str | None = None
    """The package URL that identifies it in the SBOM."""
    sha256: str | None = None
    license: str | None = None
    """An SPDX expression."""
    license_files: tuple[Path, ...] = ()
