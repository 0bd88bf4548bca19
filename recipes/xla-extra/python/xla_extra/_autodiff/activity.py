"""Finds the active values: those that depend on a chosen input and that affect an output.

Only they get a gradient, so an operation that has no derivative does no harm anywhere else.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from jaxlib.mlir import ir

from .inspection import body_of, captures, is_float, returned, users, walk
from .shifts import cancelled_shift

Active = set[ir.Value]

_STEP_FUNCTIONS = frozenset(
    f"stablehlo.{name}" for name in ("ceil", "floor", "round_nearest_afz", "round_nearest_even")
)


def find_active(main: ir.Operation, inputs: Iterable[ir.Value]) -> Active:
    """Returns the values in `main` that depend on `inputs` and affect a floating-point output."""
    later, earlier = defaultdict(list), defaultdict(list)
    everything = list(walk(main))
    shifts = (cancelled_shift(op) for op in everything if _is_exponent(op))
    cancelled = {shift for shift in shifts if shift is not None}
    for op in everything:
        for source, target in _flows(op):
            if source not in cancelled and _can_pass(op, source.type, target.type):
                later[source].append(target)
                earlier[target].append(source)
    outputs = [value for value in returned(body_of(main)) if is_float(value.type)]
    return _reach(inputs, later) & _reach(outputs, earlier)


def _is_exponent(op: ir.Operation) -> bool:
    """Says whether an operation is the subtraction in `exp(x - shift)`."""
    return op.name == "stablehlo.subtract" and any(
        user.name == "stablehlo.exponential" for user in users(op.result)
    )


def _flows(op: ir.Operation) -> Iterator[tuple[ir.Value, ir.Value]]:
    """Yields each pair of values where the operation makes the second from the first."""
    if op.name == "stablehlo.while":
        body = body_of(op, 1)
        yield from zip(op.operands, body.arguments, strict=True)
        yield from zip(returned(body), body.arguments, strict=True)
        yield from zip(body.arguments, op.results, strict=True)
    elif op.name in ("stablehlo.case", "stablehlo.if"):
        for region in op.regions:
            yield from zip(returned(region.blocks[0]), op.results, strict=True)
    elif op.name in ("stablehlo.optimization_barrier", "stablehlo.sort"):
        yield from zip(op.operands, op.results, strict=True)
    elif len(op.results) and not _is_step_function(op):
        sources = [*op.operands, *(captures(op) if len(op.regions) else ())]
        yield from ((source, result) for source in sources for result in op.results)


def _is_step_function(op: ir.Operation) -> bool:
    if op.name == "stablehlo.sign":
        return not isinstance(op.result.type.element_type, ir.ComplexType)
    return op.name in _STEP_FUNCTIONS


def _can_pass(op: ir.Operation, source: ir.Type, target: ir.Type) -> bool:
    """Says whether a small change in a value of one type can show in a value of the other.

    An integer that holds the bits of a float changes with that float. Such integers count as
    active, so that a gradient through them is refused instead of being silently zero.
    """
    if isinstance(target, ir.ShapedType) and (0 in target.shape or _integer_width(target) == 1):
        return False
    is_same_class = bool(_integer_width(source)) == bool(_integer_width(target))
    return is_same_class or op.name == "stablehlo.bitcast_convert"


def _integer_width(kind: ir.Type) -> int:
    is_integer = isinstance(kind, ir.ShapedType) and isinstance(kind.element_type, ir.IntegerType)
    return int(kind.element_type.width) if is_integer else 0


def _reach(starts: Iterable[ir.Value], edges: Mapping[ir.Value, list[ir.Value]]) -> Active:
    waiting, found = list(starts), set()
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting += edges[value]
    return found
