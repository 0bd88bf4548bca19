"""Takes a reduction with any region apart, into a tree of that region's operations.

A tree has no division, so the gradient of a product is exact where factors are zero.
"""

import math
from collections.abc import Sequence

from jaxlib.mlir import ir

from ..activity import Active
from ..inspection import attribute, body_of, combiner, is_small_float, splat
from ..regions import vectorize
from ..tensors import Tensor, broadcast, cut, other_axes, reshape, tensors, transpose
from ..windows import Window, padded, windows_of
from .model import Replacement, Rewrite

_IDENTITIES = {"maximum": -math.inf, "minimum": math.inf}
# Pooling's rule visits each element of each window, which is too slow for a cumulative maximum.
_MOST_OVERLAP = 64


def _reduce(op: ir.Operation, active: Active) -> Replacement:
    is_simple = combiner(op) in ("add", *_IDENTITIES) and not is_small_float(op.results[0])
    if is_simple and op.operands[1] not in active:
        return None
    inputs, axes = tensors(op.operands)[: len(op.results)], attribute(op, "dimensions")
    shape, count = Tensor(op.results[0]).shape, math.prod(inputs[0].shape[axis] for axis in axes)
    if count == 0:
        return _starts(op, shape)
    order = [*sorted(axes), *other_axes(inputs[0].rank, axes)]
    rows = [reshape(transpose(x, order), [count, *shape]) for x in inputs]
    tails = []
    while count > 1:
        if count % 2:
            count -= 1
            tails.append(_cut(rows, 0, count, count + 1))
        rows = _combine(op, _cut(rows, 0, 0, count, 2), _cut(rows, 0, 1, count, 2))
        count //= 2
    result = _starts(op, shape)
    for part in (rows, *reversed(tails)):
        result = _combine(op, result, [reshape(x, shape) for x in part])
    return result


def _reduce_window(op: ir.Operation, active: Active) -> Replacement:
    windows = windows_of(op)
    if _has_pooling_rule(op, windows) and op.operands[1] not in active:
        return None
    operands, count = tensors(op.operands), len(op.results)
    values = [
        padded(x, windows, start) for x, start in zip(operands, operands[count:], strict=False)
    ]
    for axis, window in enumerate(windows):
        values = _slide(op, values, axis, window)
    return _combine(op, _starts(op, values[0].shape), values)


def _has_pooling_rule(op: ir.Operation, windows: Sequence[Window]) -> bool:
    how = combiner(op)
    if how not in _IDENTITIES:
        return how == "add"
    return (
        splat(op.operands[1]) == _IDENTITIES[how]
        and all(each.base_dilation == each.dilation == 1 for each in windows)
        and math.prod(each.size / each.stride for each in windows) <= _MOST_OVERLAP
    )


def _slide(op: ir.Operation, values: list[Tensor], axis: int, window: Window) -> list[Tensor]:
    """Reduces the windows along one axis, in a logarithmic number of operations.

    It reduces runs of 1, 2, 4... elements, and joins the runs whose bits are set in the window's
    size.
    """
    room = values[0].shape[axis] - window.span + 1
    result: list[Tensor] = []
    for bit in range(window.size.bit_length()):
        if bit:
            shift, length = window.dilation << (bit - 1), values[0].shape[axis]
            left, right = _cut(values, axis, 0, length - shift), _cut(values, axis, shift, length)
            values = _combine(op, left, right)
        if window.size >> bit & 1:
            start = window.size % (1 << bit) * window.dilation
            run = _cut(values, axis, start, start + room, window.stride)
            result = _combine(op, result, run) if result else run
    return result


def _starts(op: ir.Operation, shape: Sequence[int]) -> list[Tensor]:
    """Returns the reduction's initial values, broadcast to `shape`."""
    return [broadcast(start, shape) for start in tensors(op.operands)[len(op.results) :]]


def _combine(op: ir.Operation, left: list[Tensor], right: list[Tensor]) -> list[Tensor]:
    return vectorize(op, body_of(op), [*left, *right])


def _cut(values: list[Tensor], axis: int, start: int, stop: int, step: int = 1) -> list[Tensor]:
    return [cut(x, axis, start, stop, step) for x in values]


REWRITES: dict[str, Rewrite] = {
    "stablehlo.reduce": _reduce,
    "stablehlo.reduce_window": _reduce_window,
}
