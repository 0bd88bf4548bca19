"""What a build system is given, and what the compile stage hands on."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from buildtool.base.components import Component
from buildtool.base.dependency import Dependency
from buildtool.compile.bindings.model import Bindings
from buildtool.compile.python.dependency import for_extension
from buildtool.generate.hook import hook_for
from buildtool.generate.model import Generated
from buildtool.inputs.model import Inputs
from buildtool.inputs.prefix import dependency_in
from buildtool.plan import Plan
from buildtool.recipe.kinds import BinaryKind, kind_of
from buildtool.recipe.model import Binary, Extension
from buildtool.toolchain.model import Toolchain


@dataclass(frozen=True)
class Job:
    """One build of a plan, for one CUDA major."""

    plan: Plan
    inputs: Inputs
    generated: Generated
    toolchain: Toolchain
    openmp: Dependency | None = None

    def dependencies(self, binary: Binary) -> list[Dependency]:
        has_hook = binary.stubs and kind_of(binary).is_shared
        return [
            *(self.generated.enzyme[step] for step in binary.enzyme),
            *([hook_for(binary.stubs)] if has_hook else []),
            *(self.generated.stubs[stub] for stub in binary.stubs),
            *map(self.used, binary.uses),
            *([self.openmp] if self.openmp else []),
            *([for_extension(self.plan, self.inputs)] if isinstance(binary, Extension) else []),
        ]

    @property
    def debug_flags(self) -> list[str]:
        """These follow all other flags of a compile."""
        plan = self.plan
        wanted = plan.has_debug_information
        return self.toolchain.debug_flags(is_optimized=not plan.is_debug) if wanted else []

    def used(self, name: str) -> Dependency:
        """What `uses` gives. An input's headers may include those of its own dependencies."""
        if name not in self.inputs.by_input:
            return dependency_in(self.inputs.folders[name], self.plan.platform.binary_format)
        own, *others = (prefix.dependency for prefix in self.inputs.by_input[name])
        return replace(
            own,
            include_dirs=tuple(path for each in (own, *others) for path in each.include_dirs),
            library_dirs=tuple(path for each in (own, *others) for path in each.library_dirs),
        )


@dataclass(frozen=True)
class Artifact:
    name: str
    """As in the recipe."""
    path: Path
    """Read-only. Its file name is the one that it has in the wheel."""
    kind: BinaryKind
    cuda: int | None = None
    import_library: Path | None = None
    exports: tuple[str, ...] = ()
    """Globs for all that it may export. Empty means no limit."""
    folder: str = ""
    """For a plugin or an extension, the way to its folder from that of the other binaries."""
    is_listed: bool = True
    """False for a plugin that only `package.data` names."""

    @property
    def place(self) -> str:
        """Its path from the folder of the binaries."""
        return posixpath.join(self.folder, self.path.name)


@dataclass(frozen=True)
class Compiled:
    artifacts: tuple[Artifact, ...]
    headers: Mapping[str, Path] = field(default_factory=dict)
    """What the build system installed, by path under `include/`."""
    search_dirs: tuple[Path, ...] = ()
    """Where needed libraries may be found for bundling."""
    components: tuple[Component, ...] = ()
    runtime_files: tuple[Path, ...] = ()
    """Shared libraries that go into the wheel as they are, beside any binary that needs them."""
    project_dirs: tuple[Path, ...] = ()
    """The folders that a project's own build system was given."""
    cxx_runtime: str | None = None
    """Names the C++ runtime, if the binaries share it with other wheels."""
    owners: Mapping[str, Component] = field(default_factory=dict)
    """As in `Dependency`."""
    data: Mapping[str, Path] = field(default_factory=dict)
    """The files of `package.data`, by their paths in the import package."""
    data_globs: tuple[str, ...] = ()
    """Those of `package.data` that matched something that the project installed."""
    installed: Mapping[str, Path] = field(default_factory=dict)
    """For a recipe that is an input: what its project installed, with the wheel's libraries."""
    debug_files: tuple[Path, ...] = ()
    """The debug information of each binary that was linked, as `link.symbols` made it."""
    bindings: Bindings | None = None


def merge(parts: Sequence[Compiled]) -> Compiled:
    return Compiled(
        artifacts=tuple(artifact for part in parts for artifact in part.artifacts),
        headers={name: path for part in parts for name, path in part.headers.items()},
        search_dirs=tuple(dict.fromkeys(path for part in parts for path in part.search_dirs)),
        components=tuple(dict.fromkeys(item for part in parts for item in part.components)),
        runtime_files=tuple(dict.fromkeys(path for part in parts for path in part.runtime_files)),
        project_dirs=tuple(dict.fromkeys(path for part in parts for path in part.project_dirs)),
        cxx_runtime=next(filter(None, (part.cxx_runtime for part in parts)), None),
        owners={name: each for part in parts for name, each in part.owners.items()},
        data={name: path for part in parts for name, path in part.data.items()},
        data_globs=tuple(glob for part in parts for glob in part.data_globs),
        installed={name: path for part in parts for name, path in part.installed.items()},
        debug_files=tuple(path for part in parts for path in part.debug_files),
        bindings=next((part.bindings for part in parts if part.bindings), None),
    )
