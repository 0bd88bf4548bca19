"""Rewrites operations that choose where elements go, such as `sort`, into two steps.

The first step computes the choice, and the second only moves elements. The value and the gradient
use the same choice, so they agree even where XLA is free to make any.
"""

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from ..activity import Active
from ..indices import Indexing
from ..inspection import attribute, body_of, combiner, producer
from ..regions import clone, rebuild, repeat, vectorize
from ..tensors import (
    Tensor,
    broadcast,
    compare,
    convert,
    entry,
    full,
    iota,
    positions,
    reshape,
    tensor_type,
    tensors,
    where,
    with_entry,
)
from ..windows import padding_of, windows_of
from .model import Replacement, Rewrite


def _sort(op: ir.Operation, active: Active) -> Replacement:
    """Sorts the indices along with the inputs, and gathers each active result by those indices."""
    inputs, comparator = tensors(op.operands), body_of(op)
    axis = attribute(op, "dimension", -1) % inputs[0].rank
    order = iota(inputs[0].shape, axis)
    for _ in range(2):
        comparator.add_argument(tensor_type([], order.dtype), op.location)
    operands = [*inputs, order]
    *results, order = tensors(rebuild(op, operands, [each.type for each in operands]).results)
    at = Indexing.along(order.shape, order, axis)
    return [
        at.gather(x) if old in active else result
        for x, old, result in zip(inputs, op.results, results, strict=True)
    ]


def _approximate_top_k(op: ir.Operation, active: Active) -> Replacement:
    if len(op.results) != 2 or not (order := producer(op.operands[1], "stablehlo.iota")):
        return None
    x, chosen = Tensor(op.operands[0]), Tensor(clone(op, {}).results[1])
    return [Indexing.along(x.shape, chosen, attribute(order, "iota_dimension")).gather(x), chosen]


def _index_select(op: ir.Operation, active: Active) -> Replacement:
    x, starts = tensors(op.operands)
    axis, batch = attribute(op, "dim") % x.rank, list(range(attribute(op, "batch_dims")))
    sizes = [1 if each in (*batch, axis) else size for each, size in enumerate(x.shape)]
    after = axis + starts.rank - len(batch)
    windows = [*range(len(batch), axis), *range(after, Tensor(op.result).rank)]
    at = Indexing(x.shape, starts, sizes, windows, [axis], batch, batch, [axis], starts.rank)
    return [at.gather(x)]


def _scatter(op: ir.Operation, active: Active) -> Replacement:
    """Rewrites a scatter that has no gradient rule into operations that have one."""
    how, is_unique = combiner(op), attribute(op, "unique_indices", False)
    if how in ("add", "subtract", "maximum", "minimum") or (how == "replace" and is_unique):
        return None
    at, count, operands = Indexing.of_scatter(op), len(op.results), tensors(op.operands)
    updates = operands[count + 1 :]
    inputs = [convert(x, y.dtype) for x, y in zip(operands, tensors(op.results), strict=False)]
    if updates[0].size == 0:
        return inputs
    if how == "replace":
        return [_replace_once(at, inputs[0], updates[0])]
    if is_unique:
        new = vectorize(op, body_of(op), [*map(at.gather, inputs), *updates])
        return [at.scatter(x, update, None) for x, update in zip(inputs, new, strict=True)]
    return _update_in_turn(op, at, inputs, updates)


def _replace_once(at: Indexing, x: Tensor, updates: Tensor) -> Tensor:
    """Builds a replacing scatter whose indices may repeat, as a scatter that adds.

    Of several updates to one element, only the one that XLA keeps is added.
    """
    names = positions(updates)
    kept = at.scatter(full(x.shape, names.dtype, -1), names, None)
    # Adding a negative zero changes no number, not even the sign of a zero.
    winners = where(compare(at.gather(kept), "EQ", names), updates, -0.0)
    return at.scatter(where(compare(kept, "LT", 0), x, -0.0), winners, "stablehlo.add")


def _update_in_turn(
    op: ir.Operation, at: Indexing, inputs: list[Tensor], updates: list[Tensor]
) -> list[Tensor]:
    """Applies one update in each step of a loop, which is right for any region."""
    size, count = inputs[0].size, updates[0].size
    targets = reshape(at.gather_in_range(positions(inputs[0]), -1), [count])
    updates = [reshape(each, [count]) for each in updates]

    def step(index: Tensor, state: list[Tensor]) -> list[Tensor]:
        target = entry(targets, index)
        old = [entry(x, target) for x in state]
        new = vectorize(op, body_of(op), [*old, *(entry(each, index) for each in updates)])
        return [
            with_entry(x, target, where(compare(target, "GE", 0), after, before))
            for x, after, before in zip(state, new, old, strict=True)
        ]

    loop = repeat(count, [reshape(x, [size]) for x in inputs], step)
    return [reshape(x, at.shape) for x in tensors(loop.results)[1:]]


def _select_and_scatter(op: ir.Operation, active: Active) -> Replacement:
    x, source, start = tensors(op.operands)
    chosen, flat = _selected_positions(op), Tensor(op.result).size
    start = broadcast(convert(start, Tensor(op.result).dtype), [flat])
    at = Indexing.along([flat], reshape(chosen, [source.size]), 0)
    scatter = at.empty_scatter(start, convert(reshape(source, [source.size]), start.dtype))
    body_of(op, 1).append_to(scatter.regions[0])
    return [reshape(Tensor(scatter.result), x.shape)]


def _selected_positions(op: ir.Operation) -> Tensor:
    """Returns the position that each window selects. The padding has the position -1."""
    (x, source, _), windows = tensors(op.operands), windows_of(op)
    places = positions(x)
    starts = [full([], x.dtype, 0), full([], places.dtype, -1)]
    search = hlo.ReduceWindowOp(
        [tensor_type(source.shape, each.dtype) for each in starts],
        *([x, places], starts, [each.size for each in windows]),
        window_strides=[each.stride for each in windows],
        padding=padding_of(windows),
    )
    with ir.InsertionPoint(block := search.body.blocks.append(*[each.type for each in starts] * 2)):
        best, best_place, other, place = tensors(block.arguments)
        [stays] = vectorize(op, body_of(op), [best, other])
        stays = compare(place, "LT", 0) | (compare(best_place, "GE", 0) & stays)
        hlo.return_([where(stays, best, other), where(stays, best_place, place)])
    return Tensor(search.results[1])


REWRITES: dict[str, Rewrite] = {
    "@ApproxTopK": _approximate_top_k,
    "stablehlo.scatter": _scatter,
    "stablehlo.select_and_scatter": _select_and_scatter,
    "stablehlo.sort": _sort,
    "stablehlo.torch_index_select": _index_select,
}
