"""The first stage: what to build for one platform, and with which tools."""

import posixpath
from dataclasses import dataclass
from pathlib import Path

from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.base.python_abi import PythonAbi
from buildtool.base.wheel_tag import WheelTag
from buildtool.recipe.kinds import EXTENSION
from buildtool.recipe.model import Extension, Recipe, Settings
from buildtool.toolchain import ToolchainName


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    platform: Platform
    toolchain: ToolchainName = "zig"
    launcher: str | None = None
    """`ccache` or `sccache`, put before each compile command."""
    rebuilds: bool = False
    """Whether to trust nothing that an earlier build of the recipe left."""
    is_input: bool = False
    """Whether another recipe is built against the result."""
    tests_project: bool = False
    """Whether to run the project's own test suite."""
    python: PythonAbi | None = None
    """What the extension modules are built for. `None` if the wheel has none."""
    is_debug: bool = False
    """Whether to build without optimization, and to leave the debug information in the wheel."""
    symbols: Path | None = None
    """The folder that gets the debug information."""

    @property
    def tag(self) -> WheelTag:
        tags = self.platform.wheel_tags
        return self.python.tag(tags) if self.python else WheelTag(tags)

    @property
    def title(self) -> str:
        """Tells it from the recipe's other plans."""
        return f"{self.platform.name}-{self.python}" if self.python else self.platform.name

    @property
    def has_debug_information(self) -> bool:
        return self.is_debug or self.symbols is not None

    @property
    def variant(self) -> tuple[object, ...]:
        """What keeps one build tree of the recipe apart from its others."""
        return self.platform.name, self.toolchain, self.is_debug, self.has_debug_information

    @property
    def settings(self) -> Settings:
        return self.recipe.by_platform[self.platform.name]

    @property
    def cuda_majors(self) -> tuple[int | None, ...]:
        """Generating and compiling happen once for each."""
        return self.settings.build.cuda or (None,)

    def binary_folder(self, cuda: int | None, inner: str = "") -> str:
        """Where binaries lie in the import package. `inner` is a path from there.

        Executables share the folder with the libraries, since Windows has no run path.
        """
        own = f"lib/cuda{cuda}" if len(self.cuda_majors) > 1 else "lib"
        return posixpath.normpath(posixpath.join(own, inner))

    def place_of(self, extension: Extension) -> str:
        """An extension's path from the folder of the binaries.

        It lies where Python would look for it, unless each CUDA major has a copy of its own.
        """
        module = self.recipe.module_of(extension)
        if len(self.cuda_majors) > 1:
            return EXTENSION.file_name(self.platform, module)
        file = EXTENSION.file_name(self.platform, module.replace(".", "/"))
        return self.way_to(f"../{file}", None, "")

    def way_to(self, target: str, cuda: int | None, inner: str) -> str:
        """The path from a binary's own folder to one that is given from the import package."""
        home = f"/site/{self.recipe.import_name}"
        return posixpath.relpath(f"{home}/{target}", f"{home}/{self.binary_folder(cuda, inner)}")


def make_plan(
    recipe: Recipe,
    platform: Platform,
    toolchain: ToolchainName = "zig",
    launcher: str | None = None,
    *,
    rebuilds: bool = False,
) -> Plan:
    if platform.name not in recipe.by_platform:
        raise UnsupportedError(
            f"{recipe.name} has no build for {platform.name}\n"
            f"  Why: {recipe.unsupported[platform.name]}\n"
            f"  Built for: {', '.join(recipe.by_platform)}",
            hint=f"pass one of those to --platform, or change {recipe.file}.",
        )
    return Plan(recipe, platform, toolchain, launcher, rebuilds)
