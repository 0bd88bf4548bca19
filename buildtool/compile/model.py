"""The types that a build system receives, and that the compile stage returns."""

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
        """Returns everything that a binary is compiled and linked against, in link order."""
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
        """The flags for debug information, if wanted. They follow all other flags of a compile."""
        plan = self.plan
        wanted = plan.has_debug_information
        return self.toolchain.debug_flags(is_optimized=not plan.is_debug) if wanted else []

    def used(self, name: str) -> Dependency:
        """Returns the dependency for the input that a binary names in `uses`.

        It also has the header and library folders of the input's own dependencies, because the
        input's headers may include theirs.
        """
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
    """One finished binary for the wheel."""

    name: str
    """The binary's name in the recipe."""
    path: Path
    """The file, which must not be modified. It already has the name that it has in the wheel."""
    kind: BinaryKind
    cuda: int | None = None
    import_library: Path | None = None
    exports: tuple[str, ...] = ()
    """Globs that cover every symbol that it may export. Empty means no limit."""
    folder: str = ""
    """For a plugin or an extension, its folder relative to that of the other binaries."""
    is_listed: bool = True
    """False for a plugin that only `package.data` names."""

    @property
    def place(self) -> str:
        """The binary's path relative to the wheel's folder of binaries."""
        return posixpath.join(self.folder, self.path.name)


@dataclass(frozen=True)
class Compiled:
    """The result of the compile stage: the binaries, and what later stages need with them."""

    artifacts: tuple[Artifact, ...]
    headers: Mapping[str, Path] = field(default_factory=dict)
    """The headers that the build system installed, by path under `include/`."""
    search_dirs: tuple[Path, ...] = ()
    """The folders in which the audit looks for needed libraries to bundle."""
    components: tuple[Component, ...] = ()
    runtime_files: tuple[Path, ...] = ()
    """Shared libraries that go into the wheel as they are, beside any binary that needs them."""
    project_dirs: tuple[Path, ...] = ()
    """The folders that a project's own build system was given."""
    cxx_runtime: str | None = None
    """The name of the C++ runtime, if the binaries share it with other wheels."""
    owners: Mapping[str, Component] = field(default_factory=dict)
    """The project behind each shared library, by file name, in case it is bundled."""
    data: Mapping[str, Path] = field(default_factory=dict)
    """The files of `package.data`, by their paths in the import package."""
    data_globs: tuple[str, ...] = ()
    """The globs of `package.data` that matched something that the project installed."""
    installed: Mapping[str, Path] = field(default_factory=dict)
    """For a recipe that is an input, the installed files, with its libraries as relinked."""
    debug_files: tuple[Path, ...] = ()
    """The debug information of each binary that was linked, as `link.symbols` made it."""
    bindings: Bindings | None = None


def merge(parts: Sequence[Compiled]) -> Compiled:
    """Combines several results into one, such as those of each binary or each CUDA major."""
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
