"""Runs the embedded clang on some headers, as they are compiled for one platform."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache, process, reads
from buildtool.base.platforms import Platform
from buildtool.freshness import tracer
from buildtool.toolchain import choice, flags
from buildtool.toolchain.flags import Argument

PROBE = "probe.c"

_PREPROCESSING = ("-D", "-U", "-include", "-imacros", *flags.HEADER_DIR_OPTIONS)
_LAYOUT = ("-fshort-", "-fpack-", "-fsigned-", "-funsigned-", "-fms-")
# These define macros, such as `__AVX2__` or `_OPENMP`, by which a header may choose a layout.
_DEFINING = ("-m", "-std=", "-ansi", "-fopenmp", "-pthread", "-ffast-math", "-ffinite-math-only")


@dataclass(frozen=True)
class HeaderCompiler:
    """Compiles C code that includes the given headers, for one platform."""

    platform: Platform
    headers: Sequence[Path]
    given: Sequence[Argument]
    """Compile flags. Only those that affect preprocessing or the layout of types are used."""

    def run(self, *options: str, code: str = "", check: bool = True) -> process.Finished:
        """Runs clang with `options` on `code`, as the file `PROBE`, with the headers included."""
        toolchain = choice.embedded(self.platform)
        words = [word for header in self.headers for word in ("-include", str(header))]
        words += (f"-I{header.parent}" for header in self.headers)
        own = filter(_affects_declarations, self.given)
        every = [*own, *flags.parse([*words, "-w", "-ferror-limit=0", *options, PROBE])]
        program, command = toolchain.compiler(is_cxx=False).command(every)
        with reads.recording() as recording, cache.scratch() as work:
            (work / PROBE).write_text(code, "utf-8")
            with tracer.traced(tracer.new_trace()):
                finished = process.run(
                    [*program, *command],
                    what="reading the headers of package.bindings",
                    cwd=work,
                    env=toolchain.environment,
                    hint="they have to compile as C, in the order given, with the include-dirs and"
                    " cflags of the recipe's libraries.",
                    check=check,
                    is_logged=False,
                )
        reads.replay(recording.reads, is_complete=recording.is_complete)
        return finished


def _affects_declarations(flag: Argument) -> bool:
    is_for_cxx = flag.option == "-std=" and "++" in flag.value
    is_wanted = flag.option in _PREPROCESSING or flag.option.startswith((*_LAYOUT, *_DEFINING))
    return (is_wanted or flag.option == "-Xclang") and not is_for_cxx
