"""Works around three bugs in how Enzyme applies a rule to a call."""

from buildtool.compile.enzyme.ir import requests
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.findings import Problem
from buildtool.compile.enzyme.ir.kinds import Op
from buildtool.compile.enzyme.ir.values import IrValue
from buildtool.compile.enzyme.ir.work import Preparation

_CONSTANT_FOR_RULE = Problem(
    "Enzyme mixes up the results of a rule if its function is differentiated directly, with an"
    " enzyme_const argument",
    "differentiate another function that calls this one.",
)


def pin(work: Preparation) -> None:
    """Rewrites the calls of functions that have rules, so that Enzyme applies the rules correctly.

    One case cannot be rewritten and is reported instead: a request that differentiates such a
    function directly, when it takes several numbers and an argument is `enzyme_const`.
    """
    found = requests.find(work.module)
    has_forward_mode = any(requests.FORWARD in each.modes for each in found)
    for function in work.ruled:
        count = sum(each.type.is_real for each in function.parameters)
        takes_more = len(function.parameters) > 1 and function.result_type.has_real
        if count > 1 or (count and takes_more and has_forward_mode):
            for call in function.calls:
                _tie_numbers(work, call)
        for request in (each for each in found if count > 1 and each.function == function):
            markers = (each.address for each in request.call.arguments if each.op == Op.LOAD)
            if any("enzyme_const" in each.without_casts().name for each in markers):
                work.report(request.call, _CONSTANT_FOR_RULE)
    # Reverse mode crashes if it postpones such a call until the reverse pass. Passing the result to
    # `hold`, which does nothing, forces the call to run in the forward pass.
    for function in (each for each in work.ruled if each.result_type.is_real):
        for call in (each for each in function.calls if each.op == Op.CALL):
            IrBuilder(call.following, call).call(work.rule("hold", call.type), call)


def _tie_numbers(work: Preparation, call: IrValue) -> None:
    """Makes all the numbers of a call active if one is, by adding zeros that depend on them all.

    This avoids two bugs. If a constant argument comes before an active one, reverse mode gives the
    active one the constant's derivative. Forward mode ignores the rule if a number is the constant
    0.
    """
    builder = IrBuilder(call)
    numbers = {index: each for index, each in enumerate(call.arguments) if each.type.is_real}
    zeros = [builder.call(work.rule("zero", each.type), each) for each in numbers.values()]
    for index, number in numbers.items():
        tied = number
        for zero in zeros:
            tied = builder.build("FAdd", tied, builder.build("FPCast", zero, number.type))
        call.set_operand(index, tied)
