"""Builds one C++ runtime for all the binaries of a wheel, which no other package can see.

Exceptions, error categories and locales only cross between libraries that share their runtime.
Windows and macOS bind each symbol to a named library. ELF has one namespace for the whole process,
so another copy of libc++, or libstdc++, could supply a symbol in place of ours. On ELF, each of the
runtime's symbols therefore gets a different first letter, and a version that belongs to the
package.

Wheels that call each other in C++ need one runtime between them. Each has a copy that is named
after the toolchain instead of the package, and the first copy to be loaded serves them all.
"""

import functools
import shutil
import string
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache, files, progress
from buildtool.base.dependency import Dependency
from buildtool.binary import rewrite
from buildtool.binary.objects import offered_symbols
from buildtool.binary.read import read_binary
from buildtool.compile import foreign_cxx
from buildtool.compile.link import exports, linking
from buildtool.compile.link.symbols import stripping_flags
from buildtool.compile.model import Job
from buildtool.compile.steps import Steps
from buildtool.toolchain import flags

# The linker sees the runtime's symbols under their original names, while the wheel's other
# libraries already refer to them by their new names.
_ELF_FLAGS = ("-Wl,--hash-style=sysv", "-Wl,--allow-shlib-undefined")


@dataclass(frozen=True)
class SharedRuntime:
    """The wheel's C++ runtime, as a shared library to link against."""

    dependency: Dependency
    bind: Callable[[Path], None]
    """Renames an ELF binary's runtime symbols. Call it on each binary linked with `dependency`."""

    def serves(self, binary: Path) -> bool:
        """Returns whether the binary imports any symbol from this runtime."""
        name = self.dependency.runtime_files[0].name
        return any((each.library or "").endswith(name) for each in read_binary(binary).imports)


def shared(steps: Steps) -> SharedRuntime | None:
    """Returns the wheel's C++ runtime, or `None` if the toolchain's is already a shared library."""
    job = steps.job
    archive = job.toolchain.exportable_cxx_library()
    if archive is None:
        return None
    platform = job.plan.platform
    mark = foreign_cxx.common_runtime(job) or linking.package_mark(job.plan)
    name, is_elf = platform.library_name(f"c++-{mark}"), platform.binary_format == "elf"

    @functools.cache
    def symbols() -> set[str]:
        return {export.name for export in read_binary(entry / "link" / name).exports}

    def bind(binary: Path) -> None:
        if is_elf:
            rewrite.replace_initials(binary, symbols().__contains__, _initial(mark))

    def fill(folder: Path) -> None:
        (folder / "link").mkdir()
        with cache.scratch() as work, progress.task(f"linking {name}"):
            _link(job, archive, folder / "link" / name, mark, work)
        shutil.copyfile(folder / "link" / name, folder / name)
        if is_elf:
            own = {export.name for export in read_binary(folder / name).exports}
            rewrite.replace_initials(folder / name, own.__contains__, _initial(mark))

    entry = cache.entry("cxx-runtimes", cache.digest(job.toolchain.identity, archive, name), fill)
    for_linker = linking.import_library_name(name) if platform.binary_format == "pe" else name
    dependency = Dependency(
        libraries=(entry / "link" / for_linker,),
        ldflags=("-nostdlib++", *(_ELF_FLAGS if is_elf else ())),
        runtime_files=(entry / name,),
    )
    return SharedRuntime(dependency, bind)


def _initial(mark: str) -> str:
    """Returns the letter that replaces the first character of each of the runtime's symbols."""
    return string.ascii_letters[int(mark, 16) % len(string.ascii_letters)]


def _link(job: Job, archive: Path, output: Path, mark: str, work: Path) -> None:
    whole, rest = flags.parse(["-Wl,--whole-archive", "-Wl,--no-whole-archive"])
    arguments = [whole, flags.input_file(archive), rest]
    if job.plan.platform.binary_format == "elf":
        # All of a C++ runtime's own names start with an underscore.
        files.write_file(work / "runtime.map", f"BUILDTOOL_{mark} {{ global: _*; local: *; }};\n")
        arguments.append(flags.linker_option(f"--version-script={work / 'runtime.map'}"))
        arguments += flags.parse(["-Wl,--hash-style=sysv", "-Wl,--no-gnu-unique"])
    elif job.plan.platform.binary_format == "pe":
        offered = {each.name: each for each in offered_symbols(archive)}
        arguments.append(exports.module_definition(map(exports.line_of, offered.values()), work))
    arguments = [*stripping_flags(job.plan), *arguments]
    linking.link(job, arguments, output, work, is_shared=True, is_cxx=False)
