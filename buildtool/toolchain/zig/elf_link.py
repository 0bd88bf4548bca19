"""Links for Linux, with LLVM's linker."""

from collections.abc import Sequence
from pathlib import Path

from buildtool.base import process
from buildtool.base.platforms import Platform
from buildtool.toolchain.model import Link
from buildtool.toolchain.zig import link_options, lld
from buildtool.toolchain.zig.runtime import linux

_DEFAULTS = (
    *("--eh-frame-hdr", "--gc-sections", "--as-needed", "-O2", "-z", "now"),
    # These match GNU ld, which accepts a version script that names an absent symbol, and keeps a
    # section that the code reaches only through __start_NAME.
    *("--undefined-version", "-z", "nostart-stop-gc"),
)
# gcc works around this erratum too.
_BY_ARCH = {"aarch64": ("--fix-cortex-a53-843419",)}
_FROM_THE_COMPILER = {"-rdynamic": "--export-dynamic", "-s": "-s", "-static": "-Bstatic"}


def link(platform: Platform, job: Link, libraries: Sequence[Path]) -> process.Finished:
    """Links an ELF file, and returns the linker's outcome whether or not it succeeded.

    `libraries` are the parts of the runtime that this link needs besides the C library.
    """
    options = {argument.option for argument in job.arguments}
    given: list[str] = []
    for argument in link_options.relevant(job.arguments, platform):
        if argument.option == "-Wl,require-defined":
            given += ("-u", argument.value)  # LLVM's linker has only this weaker form.
        elif argument.is_for_linker or argument.option in ("", "-l", "-L"):
            given += argument.words
        elif argument.option in _FROM_THE_COMPILER:
            given.append(_FROM_THE_COMPILER[argument.option])
    words = [f"--lto-O{link_options.optimization_level(job.arguments)}", "-o", str(job.output)]
    if "-r" in options:
        return lld.run("ld.lld", [*words, "-r", *given], job)

    runtime = linux.runtime(platform)
    words += (*_DEFAULTS, "-z", f"max-page-size={platform.page_size}")
    words += _BY_ARCH.get(platform.arch, ())
    start = [runtime.begin]
    if "-shared" in options:
        words.append("-shared")
    else:
        words += ["-no-pie" if "-no-pie" in options else "-pie", "-z", "stack-size=16777216"]
        words.append(f"--dynamic-linker={runtime.loader}")
        start.insert(0, runtime.start)
    if options & {"-nostdlib", "-nostartfiles"}:
        start = []
    takes_defaults = link_options.takes_default_libraries(job.arguments)
    last = [*libraries, *runtime.libraries] if takes_defaults else []
    private = (f"--exclude-libs={path.name}" for path in last if path.suffix == ".a")
    restored = ("--no-whole-archive", "-Bdynamic", "--as-needed")
    return lld.run(
        "ld.lld", [*words, *private, *map(str, start), *given, *restored, *map(str, last)], job
    )
