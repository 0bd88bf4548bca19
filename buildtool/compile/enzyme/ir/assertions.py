"""Keeps `assert` working inside a derivative.

Enzyme assumes that a path that never returns is never taken, so it would drop the check.
"""

from buildtool.compile.enzyme.ir import kinds
from buildtool.compile.enzyme.ir.building import IrBuilder, new_block
from buildtool.compile.enzyme.ir.kinds import Op
from buildtool.compile.enzyme.ir.values import IrValue, condition, constant, successors, terminator
from buildtool.compile.enzyme.ir.work import HIDDEN_MEMORY, Preparation

# What `assert` calls with glibc and musl, on Windows, on macOS and on a GPU.
HANDLERS = ("__assert_fail", "_assert", "_wassert", "__assert_rtn", "__assertfail")


def keep(work: Preparation, function: IrValue) -> None:
    """Replaces each branch to a failed assertion with a call that checks it in hidden code."""
    failures = {
        each.block: each
        for each in function.instructions
        if each.callee_name in HANDLERS and all(given.is_constant for given in each.arguments)
    }
    for block in function.blocks:
        test, branch = condition(block), terminator(block)
        if test is None or branch.op != Op.BR:
            continue
        for side, following in enumerate(successors(block)):
            if following in failures and terminator(following).op == Op.UNREACHABLE:
                failure = failures[following]
                check = _checker(work, failure, fails_if=side == 0)
                IrBuilder(branch, failure).call(check, test, *failure.arguments)
                branch.set_operand(0, constant(test.type, side))
                break
    work.module.optimize("simplifycfg", function)


def _checker(work: Preparation, failure: IrValue, *, fails_if: bool) -> IrValue:
    """Returns a hidden function that repeats the call `failure` if its condition is `fails_if`.

    The function takes the condition first, and then the arguments of that call.
    """
    parameters = [kinds.integer(1), *(each.type for each in failure.arguments)]
    outside, inside = work.hidden_function(kinds.named("Void"), parameters)
    outside.add("memory", value=HIDDEN_MEMORY)
    test, *arguments = inside.parameters
    start, fails, passes = (new_block(inside) for _ in range(3))
    sides = (fails.block, passes.block)[:: 1 if fails_if else -1]
    IrBuilder(start).build("CondBr", test, *sides)
    IrBuilder(fails).call(work.in_hidden(failure.operands[-1]), *arguments)
    IrBuilder(passes).build("RetVoid")
    start.erase()
    passes.erase()
    return outside
