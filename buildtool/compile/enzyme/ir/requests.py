"""Finds the calls that ask for a derivative, and gathers the code that they differentiate."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from buildtool.compile.enzyme.ir import findings
from buildtool.compile.enzyme.ir.flow import closure
from buildtool.compile.enzyme.ir.kinds import Sort
from buildtool.compile.enzyme.ir.modules import IrModule
from buildtool.compile.enzyme.ir.values import IrValue
from buildtool.compile.enzyme.ir.work import Preparation

FORWARD, REVERSE, SPLIT = "forward", "reverse", "split"
"""The modes of differentiation.

`SPLIT` accompanies one of the other two when the function and its derivative run in separate calls.
"""

_MODES = {
    "__enzyme_autodiff": {REVERSE},
    "__enzyme_augmentfwd": {REVERSE, SPLIT},
    "__enzyme_reverse": {REVERSE, SPLIT},
    "__enzyme_virtualreverse": {REVERSE, SPLIT},
    "__enzyme_fwddiff": {FORWARD},
    "__enzyme_fwdsplit": {FORWARD, SPLIT},
}
# The most rounds of inlining to try. It limits how many helper functions or pointers may stand
# between a function's name and its call.
_INDIRECTIONS = 6
# The LLVM passes that simplify a function before it is analyzed. Jump threading removes the switch
# that clang emits to leave a scope that has variables.
TIDY = "sroa,early-cse,instsimplify,simplifycfg,jump-threading,simplifycfg,early-cse,adce"


class DerivativeRequest(NamedTuple):
    """A call such as `__enzyme_autodiff`, with the function to differentiate and the modes."""

    call: IrValue
    function: IrValue
    modes: set[str]


def needs_enzyme(module: IrModule) -> bool:
    """Returns whether the module declares any `__enzyme_*` function for Enzyme to replace."""
    return any("__enzyme_" in each.name and not each.is_defined for each in module.functions)


def find(module: IrModule) -> list[DerivativeRequest]:
    """Returns every call in the module that asks for a derivative."""
    found = []
    for function in module.functions:
        modes = next((modes for name, modes in _MODES.items() if name in function.name), None)
        for call in function.calls if modes and not function.is_defined else ():
            given = call.arguments[function.has("sret", 0) :]
            found += [
                DerivativeRequest(call, each.without_casts(), modes or set()) for each in given[:1]
            ]
    return found


def resolve(work: Preparation) -> None:
    """Inlines helpers until each request names the function to differentiate directly.

    A source may pass that function through wrappers, as a pointer. On a GPU, a request is reported
    if its function still has neither a body nor a rule.
    """
    for _ in range(_INDIRECTIONS):
        unknown = [each.call for each in find(work.module) if each.function.sort != Sort.FUNCTION]
        if not unknown:
            break
        for call in (call for each in unknown for call in each.function.calls):
            _mark_for_inlining(call)
        work.module.optimize("always-inline,globaldce,function(sroa,early-cse)")
    for request in find(work.module) if work.is_gpu else ():
        if not (request.function.is_defined or request.function in work.ruled):
            work.report(request.call, findings.UNKNOWN_FUNCTION)


def bodies(work: Preparation) -> dict[IrValue, set[str]]:
    """Returns each function whose instructions Enzyme differentiates, with the modes."""
    found: dict[IrValue, set[str]] = {}
    remembered = functools.cache(callees)
    for request in find(work.module):
        for function in reached(work, request, remembered):
            found.setdefault(function, set()).update(request.modes)
    return found


def reached(
    work: Preparation,
    request: DerivativeRequest,
    called_by: Callable[[IrValue], list[IrValue]] | None = None,
) -> list[IrValue]:
    """Returns the functions whose bodies Enzyme differentiates for one request.

    The search stops at a function that has rules for the request's modes. `called_by` may replace
    `callees` with a cached version.
    """

    def opened(functions: Iterable[IrValue]) -> list[IrValue]:
        return [
            each
            for each in functions
            if each.sort == Sort.FUNCTION
            and each.is_defined
            and not request.modes - {SPLIT} <= work.ruled.get(each, set())
        ]

    return closure(
        opened([request.function]), lambda function: opened((called_by or callees)(function))
    )


def callees(function: IrValue) -> list[IrValue]:
    """Returns the functions that `function` calls directly, once for each call."""
    named = (each.callee for each in function.instructions)
    return [each for each in named if each and each.sort == Sort.FUNCTION]


def callers(function: IrValue) -> list[IrValue]:
    """Returns `function` itself, and every function that calls it directly or indirectly."""
    return closure([function], lambda each: (call.function for call in each.calls))


def flatten(work: Preparation) -> None:
    """Inlines the calls in differentiated functions, unless the callee recurses or has a rule.

    Later passes need this to see which memory a pointer refers to, and what a loop does.
    """
    for _ in range(_INDIRECTIONS):
        found = bodies(work)
        inlined = {each for each in found if each not in work.ruled and not _recurs(each)}
        calls = [each for body in found for each in body.instructions if each.callee in inlined]
        if not calls:
            return
        for call in calls:
            _mark_for_inlining(call)
        work.module.optimize("always-inline")
        for function in bodies(work):
            work.module.optimize("mem2reg,early-cse", function)


def _recurs(function: IrValue) -> bool:
    return any(function in callers(call.function) for call in function.calls)


def _mark_for_inlining(call: IrValue) -> None:
    call.remove("noinline")
    call.add("alwaysinline")
