"""Gradients of elementwise operations that have corners, or that only change a number's form."""

from jaxlib.mlir import ir

from ..inspection import RESHAPES, combiner, producer, splat, users
from ..regions import clone
from ..tensors import Tensor, apply, broadcast, compare, conj, convert, real, tensors, total, where
from .model import Contribution, Rule

_SUMS = {"stablehlo.add", "stablehlo.subtract", "stablehlo.negate"}
_SMOOTH = _SUMS | {
    f"stablehlo.{name}" for name in ("convert", "exponential", "log", "log_plus_one", "multiply")
}


def _extreme(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Gives the gradient of a maximum or minimum to the operand that won. A tie halves it."""
    first, second = tensors(op.operands)
    share = where(compare(first, "EQ", second), dy * 0.5, dy)
    return [where(compare(x, "EQ", Tensor(op.result)), share) for x in (first, second)]


def _clamp(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Gives the gradient to `x` strictly between the bounds, and otherwise to the bound.

    Either bound may be a scalar.
    """
    low, x, high = (broadcast(each, dy.shape) for each in tensors(op.operands))
    is_high = compare(x, "GE", high) | compare(low, "GE", high)
    is_low = compare(x, "LE", low) & ~is_high
    parts = [where(mask, dy) for mask in (is_low, ~(is_low | is_high), is_high)]
    return [
        part if operand.rank == dy.rank else total(part, range(dy.rank))
        for part, operand in zip(parts, tensors(op.operands), strict=True)
    ]


def _abs(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Returns the gradient of `abs`, with a slope at 0 that depends on how the result is used.

    That slope matters where a smooth function is made of corners that cancel. It is normally 1, to
    suit formulas that choose a side by `x >= 0`. A maximum has the mean of its two slopes at a tie,
    so where one is added, as in softplus, `abs` takes its own mean slope, which is 0.
    """
    [x] = tensors(op.operands)
    if x.is_complex or _is_added_to_extreme(op.result):
        return [where(compare(x, "NE", 0), convert(dy, x.dtype) * apply("stablehlo.sign", x))]
    return [where(compare(x, "GE", 0), dy, -dy)]


def _is_added_to_extreme(value: ir.Value, depth: int = 6) -> bool:
    return depth > 0 and any(
        (user.name in _SUMS and _has_extreme_term(user.result, value))
        or (user.name in _SMOOTH and _is_added_to_extreme(user.result, depth - 1))
        for user in users(value)
    )


def _has_extreme_term(value: ir.Value, known: ir.Value, depth: int = 4) -> bool:
    """Says whether a sum has a maximum or a minimum among its terms, apart from `known`."""
    if value == known or depth == 0 or (op := producer(value)) is None:
        return False
    if op.name in _SUMS:
        return any(_has_extreme_term(each, known, depth - 1) for each in op.operands)
    return op.name in ("stablehlo.maximum", "stablehlo.minimum")


def _complex_sign(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Returns the gradient of `x / |x|`. Only the part of `dy` along the unit circle counts."""
    x, y = tensors([*op.operands, op.result])
    along = dy - y * convert(real(conj(y) * dy), y.dtype)
    return [where(compare(x, "NE", 0), along / (x * conj(y)))]


def _sqrt(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Returns the gradient of `sqrt`, which is infinite at zero except in a norm.

    A norm, the root of a sum of squares, has a corner at zero and gets the subgradient zero.
    """
    y = Tensor(op.result)
    gradient = dy / conj(y * 2)
    return [
        where(compare(y, "NE", 0), gradient) if _is_sum_of_squares(op.operands[0]) else gradient
    ]


def _is_sum_of_squares(value: ir.Value) -> bool:
    waiting, seen = [value], set()
    while waiting:
        if (value := waiting.pop()) in seen:
            continue
        if (number := splat(value)) is not None:
            if number < 0:
                return False
            continue
        seen.add(value)
        op = producer(value)
        if op is None or (terms := _terms(op)) is None:
            return False
        waiting += terms
    return True


def _terms(op: ir.Operation) -> list[ir.Value] | None:
    """Returns what must be sums of squares for the result to be one, or None if it cannot be."""
    operands, name = list(op.operands), op.name.partition(".")[2]
    if name == "square" or (name in ("multiply", "dot_general") and operands[0] == operands[1]):
        return []
    if name == "power" and splat(operands[1]) == 2:
        return []
    if name == "real" and (product := producer(operands[0], "stablehlo.multiply")):
        conjugate = producer(product.operands[1], "stablehlo.complex")
        part = conjugate and producer(conjugate.operands[0], "stablehlo.real")
        return [] if part and part.operands[0] == product.operands[0] else None
    if name == "divide":
        return None if (splat(operands[1]) or 0) < 0 else operands[:1]
    if name == "reduce" and combiner(op) == "add":
        return operands[:1]
    if name == "select":
        return operands[1:]
    is_kept = name in ("add", "convert", "multiply", "transpose") or op.name in RESHAPES
    return operands if is_kept else None


def _same_operation(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Returns the gradient of an operation that is simply applied to `dy` as well."""
    return [Tensor(clone(op, {op.operands[0]: dy}).result)]


RULES: dict[str, Rule] = {
    "chlo.conj": lambda op, dy: [conj(dy)],
    "chlo.next_after": lambda op, dy: [dy],
    "sdy.sharding_constraint": _same_operation,
    "stablehlo.abs": _abs,
    "stablehlo.clamp": _clamp,
    "stablehlo.convert": lambda op, dy: [convert(dy, op.operands[0].type.element_type)],
    "stablehlo.maximum": _extreme,
    "stablehlo.minimum": _extreme,
    "stablehlo.optimization_barrier": lambda op, *dys: dys,
    "stablehlo.reduce_precision": _same_operation,
    "stablehlo.sign": _complex_sign,
    "stablehlo.sqrt": _sqrt,
}
