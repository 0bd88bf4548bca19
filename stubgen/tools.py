"""Runs the embedded compiler on generated sources. Nothing is linked, so no runtime is built."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path

from buildtool.base import files
from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from buildtool.toolchain import choice, flags
from buildtool.toolchain.running import run_compiler
from buildtool.toolchain.zig import install
from stubgen.targets import target_for

# The C object must not depend on a compiler's support library, a C runtime or a debugger.
_CFLAGS = (
    # The code runs only once for each symbol, and -Os compiles in a third of the time of -O2.
    "-Os",
    "-fno-inline",
    "-g0",
    "-DNDEBUG",
    "-ffreestanding",
    "-fno-stack-protector",
    "-fno-ident",
    "-fasynchronous-unwind-tables",
    "-fno-addrsig",
)


def compile_source(source: Path, platform: Platform) -> Path:
    """Compiles C or assembly into an object file beside it."""
    target, toolchain = target_for(platform), choice.embedded(platform)
    output = source.with_suffix(target.format.object_suffix)
    # Line markers, which -P drops, would double the assembler's time.
    options = (*_CFLAGS, *target.cflags) if source.suffix == ".c" else ("-P",)
    given = flags.parse([*options, "-c", source.name, "-o", output.name])
    run_compiler(toolchain, given, is_cxx=False, what=f"compiling {source.name}", cwd=source.parent)
    return output


def make_archive(archive: Path, objects: Iterable[Path], platform: Platform) -> None:
    """Makes a reproducible static library of object files that are in its own folder."""
    layout = target_for(platform).format.archive_format
    command = ["ar", f"--format={layout}", "rcsD", archive.name, *(o.name for o in objects)]
    install.run(command, what=f"making {archive.name}", cwd=archive.parent)


def make_import_library(definition: Path, platform: Platform) -> Path:
    """Makes an import library beside a `.def` file, and returns its path."""
    install.make_import_library(
        definition, library := definition.with_suffix(".lib"), platform.arch
    )
    return library


def deliver(made: Iterable[Path], out: Path) -> None:
    """Copies finished files into the user's folder."""
    try:
        for file in made:
            files.copy_file(file, out / file.name)
    except OSError as error:
        is_file = error.errno == errno.EEXIST
        raise UsageError(
            f"cannot write to {out}: {os.strerror(errno.ENOTDIR) if is_file else error.strerror}",
            hint="name a writable folder with free space.",
        ) from None
