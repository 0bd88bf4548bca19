"""Keeps the side that a `select` does not take from spoiling the gradient.

That side gets a gradient of zero, but zero times an infinite slope is NaN. So its inputs are put
through a `select` on the same condition, which drops whatever comes back to them.
"""

from jaxlib.mlir import ir

from ..activity import Active
from ..inspection import ELEMENTWISE, is_float, producer, splat, users, walk
from ..tensors import Tensor, where

_FINITE_SLOPES = frozenset(
    f"stablehlo.{name}"
    for name in ["add", "convert", "maximum", "minimum", "negate", "select", "subtract"]
)


def guard_selects(main: ir.Operation, active: Active) -> None:
    """Guards both sides of every active `select`, and adds the new values to `active`."""
    for op in list(walk(main)):
        if op.name == "stablehlo.select" and op.result in active:
            for side in (1, 2):
                _guard(op, side, active)


def _guard(select: ir.Operation, side: int, active: Active) -> None:
    chain = _computed_only_for(select, side, active)
    if all(map(_has_finite_slope, chain)):
        return
    inside, guarded = {op.result for op in chain}, {}
    with ir.InsertionPoint(select):
        condition = Tensor(select.operands[0])
        is_taken = condition if side == 1 else ~condition
        for op in reversed(chain):
            for index, operand in enumerate(op.operands):
                if operand in active and operand not in inside:
                    if operand not in guarded:
                        guarded[operand] = where(is_taken, Tensor(operand), 1)
                        active.add(guarded[operand])
                    op.operands[index] = guarded[operand]
            op.move_before(select)


def _computed_only_for(select: ir.Operation, side: int, active: Active) -> list[ir.Operation]:
    """Returns the elementwise operations that only this side uses, each before its operands."""
    chain: dict[ir.Operation, None] = {}
    waiting, other = [select.operands[side]], select.operands[3 - side]
    while waiting:
        value = waiting.pop()
        op = producer(value)
        if op is None or op in chain or value not in active or value == other:
            continue
        is_plain = op.name in ELEMENTWISE - {"stablehlo.clamp"}
        is_private = all(user in chain or user == select for user in users(value))
        if is_plain and is_private and op.block == select.block and is_float(value.type):
            chain[op] = None
            waiting += op.operands
    return list(chain)


def _has_finite_slope(op: ir.Operation) -> bool:
    if op.name == "stablehlo.multiply":
        return any(splat(operand) is not None for operand in op.operands)
    if op.name == "stablehlo.divide":
        return bool(splat(op.operands[1]))
    return op.name in _FINITE_SLOPES
