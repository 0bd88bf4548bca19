"""The entry point of the process that runs the passes before Enzyme, or those after it.

It reads module.ll and writes result.ll, in the current folder. The first stage also writes
hidden.ll and report.json, which the second stage reads.
"""

import json
from pathlib import Path

from buildtool.compile.enzyme.ir import api, finish, requests
from buildtool.compile.enzyme.ir.findings import NEEDS_FORWARD_LAUNCH
from buildtool.compile.enzyme.ir.modules import IrModule
from buildtool.compile.enzyme.ir.prepare import prepare
from buildtool.compile.enzyme.ir.work import Preparation, place_of

_REPORT, _HIDDEN = Path("report.json"), Path("hidden.ll")


def before_enzyme(module: IrModule, rules: Path, kind: str) -> None:
    """Prepares the module for Enzyme, and writes the hidden code and the report of findings."""
    work = Preparation(module, IrModule.empty(), is_gpu=kind != "cpu")
    users_allocators = [name for name in ("malloc", "realloc") if module.function(name)]
    libraries = [IrModule.read(rules / name) for name in ("math.ll", "threads.ll")]
    prepare(work, libraries, IrModule.read(rules / "runtime.ll"), is_cuda=kind == "cuda")
    work.hidden.write(_HIDDEN)
    report = {
        "needs_enzyme": requests.needs_enzyme(module),
        "users_allocators": users_allocators,
        "requests": [place_of(each.call) for each in requests.find(module)],
        "findings": work.findings,
    }
    _REPORT.write_text(json.dumps(report), "utf-8")


def after_enzyme(module: IrModule, rules: Path, kind: str) -> None:
    """Makes Enzyme's output ready to compile, and adds the active marks to the report."""
    report = json.loads(_REPORT.read_text("utf-8"))
    report["active"] = active = finish.active_marks(module)
    # The derivative of a maximum goes to the thread whose number equals the result of an earlier
    # launch. Both launches must therefore round alike, which rules out fused multiply-adds.
    if any(
        tuple(problem) == NEEDS_FORWARD_LAUNCH and marks[0] in active
        for _, problem, marks in report["findings"]
    ):
        finish.forbid_fusing(module)
    hidden = [IrModule.read(each) for each in (rules / "runtime.ll", _HIDDEN)]
    finish.link_hidden(module, hidden, report["users_allocators"])
    finish.name_deletes(module)
    finish.restore_variables(module, is_gpu=kind != "cpu")
    api.number("StripModuleDebugInfo", module)
    module.optimize("always-inline,globaldce")
    if kind != "cpu":
        finish.call_libdevice(module)
    _REPORT.write_text(json.dumps(report), "utf-8")


def main(stage: str, library: str, rules: str, kind: str) -> None:
    """Runs one stage, "before" or "after", on module.ll.

    `library` is the path of LLVM's shared library, and `rules` is the folder with the IR of the
    built-in rules. `kind` is "cpu", "ptx" or "cuda", as in `rewriting.Half`.
    """
    api.load(library)
    module = IrModule.read(Path("module.ll"))
    {"before": before_enzyme, "after": after_enzyme}[stage](module, Path(rules), kind)
    module.write(Path("result.ll"))
