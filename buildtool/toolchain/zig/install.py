"""Finds zig's files, and runs its bundled tools."""

import functools
import importlib.util
import shutil
import sys
from pathlib import Path

from buildtool.base import cache, files, process, progress
from buildtool.base.errors import UnsupportedError

VERSION, LLVM_VERSION = "0.17.1", "22.1.0"
# These variables are removed, because they would put this machine's headers, libraries or settings
# into a cross build.
ENVIRONMENT: dict[str, str | None] = dict.fromkeys(
    (
        *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH", "LIBRARY_PATH"),
        *("OBJCPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS", "COMPILER_PATH", "SDKROOT"),
        *("NIX_CFLAGS_COMPILE", "NIX_CFLAGS_LINK", "NIX_LDFLAGS", "ZIG_LIBC", "ZIG_LIB_DIR"),
        *("LIB", "LINK", "_LINK_", "LLD_REPRODUCE", "MACOSX_DEPLOYMENT_TARGET"),
    )
)
DLLTOOL_MACHINES = {"x86_64": "i386:x86-64", "aarch64": "arm64"}


def folder() -> Path:
    """Returns zig's folder in the cache, which is copied from the `ziglang` package on first use.

    Build trees refer to the copy, so that they outlive each of pip's throwaway environments.
    """
    return _folder_in(cache.root())


def executable() -> str:
    """Returns the path of the `zig` program."""
    return str(folder() / ("zig.exe" if sys.platform == "win32" else "zig"))


def library_dir() -> Path:
    """Returns the folder that holds zig's headers and the sources of its runtimes."""
    return folder() / "lib"


def with_cache(scratch: Path) -> dict[str, str | None]:
    """Returns the environment for zig's own commands, with intermediate files in `scratch`."""
    places = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(scratch))
    return {**ENVIRONMENT, **places}


def shared_environment() -> dict[str, str | None]:
    """Returns the environment for the tools that zig compiles on first use, such as `rc`.

    All builds share the compiled tools. They are built without optimization, which is quick.
    """
    return {**with_cache(cache.root() / "zig-tools" / VERSION), "ZIG_DEBUG_CMD": "1"}


def run(arguments: process.Command, *, what: str, cwd: Path, hint: str = "") -> process.Finished:
    """Runs one of LLVM's tools, such as `ar`, `dlltool`, `clang` or `lld-link`."""
    return process.run([executable(), *arguments], what=what, cwd=cwd, env=ENVIRONMENT, hint=hint)


def make_import_library(definition: Path, library: Path, arch: str) -> None:
    """Writes the Windows import library for a `.def` file."""
    command = ["dlltool", "-m", DLLTOOL_MACHINES[arch], "-d", definition.name, "-l", str(library)]
    run(command, what=f"making {library.name}", cwd=definition.parent)


@functools.cache
def _folder_in(_cache_root: Path) -> Path:
    key = f"zig-{VERSION}"
    return cache.entry("toolchain", key, _copy_from_package, verify=False, ours=False).resolve()


def _copy_from_package(destination: Path) -> None:
    package = importlib.util.find_spec("ziglang")
    source = Path(package.origin).parent if package and package.origin else None
    # importlib.metadata would add a tenth to the start of every link.
    if source is None or not source.with_name(f"ziglang-{VERSION}.dist-info").exists():
        raise UnsupportedError(
            f"the compiler, ziglang {VERSION}, is not installed in this environment",
            hint=f"run `pip install ziglang=={VERSION}`, or pass --toolchain system.",
        )
    with progress.task("putting zig into the cache (once)"):
        shutil.copytree(source, destination, copy_function=files.link_or_copy, dirs_exist_ok=True)
