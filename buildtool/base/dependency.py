"""Something that a binary is built against: a stub, CUDA, generated code or a language runtime."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from buildtool.base.components import Component


@dataclass(frozen=True)
class Dependency:
    """The headers, libraries, flags, run-time files and notices that one dependency brings."""

    include_dirs: tuple[Path, ...] = ()
    cflags: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    """These are compiled into each binary that uses the dependency."""
    objects: tuple[Path, ...] = ()
    """These are always linked."""
    libraries: tuple[Path, ...] = ()
    """Static, shared and import libraries, which are linked after every object."""
    library_dirs: tuple[Path, ...] = ()
    """Folders in which a project's own `-l` options find its libraries."""
    ldflags: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()
    """Symbols to export whatever the recipe's `exports` says."""
    runtime_files: tuple[Path, ...] = ()
    """Shared libraries that go into the wheel, under these names, beside the binary."""
    components: tuple[Component, ...] = ()
    """The third-party code in it, for the wheel's notices and its SBOM."""
    is_cxx: bool = False
    """Whether its objects need the C++ library."""
    owners: Mapping[str, Component] = field(default_factory=dict, hash=False)
    """The project behind each shared library, by file name, in case that library is bundled."""
