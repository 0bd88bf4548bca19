"""Reads, checks and creates the tables that register rules with Enzyme.

A table is a global variable that lists functions, with a name like `__enzyme_register_gradient_f`.
"""

import re
from collections.abc import Mapping

from buildtool.compile.enzyme.ir import api, kinds, requests, signatures
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.findings import Problem, SourceFinding
from buildtool.compile.enzyme.ir.flow import bases, closure
from buildtool.compile.enzyme.ir.kinds import GENERIC, Linkage, Op, Sort, TypeShape
from buildtool.compile.enzyme.ir.modules import IrModule
from buildtool.compile.enzyme.ir.requests import FORWARD, REVERSE
from buildtool.compile.enzyme.ir.values import IrValue
from buildtool.compile.enzyme.ir.work import Preparation, name_of, place_of, place_of_function

# Maps the prefix of a table's name to the modes that it serves and how many functions it must list.
_KINDS = {
    "__enzyme_register_gradient": ({REVERSE}, 3),
    "__enzyme_register_derivative": ({FORWARD}, 2),
    "__enzyme_register_splitderivative": ({FORWARD}, 3),
    "__enzyme_inactivefn": ({FORWARD, REVERSE}, 1),
    "__enzyme_inactivenoblockfn": ({FORWARD, REVERSE}, 1),
    "__enzyme_function_like": ({FORWARD, REVERSE}, 1),
    "__enzyme_allocation_like": ({FORWARD, REVERSE}, 1),
    "__enzyme_nofree": (set(), 1),
}
TABLE_NAME = re.compile(rf"(?:{'|'.join(_KINDS)})\w*")
PARKED = "__parked_"
"""Temporarily replaces `__enzyme_` in a variable's name, so that Enzyme ignores the variable."""

_SIGNATURES = "docs/enzyme.md gives a rule's signatures."


def register(module: IrModule, kind: str, *functions: IrValue) -> None:
    """Adds a table that lists `functions`. `kind` is the prefix of its name."""
    entries = api.handle("ConstArray2", kinds.pointer(), api.array(functions), len(functions))
    module.add_variable(f"{kind}.{functions[0].name}", IrValue(entries).type, GENERIC, entries)


def register_rule(module: IrModule, function: IrValue, *rules: IrValue) -> None:
    """Registers a rule for `function`, adapted to the arguments that Enzyme passes.

    `rules` is either reverse mode's two functions or forward mode's one. They must take each
    integer parameter once.
    """
    is_tangent = len(rules) == 1
    _state_types(function)
    fitted = (
        signatures.with_doubled_integers(module, function, each, doubles_numbers=is_tangent)
        for each in rules
    )
    kind = "derivative" if is_tangent else "gradient"
    register(module, f"__enzyme_register_{kind}", function, *fitted)


def _state_types(function: IrValue) -> None:
    """Tells Enzyme the type of each of a function's integer and floating-point parameters.

    Forward mode ignores a rule if it cannot deduce the type of a constant argument.
    """
    for index, parameter in enumerate(function.parameters):
        if parameter.type.shape == TypeShape.INTEGER:
            function.add("enzyme_type", parameter=index, value="{[-1]:Integer}")
        elif parameter.type.is_real:
            function.add("enzyme_type", parameter=index, value=f"{{[-1]:Float@{parameter.type}}}")


def read(work: Preparation) -> list[tuple[str, list[IrValue]]]:
    """Finds the source's tables, and returns the name and the functions of each usable one.

    Enzyme gets a copy of each table whose function this module defines or calls. The original is
    emptied and renamed but not deleted, because CUDA's runtime looks up each `__device__` variable.
    """
    found = []
    for table in work.module.variables:
        named = TABLE_NAME.search(table.name)
        if not (named and table.is_defined):
            continue
        modes, count = next(each for start, each in _KINDS.items() if start in table.name)
        start = IrValue(api.handle("GetInitializer", table))
        parts = closure([start], lambda each: [] if each.is_global else each.operands)
        functions = [each for each in _leaves(start) if each.sort == Sort.FUNCTION]
        table.rename(table.name.replace("__enzyme_", PARKED))
        api.do("SetInitializer", table, api.handle("ConstNull", table.value_type))
        if not api.number("IsExternallyInitialized", table):
            table.set_linkage(Linkage.INTERNAL)
        # The host's stand-in for a `__device__` variable has no value.
        if any(api.number("IsUndef", each) for each in parts):
            continue
        if len(functions) < count:
            message = f"{named[0]} does not list {count} functions by their names"
            work.findings.append(SourceFinding("", Problem(message, _SIGNATURES)))
            continue
        found.append((named[0], functions))
        if functions[0].is_defined or functions[0].calls:
            work.ruled.setdefault(functions[0], set()).update(modes)
            functions[0].remove("alwaysinline")
            functions[0].add("noinline")
            work.module.add_variable(named[0], start.type, GENERIC, start)
        elif count > 1 and functions[1].is_defined and not functions[0].name.startswith("_Z"):
            problem = Problem(
                f"{named[0]} is for {name_of(functions[0])}, which nothing calls by that name. The"
                " compiler may have put an instruction in its place",
                "wrap it in a function of your own, and register the rule for that one.",
            )
            work.findings.append(SourceFinding(place_of_function(functions[1]), problem))
    return found


def _leaves(value: IrValue) -> list[IrValue]:
    """Returns the globals and scalars that a constant is made of, in order."""
    parts = [] if value.is_global else value.operands
    return [leaf for part in parts for leaf in _leaves(part)] or [value]


def check(
    work: Preparation, name: str, functions: list[IrValue], bodies: Mapping[IrValue, set[str]]
) -> None:
    """Checks the rule in the table `name`, and reports one that Enzyme would ignore or crash on.

    It also adapts the rule to Enzyme's parameters, and places marks for the faults that show only
    once Enzyme has run. An unused table is deleted if any of its rules has no body.
    """
    function, *rules = functions
    is_gradient, is_derivative = "_gradient" in name[:26], "register_derivative" in name
    modes = {mode for call in function.calls for mode in bodies.get(call.function, ())}
    modes |= {
        mode
        for each in requests.find(work.module)
        if each.function == function
        for mode in each.modes
    }
    if not modes and not all(each.is_defined for each in rules):
        api.do("DeleteGlobal", work.module.variable(name))
    if not modes or not (is_gradient or is_derivative):
        return
    if problem := _fit(work, name, functions, is_gradient=is_gradient):
        work.findings.append(SourceFinding(place_of_function(function), problem))
        return
    lacking = modes & {FORWARD, REVERSE} - work.ruled[function]
    if lacking and function.is_defined and not function.name.startswith("_ZN9buildtool"):
        problem = Problem(
            f"{name_of(function)} has no rule for {lacking.pop()} mode, so its body is"
            " differentiated there",
            f"register one for each mode. {_SIGNATURES}",
            is_error=False,
        )
        work.findings.append(SourceFinding(place_of_function(function), problem))
    if function.is_defined and not lacking and signatures.is_plain(function):
        _watch_body(work, function)
    if is_gradient and rules[1].is_defined and signatures.is_plain(function):
        _watch_constant_pointers(work, function, rules[1])


def _fit(
    work: Preparation, name: str, functions: list[IrValue], *, is_gradient: bool
) -> Problem | None:
    """Checks a rule's signatures, and returns the problem if there is one.

    A rule that takes each integer once is registered again, behind wrappers that take it twice.
    """
    function, *rules = functions
    if work.is_gpu and (missing := [each for each in rules if not each.is_defined]):
        return Problem(
            f"the rule for {name_of(function)} names {name_of(missing[0])}, which has no code for"
            " the GPU",
            "define it in this file, as a __device__ function.",
        )
    if not signatures.is_plain(function):
        return None
    short, long = (
        signatures.wanted(function, doubles_numbers=not is_gradient, doubles_integers=each)
        for each in (False, True)
    )
    first = [each.type for each in signatures.given(rules[0])]
    start = long if first == long else short
    seed = [function.result_type] * function.result_type.has_real
    for rule, (wanted, tapes) in zip(rules, ((start, 0), (start + seed, 1)), strict=False):
        given = [each.type for each in signatures.given(rule)]
        if given[: len(wanted)] != wanted or (len(given) > len(wanted) and not tapes):
            told = ", ".join([*map(str, wanted), *["and then any tape"] * tapes])
            return Problem(
                f"{name_of(rule)} takes ({', '.join(map(str, given))}), but as a rule for"
                f" {name_of(function)} it must take ({told})",
                _SIGNATURES,
            )
    _state_types(function)
    if start != long:
        api.do("DeleteGlobal", work.module.variable(name))
        register_rule(work.module, function, *rules[: 1 + is_gradient])
    return None


def _watch_body(work: Preparation, function: IrValue) -> None:
    """Places marks in a function's body, to detect a call in which Enzyme did not use its rule.

    When Enzyme cannot use a rule, it silently differentiates the body, which activates the marks.
    """
    problem = Problem(
        f"Enzyme cannot use the rule for {name_of(function)} in one of its calls",
        "in forward mode, pass each of its pointers with enzyme_dup. In reverse mode, do not ask"
        " for the result of the function itself, but of another that calls it.",
    )
    for parameter in function.parameters:
        if parameter.type.is_pointer or parameter.type.is_real:
            work.report_if_active(function.instructions[0], problem, parameter)


def _watch_constant_pointers(work: Preparation, function: IrValue, reverse: IrValue) -> None:
    """Places marks where a reverse rule may write derivatives for a pointer that has none.

    For such a pointer, Enzyme passes the pointer itself in place of the pointer to its derivatives,
    so the write would corrupt the values.
    """
    problem = Problem(
        f"the rule for {name_of(function)} writes derivatives for a pointer that has none, and"
        " would overwrite the numbers themselves",
        "pass that pointer with enzyme_dup, or write only if the rule's two pointers differ.",
    )
    pointers = [each for each in signatures.given(reverse) if each.type.is_pointer]
    count = sum(each.type.is_pointer for each in function.parameters)
    pairs = dict(zip(pointers[1 : 2 * count : 2], pointers[: 2 * count : 2], strict=True))
    for each in reverse.instructions:
        writes = each.op in (Op.STORE, Op.RMW, Op.CMPXCHG)
        places = [each.address] if writes else each.arguments if each.callee else []
        for base in (base for place in places for base in bases(place)):
            values = pairs.get(base)
            if values and values.type == base.type and (writes or values not in places):
                IrBuilder(each).call(work.rule("active_if_same"), values, base, work.marks)
                work.findings.append(SourceFinding(place_of(each), problem, (work.marks,)))
                work.marks += 1
    if not reverse.has("noinline"):
        reverse.add("alwaysinline")
