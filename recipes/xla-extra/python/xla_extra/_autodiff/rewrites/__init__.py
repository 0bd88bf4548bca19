"""Replaces operations by others that compute the same, and whose gradients are right."""

from collections.abc import Mapping, Sequence

from jaxlib.mlir import ir

from ..activity import Active, find_active
from ..inspection import attribute, kind_of, walk
from . import cpu_calls, formulas, indexing, products, reductions, small_floats
from .masks import guard_selects
from .model import Rewrite

REWRITES: dict[str, Rewrite] = {
    **formulas.REWRITES,
    **indexing.REWRITES,
    **products.REWRITES,
    **reductions.REWRITES,
}


def rewrite(main: ir.Operation, inputs: Sequence[ir.Value]) -> Active:
    """Rewrites until nothing changes, and returns the values that are active then."""
    # A client lacks the targets of these calls, so they are replaced even if they are not active.
    _apply(cpu_calls.REWRITES, list(walk(main)), set())
    while True:
        active = find_active(main, inputs)
        candidates = [op for op in walk(main) if not active.isdisjoint(op.results)]
        if not any(_apply(each, candidates, active) for each in (REWRITES, small_floats.REWRITES)):
            guard_selects(main, active)
            return active


def straighten_convolutions(main: ir.Operation) -> None:
    """Rewrites each convolution that reverses its window to reverse its kernel instead.

    Enzyme's gradients reverse their windows, for which XLA has no fast code on the CPU.
    """
    reversing = [op for op in walk(main) if any(attribute(op, "window_reversal", ()))]
    _apply(products.REWRITES, reversing, set())


def _apply(table: Mapping[str, Rewrite], candidates: list[ir.Operation], active: Active) -> bool:
    """Rewrites each candidate that has an entry in the table, and says whether any changed."""
    replaced = []
    for op in candidates:
        if (function := table.get(kind_of(op))) is None:
            continue
        with ir.InsertionPoint(op), op.location:
            results = function(op, active)
        if results is not None:
            for old, new in zip(op.results, results, strict=True):
                old.replace_all_uses_with(new)
                if old in active:
                    active.add(new)
            replaced.append(op)
    for op in replaced:
        op.erase()
    return bool(replaced)
