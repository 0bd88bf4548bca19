"""Runs zig's clang before Enzyme, to turn source into LLVM IR, and after it, to make an object."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache, files, process
from buildtool.compile import recipe_flags, reproducible
from buildtool.compile.enzyme.ir.tables import TABLE_NAME
from buildtool.compile.model import Job
from buildtool.freshness import tracer
from buildtool.recipe.enzyme import Enzyme
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Compiler, Words
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.model import Toolchain
from buildtool.toolchain.running import run_compiler
from buildtool.toolchain.zig import install

Command = tuple[Words, list[str]]
CommandMaker = Callable[[list[Argument], list[str]], Command]
"""Builds a compile command from the step's flags and the words that name the source and output."""

_HERE = Path(__file__).resolve().parent

_DEFAULTS = (
    *("-std=c++20", "-O2", f"-I{_HERE / 'include'}"),
    # Without `errno`, math functions become the intrinsics that Enzyme has rules for.
    "-fno-math-errno",
    # Expand complex products and quotients inline, because Enzyme's rule for the library call
    # `__divdc3` is wrong.
    "-fcomplex-arithmetic=improved",
)
_TO_IR = (
    # Emit IR as for an optimized build, but run no passes. Enzyme needs the type information of
    # such a build, and does the optimizing itself.
    *("-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"),
    # Line tables let errors name a source line. They are stripped after Enzyme has run.
    *("-gline-tables-only", "-fdebug-compilation-dir=."),
)


@dataclass(frozen=True)
class FrontEnd:
    """One step's source, with the flags and the environment for compiling it to LLVM IR."""

    source: Path
    given: list[Argument]
    environment: Mapping[str, str | None]

    @classmethod
    def of(cls, job: Job, step: Enzyme, defaults: Sequence[str]) -> "FrontEnd":
        """Returns the front end for a step. The step's `cflags` follow `defaults`, and so win."""
        folders = [f"-I{job.inputs.path(folder)}" for folder in step.include_dirs]
        labels = reproducible.path_flags(job, {_HERE: "buildtool-enzyme"})
        own = recipe_flags.parse(job.toolchain, job.inputs, step.cflags)
        given = [*flags.parse([*_DEFAULTS, *defaults, *folders, *labels]), *own]
        return cls(job.inputs.path(step.source), given, reproducible.environment(job))

    def table_flags(self, command: CommandMaker, attributes: str) -> list[str]:
        """Returns `-D` flags that add `attributes` to each table of rules in the source.

        The attributes make clang emit a table that it would otherwise leave out. The tables' names
        are found by preprocessing the source.
        """
        names = sorted(set(TABLE_NAME.findall(self._run(command, ["-E", "-P", "-w"]))))
        return [f"-D{name}=__attribute__(({attributes})) {name}" for name in names]

    def to_ir(self, command: CommandMaker, more: Sequence[str]) -> str:
        """Compiles the source with the extra flags `more`, and returns its IR as text."""
        text = self._run(command, [*more, *_TO_IR])
        # Drop the lines before the target. They name the source's folder, and the IR goes into
        # cache keys.
        return text[text.index("\ntarget ") + 1 :]

    def _run(self, command: CommandMaker, last: list[str]) -> str:
        """Runs clang on the source under the tracer, and returns the text of its output file."""
        program, words = command(self.given, [*last, "-o", "output", str(self.source)])
        with cache.scratch() as folder:
            with tracer.traced(tracer.new_trace()):
                process.run(
                    [*program, *words],
                    what=f"compiling {self.source.name} for Enzyme",
                    cwd=folder,
                    env=self.environment,
                    hint="correct the source, or the step's cflags.",
                )
            return (folder / "output").read_text("utf-8", "replace")


def for_gpu(target: Sequence[str]) -> Compiler:
    """Returns the compiler for the GPU pass of a C++ source.

    It sees only clang's freestanding headers and those in `device_include`.
    """
    folders = (_HERE / "device_include", install.library_dir() / "include")
    headers = (word for folder in folders for word in ("-isystem", str(folder)))
    return Compiler((install.executable(), *gpu_clang(target)), ("-nostdinc", *headers))


def gpu_clang(target: Sequence[str]) -> list[str]:
    """Returns zig's arguments for running clang for NVIDIA GPUs, with the flags in `target`."""
    return ["clang", "-target", "nvptx64-nvidia-cuda", *target]


def to_object(ir: str, toolchain: Toolchain, out: Path, source: Path) -> None:
    """Compiles IR to the object file `out`. `source` is only used in messages."""
    with cache.scratch() as folder:
        files.write_file(folder / "module.ll", ir)
        given = flags.parse(["-O2", "-Wno-override-module", "-c", "module.ll", "-o", str(out)])
        what = f"compiling Enzyme's output for {source.name}"
        run_compiler(toolchain, given, is_cxx=False, what=what, cwd=folder)
