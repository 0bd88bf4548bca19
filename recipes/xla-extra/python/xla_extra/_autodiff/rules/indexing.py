"""Gradients of reads and writes at computed indices, which may repeat or be out of range."""

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from ..indices import Indexing
from ..inspection import attribute, combiner
from ..tensors import Tensor, compare, convert, tensors, total, where, widen
from .model import Contribution, Rule

_ADD = "stablehlo.add"
_PADDING = ("edge_padding_low", "edge_padding_high", "interior_padding")


def _dynamic_slice(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    starts = list(op.operands)[1:]

    def add_to(gradient: Tensor) -> Tensor:
        window = Tensor(hlo.dynamic_slice(gradient, starts, dy.shape)) + dy
        return Tensor(hlo.dynamic_update_slice(gradient, window, starts))

    return [add_to]


def _dynamic_update_slice(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    _, update, *starts = tensors(op.operands)
    window = Tensor(hlo.dynamic_slice(dy, starts, update.shape))
    return [Tensor(hlo.dynamic_update_slice(dy, update.like(0), starts)), window]


def _pad(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    x, fill = tensors(op.operands)
    low, high, gaps = (attribute(op, name) for name in _PADDING)
    is_padding = hlo.pad(
        compare(x.like(0), "NE", 0), compare(fill.like(0), "EQ", 0), low, high, gaps
    )
    inner = Tensor(hlo.pad(dy, fill.like(0), [-n for n in low], [-n for n in high], [0] * x.rank))
    dx = Tensor(hlo.slice(inner, [0] * x.rank, inner.shape, [gap + 1 for gap in gaps]))
    return [dx, total(where(Tensor(is_padding), dy), range(x.rank))]


def _gather(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    return [lambda gradient: Indexing.of_gather(op).clamped().scatter(gradient, dy, _ADD)]


def _scatter(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Returns the gradients of a scatter that the rewrites have left.

    Such a scatter adds, subtracts, takes a maximum or minimum, or replaces at unique indices.
    """
    at, how = Indexing.of_scatter(op), combiner(op)
    operand, _, updates = tensors(op.operands)
    if how in ("maximum", "minimum"):
        y = Tensor(op.result)
        stays, wins = compare(operand, "EQ", y), compare(updates, "EQ", at.gather(y))
        wide = widen(dy)
        winners = at.scatter(convert(stays, wide.dtype), convert(wins, wide.dtype), _ADD)
        share = convert(wide / winners, dy.dtype)
        return [where(stays, share), None, where(wins, at.gather_in_range(share))]
    by_update = at.gather_in_range(dy)
    by_operand = at.scatter(dy, updates.like(0), None) if how == "replace" else dy
    return [by_operand, None, -by_update if how == "subtract" else by_update]


def _top_k(op: ir.Operation, dy: Tensor, _: Tensor) -> list[Contribution]:
    at = Indexing.along(Tensor(op.operands[0]).shape, Tensor(op.results[1]), dy.rank - 1)
    return [lambda gradient: at.scatter(gradient, dy, _ADD)]


RULES: dict[str, Rule] = {
    "@mhlo.topk": _top_k,
    "chlo.top_k": _top_k,
    "stablehlo.dynamic_slice": _dynamic_slice,
    "stablehlo.dynamic_update_slice": _dynamic_update_slice,
    "stablehlo.gather": _gather,
    "stablehlo.pad": _pad,
    "stablehlo.scatter": _scatter,
}
