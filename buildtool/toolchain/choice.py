"""The toolchains that `--toolchain` names."""

import shutil
from collections.abc import Callable, Mapping

from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from buildtool.toolchain import ToolchainName
from buildtool.toolchain.model import Toolchain
from buildtool.toolchain.system.discovery import find_toolchain
from buildtool.toolchain.zig.toolchain import ZigToolchain

_TOOLCHAINS: Mapping[ToolchainName, Callable[[Platform, str | None], Toolchain]] = {
    "zig": ZigToolchain,
    "system": find_toolchain,
}


def create(name: ToolchainName, platform: Platform, launcher: str | None = None) -> Toolchain:
    """Returns the named toolchain for a platform.

    `launcher` is a program such as ccache, which goes before each compile command.
    """
    program = launcher and shutil.which(launcher)
    if launcher and not program:
        raise UsageError(
            f"the compiler launcher '{launcher}' is not on PATH",
            hint="install it, or build without --launcher.",
        )
    return _TOOLCHAINS[name](platform, program)


def embedded(platform: Platform) -> Toolchain:
    """Returns zig's toolchain, which every installation has, for compiling buildtool's own code."""
    return ZigToolchain(platform)
