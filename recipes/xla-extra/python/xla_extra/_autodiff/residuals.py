"""Gives a backward region the values that it needs from its forward region, which it cannot see.

What is cheap is computed again. The rest are residuals, which the forward region has to save.
"""

from collections.abc import Callable

from jaxlib.mlir import ir

from .inspection import ELEMENTWISE, RESHAPES, block_of, is_float, operations, producer, walk
from .regions import clone, erase_unused

_FREE = RESHAPES | {"stablehlo.constant", "stablehlo.iota", "stablehlo.transpose"}
_SLICES = ("stablehlo.dynamic_slice", "stablehlo.slice")
_LONGEST_CHAIN = 16


def connect(forward: ir.Block, backward: ir.Block, load: Callable[[ir.Value], ir.Value]) -> None:
    """Replaces every use of the forward block's values in the backward block.

    A cheap value is computed again. Any other is a residual, and `load` returns its saved copy.
    """
    erase_unused(backward)
    new: dict[ir.Value, ir.Value] = {}

    def restore(value: ir.Value, depth: int = 0) -> ir.Value:
        if block_of(value) != forward:
            return value
        if value not in new:
            op = producer(value)
            if op is not None and depth < _LONGEST_CHAIN and _is_cheap(op):
                operands = {each: restore(each, depth + 1) for each in op.operands}
                new[value] = clone(op, operands).result
            else:
                new[value] = load(value)
        return new[value]

    for outer in operations(backward):
        with ir.InsertionPoint(outer):
            for op in walk(outer):
                for index, operand in enumerate(op.operands):
                    op.operands[index] = restore(operand)


def _is_cheap(op: ir.Operation) -> bool:
    if op.name in _SLICES:
        return bool(block_of(op.operands[0]) != op.block)
    if op.name in ELEMENTWISE:
        sources = [each for each in op.operands if block_of(each) == op.block]
        is_index = not op.result.type.rank and not any(is_float(each.type) for each in op.operands)
        return is_index or not sources
    return op.name in _FREE
