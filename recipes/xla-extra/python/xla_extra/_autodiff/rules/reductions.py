"""Gradients of maxima and minima over axes, and of pooling.

Plain sums go to Enzyme, and the rewrites take apart every other kind of reduction.
"""

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from ..inspection import attribute, combiner
from ..tensors import (
    Tensor,
    broadcast,
    combine_with,
    compare,
    convert,
    full,
    other_axes,
    tensors,
    total,
    where,
    widen,
)
from ..windows import padded, padding_of, windows_of
from .model import Contribution, Rule


def _extreme(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Gives the gradient to the maximum, or minimum. Equal ones share it evenly."""
    x, axes, wide = Tensor(op.operands[0]), attribute(op, "dimensions"), widen(dy)
    kept = other_axes(x.rank, axes)
    wins = compare(x, "EQ", broadcast(Tensor(op.result), x.shape, kept))
    share = convert(wide / total(convert(wins, wide.dtype), axes), dy.dtype)
    return [where(wins, broadcast(share, x.shape, kept))]


def _sum_pool(op: ir.Operation, dy: Tensor) -> Tensor:
    x, zero = Tensor(op.operands[0]), full([], dy.dtype, 0)
    windows = [
        window.transposed(*lengths)
        for window, *lengths in zip(windows_of(op), x.shape, dy.shape, strict=True)
    ]
    # XLA recognizes a cumulative sum by its padding, so that stays in the operation if it can.
    if any(each.base_dilation > 1 or min(each.low, each.high) < 0 for each in windows):
        dy = padded(dy, windows, zero)
        windows = [each._replace(low=0, high=0) for each in windows]
    sums = hlo.ReduceWindowOp(
        *([x.type], [dy], [zero], [each.size for each in windows]),
        window_strides=[each.stride for each in windows],
        window_dilations=[each.dilation for each in windows],
        padding=padding_of(windows),
    )
    combine_with(sums.body, "stablehlo.add", dy.dtype)
    return Tensor(sums.result)


def _extreme_pool(op: ir.Operation, dy: Tensor) -> Tensor:
    """Gives each window's gradient to its first maximum, or minimum."""
    (x, start), windows, zero = tensors(op.operands), windows_of(op), full([], dy.dtype, 0)
    x = padded(x, windows, start)
    spread = hlo.SelectAndScatterOp(
        *(x.type, x, dy, zero),
        window_dimensions=[each.size for each in windows],
        window_strides=[each.stride for each in windows],
    )
    with ir.InsertionPoint(block := spread.select.blocks.append(zero.type, zero.type)):
        first, second = tensors(block.arguments)
        hlo.return_([compare(first, "GE" if combiner(op) == "maximum" else "LE", second)])
    combine_with(spread.scatter, "stablehlo.add", dy.dtype)
    trimmed = [each._replace(low=-each.low, high=-each.high) for each in windows]
    return padded(Tensor(spread.result), trimmed, zero)


def _pool(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    return [_sum_pool(op, dy) if combiner(op) == "add" else _extreme_pool(op, dy)]


RULES: dict[str, Rule] = {"stablehlo.reduce": _extreme, "stablehlo.reduce_window": _pool}
