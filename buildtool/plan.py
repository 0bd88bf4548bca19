"""The first stage, which decides what to build for one platform and with which tools."""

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
    """Describes one build: a recipe, a platform, a Python if it needs one, and the options."""

    recipe: Recipe
    platform: Platform
    toolchain: ToolchainName = "zig"
    launcher: str | None = None
    """`ccache` or `sccache`, which is put in front of each compile command."""
    rebuilds: bool = False
    """Whether to ignore the results of earlier builds of the recipe."""
    is_input: bool = False
    """Whether another recipe is built against the result."""
    tests_project: bool = False
    """Whether to run the project's own test suite."""
    python: PythonAbi | None = None
    """The Python that the extension modules are built for, or `None` if the wheel has none."""
    is_debug: bool = False
    """Whether to build without optimization, and to leave the debug information in the wheel."""
    symbols: Path | None = None
    """The folder into which the debug information is written."""

    @property
    def tag(self) -> WheelTag:
        """Returns the wheel's tag, which names a Python ABI only if there are extension modules."""
        tags = self.platform.wheel_tags
        return self.python.tag(tags) if self.python else WheelTag(tags)

    @property
    def title(self) -> str:
        """Returns a name that is unique among the recipe's plans, such as `linux-x64-3.12`."""
        return f"{self.platform.name}-{self.python}" if self.python else self.platform.name

    @property
    def has_debug_information(self) -> bool:
        """Returns whether to compile with debug information, for the wheel or for `symbols`."""
        return self.is_debug or self.symbols is not None

    @property
    def variant(self) -> tuple[object, ...]:
        """Returns the values that go into cache keys to keep a recipe's build trees apart."""
        return self.platform.name, self.toolchain, self.is_debug, self.has_debug_information

    @property
    def settings(self) -> Settings:
        """Returns the recipe's settings with this platform's overrides applied."""
        return self.recipe.by_platform[self.platform.name]

    @property
    def cuda_majors(self) -> tuple[int | None, ...]:
        """Returns the CUDA major versions to build for, or `(None,)` if the recipe lists none.

        The generate and compile stages run once for each.
        """
        return self.settings.build.cuda or (None,)

    def binary_folder(self, cuda: int | None, inner: str = "") -> str:
        """Returns the folder of the binaries, relative to the import package, joined to `inner`.

        The folder is `lib`, or one such as `lib/cuda13` if the wheel has several CUDA majors.
        Executables share it with the libraries, because Windows has no run path.
        """
        own = f"lib/cuda{cuda}" if len(self.cuda_majors) > 1 else "lib"
        return posixpath.normpath(posixpath.join(own, inner))

    def place_of(self, extension: Extension) -> str:
        """Returns the path of an extension module's file, relative to the folder of the binaries.

        The file normally goes into the folder where Python would look for the module. With several
        CUDA majors, each has its own copy, which stays among that major's binaries.
        """
        module = self.recipe.module_of(extension)
        if len(self.cuda_majors) > 1:
            return EXTENSION.file_name(self.platform, module)
        file = EXTENSION.file_name(self.platform, module.replace(".", "/"))
        return self.way_to(f"../{file}", None, "")

    def way_to(self, target: str, cuda: int | None, inner: str) -> str:
        """Returns the relative path to `target` from a binary in `binary_folder(cuda, inner)`.

        `target` is relative to the import package.
        """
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
    """Returns the plan for a platform, or raises `UnsupportedError` if the recipe excludes it."""
    if platform.name not in recipe.by_platform:
        raise UnsupportedError(
            f"{recipe.name} has no build for {platform.name}\n"
            f"  Why: {recipe.unsupported[platform.name]}\n"
            f"  Built for: {', '.join(recipe.by_platform)}",
            hint=f"pass one of those to --platform, or change {recipe.file}.",
        )
    return Plan(recipe, platform, toolchain, launcher, rebuilds)
