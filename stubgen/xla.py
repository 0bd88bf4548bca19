"""Writes stubs in the form of XLA's own stub generator, for which the user supplies a resolver."""

import tempfile
from pathlib import Path

from buildtool.base import platforms
from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from stubgen import checks, render, tools
from stubgen.model import Library


def platform_for(target: str) -> Platform:
    """Returns the platform for a Linux architecture, as XLA names it, or for a platform's name."""
    for pattern in (f"{target}-linux-gnu", target):
        if len(found := platforms.matching(pattern)) == 1:
            return found[0]
    raise UsageError(
        f"unknown target '{target}'",
        hint="use x86_64, aarch64, powerpc64le, or a platform such as win-x64.",
    )


def generate_xla(library: Library, platform: Platform | str, out: Path | str) -> tuple[Path, ...]:
    """Writes `NAME.inc` and `NAME.tramp.S`, and for Windows `NAME.tramp.obj`.

    The functions keep their order, which is that of the slots in `_NAME_tramp_table`.
    """
    platform = platform_for(platform) if isinstance(platform, str) else platform
    name = library.name
    functions = [symbol.name for symbol in library.symbols if symbol.kind == "function"]
    checks.check_names(name, functions, platform)
    slots = {function: slot for slot, function in enumerate(functions)}
    # Not in the cache, which a build system's sandbox may not let us write to.
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        made = [work / f"{name}.inc", work / f"{name}.tramp.S"]
        made[0].write_bytes("".join(f"  {render.c_string(f)},\n" for f in functions).encode())
        made[1].write_bytes(render.trampolines(name, slots, platform, xla=True).encode())
        if platform.binary_format == "pe":
            made.append(tools.compile_source(made[1], platform))
        tools.deliver(made, Path(out))
    return tuple(Path(out, file.name) for file in made)
