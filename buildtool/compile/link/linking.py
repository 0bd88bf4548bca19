"""Runs the linker once, for a file that goes into a wheel."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from buildtool.base import cache, process, reads
from buildtool.base.dependency import Dependency
from buildtool.base.errors import CompileError
from buildtool.base.platforms import BinaryFormat
from buildtool.compile import advice
from buildtool.compile.languages import TRANSLATORS
from buildtool.compile.model import Job
from buildtool.compile.steps import Steps
from buildtool.plan import Plan
from buildtool.recipe.kinds import kind_of
from buildtool.recipe.model import Binary, Library
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.languages import C
from buildtool.toolchain.model import Link

_ORIGIN: Mapping[BinaryFormat, str] = {"elf": "$ORIGIN", "macho": "@loader_path"}
_OWN_NAME: Mapping[BinaryFormat, tuple[str, str]] = {
    "elf": ("-soname", "{file}"),
    "macho": ("-install_name", "@rpath/{file}"),
    "pe": ("--out-implib", "{import_library}"),
}


def link(
    job: Job,
    given: Sequence[Argument],
    output: Path,
    cwd: Path,
    *,
    is_shared: bool,
    is_cxx: bool,
    run_folders: Sequence[str] = (".",),
) -> None:
    """Links `output` with its run path and, for a library, its soname or the equivalent.

    `run_folders` are the folders of the libraries that it needs, relative to its own folder. A
    failure raises `CompileError` with a hint that fits the linker's output.
    """
    binary_format = job.plan.platform.binary_format
    arguments = flags.parse(["-shared"] * is_shared)
    if origin := _ORIGIN.get(binary_format):
        paths = (f"{origin}/{folder}".removesuffix("/.") for folder in run_folders)
        arguments += (flags.linker_option("-rpath", path) for path in paths)
    if is_shared:
        option, value = _OWN_NAME[binary_format]
        import_library = output.with_name(import_library_name(output.name))
        name = value.format(file=output.name, import_library=import_library)
        arguments.append(flags.linker_option(option, name))
    usual = "add what is missing to the recipe's sources, links, uses, stubs or ldflags."
    try:
        finished = job.toolchain.link(Link([*arguments, *given], output, cwd, is_cxx))
    except CompileError as error:
        hint = advice.for_output(job, error.hint)(error.message)
        raise CompileError(error.message, hint=hint) from None
    if finished.returncode:
        raise CompileError(
            f"linking {output.name} failed\n{process.tail(finished.output)}",
            hint=advice.for_output(job, usual)(finished.output),
        )


def import_library_name(dll_name: str) -> str:
    """Returns the file name of a DLL's import library."""
    return f"{dll_name.removesuffix('.dll')}.lib"


def package_mark(plan: Plan) -> str:
    """Returns a short hash of the import name, which tells this package's files from another's."""
    return cache.digest(plan.recipe.import_name)[:8]


def content_of(path: str) -> str | None:
    """Returns the hash of a link's input, and notes the read.

    The result is `None` for a missing file, and for a relative path, which the linker searches for.
    """
    if not os.path.isabs(path):
        return None
    try:
        content = cache.file_digest(path)
    except OSError:
        content = None
    reads.note("file" if content else "absent", path)
    return content


def compile_generated(
    steps: Steps, binary: Binary, dependencies: Sequence[Dependency]
) -> list[str]:
    """Compiles the C sources that the dependencies add to a binary, and returns the objects.

    The recipe's flags are meant for its own sources, so they are not applied here.
    """
    sources = [str(path) for each in dependencies for path in each.sources]
    if not sources:
        return []
    plain = Library(binary.name) if kind_of(binary).is_shared else Binary(binary.name)
    translator = TRANSLATORS[C](replace(steps.job, openmp=None), plain, C)
    return steps.compile([(translator, source) for source in sources])
