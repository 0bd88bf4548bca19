"""Differentiates a module of IR: runs our own passes, then Enzyme, then our final passes.

The passes are in the package `ir`, whose docstring explains terms such as rule and mark.
"""

import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from buildtool.base import cache, files, platforms, process
from buildtool.base.errors import CompileError
from buildtool.compile.enzyme import clang, engine
from buildtool.compile.enzyme.ir.findings import Problem, SourceFinding
from buildtool.inputs import conda
from buildtool.toolchain.zig import install

Half = Literal["cpu", "ptx", "cuda"]
"""The kind of code in a module: for a CPU, a C++ source's GPU pass, or CUDA's device half."""

# The passes load this LLVM library, which is the same release as zig's clang.
_LLVM = ("libllvm22==22.1.8",)
_LIBRARIES = {"linux": "lib/libLLVM.so.22.1", "macos": "lib/libLLVM.22.1.dylib"}

_HERE = Path(__file__).resolve().parent
_START = (
    "import sys; sys.path.append(sys.argv.pop(1));"
    " from buildtool.compile.enzyme.ir.main import main; main(*sys.argv[1:])"
)
_RULE_FLAGS = (
    *("-march=sm_60", "--cuda-feature=+ptx63", "-std=c++20", "-O2", "-fno-exceptions"),
    *("-fno-builtin", "-fno-convergent-functions", "-fno-strict-aliasing", "-w"),
    *("-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"),
)


class Differentiated(NamedTuple):
    """IR that has its derivatives, and the warnings to show to the user."""

    ir: str
    warnings: list[str]


def differentiate(ir: str, half: Half, system: str, source: Path) -> Differentiated:
    """Returns the IR with each `__enzyme_*` call replaced by a derivative, and any warnings.

    `system` is the target's triple without its processor. Raises `CompileError` for code that
    cannot be differentiated correctly.
    """
    with cache.scratch() as folder:
        ir, report = _run("before", ir, half, folder, source)
        _raise_errors(source, _findings(report))
        warnings: list[str] = []
        if report["needs_enzyme"]:
            try:
                ir, warnings = engine.differentiate(
                    ir, system, source, report["requests"], vectorize=half == "cpu"
                )
            except engine.EnzymeError as error:
                # If Enzyme failed on a line that our passes had flagged, report our finding
                # instead, because it explains more.
                marked = (each for each in report["findings"] if each[0] in error.places)
                _raise_errors(source, _findings({"findings": [(*each[:2], ()) for each in marked]}))
                raise
        ir, report = _run("after", ir, half, folder, source)
    found = _findings(report)
    _raise_errors(source, found)
    return Differentiated(
        ir, [*(f"{_told(each)}. Next: {each.problem.hint}" for each in found), *warnings]
    )


def _run(
    stage: str, ir: str, half: Half, folder: Path, source: Path
) -> tuple[str, Mapping[str, Any]]:
    """Runs the passes "before" or "after" Enzyme in a child process. Returns the IR and report."""
    library = conda.environment(_LLVM) / _LIBRARIES[platforms.host().system]
    files.write_file(folder / "module.ll", ir)
    start = (sys.executable, "-I", "-S", "-c", _START, str(_HERE.parents[2]))
    process.run(
        [*start, stage, str(library), str(_rules(for_gpu=half != "cpu")), half],
        what=f"rewriting {source.name} {stage} Enzyme",
        cwd=folder,
        hint="this is a fault in buildtool. Please report it, with the source.",
    )
    return (folder / "result.ll").read_text("utf-8"), json.loads(
        (folder / "report.json").read_bytes()
    )


def _rules(*, for_gpu: bool) -> Path:
    """Returns a folder with the IR of each file of built-in rules."""
    sources = sorted((_HERE / "rules").glob("*.cc"))

    def fill(folder: Path) -> None:
        command = [*clang.gpu_clang(_RULE_FLAGS), *["-DFOR_GPU"] * for_gpu, *map(str, sources)]
        install.run(command, what="compiling the built-in derivatives", cwd=folder)
        # Module flags, such as the size of `wchar_t`, would clash with those of the target.
        for file in list(folder.glob("*.ll")):
            lines = file.read_text("utf-8").splitlines(keepends=True)
            files.write_file(file, "".join(each for each in lines if not each.startswith("!llvm.")))

    ours = ("buildtool/compile/enzyme/rules", "buildtool/compile/enzyme/rewriting.py")
    return cache.entry("enzyme", cache.digest("rules", for_gpu, install.VERSION), fill, ours=ours)


def _findings(report: Mapping[str, Any]) -> list[SourceFinding]:
    """Returns the findings that apply: those with no marks, or whose marks are all active."""
    active = set(report.get("active", ()))
    found = (
        SourceFinding(place, Problem(*problem))
        for place, problem, marks in report["findings"]
        if active.issuperset(marks)
    )
    return list(dict.fromkeys(found))


def _raise_errors(source: Path, found: Iterable[SourceFinding]) -> None:
    if errors := [each for each in found if each.problem.is_error]:
        hints = dict.fromkeys(each.problem.hint for each in errors)
        raise CompileError(
            f"{source} cannot be differentiated rightly\n"
            + "\n".join(f"  {_told(each)}" for each in errors),
            hint="\n  Next: ".join(hints),
        )


def _told(finding: SourceFinding) -> str:
    return ": ".join(filter(None, (finding.place, finding.problem.message)))
