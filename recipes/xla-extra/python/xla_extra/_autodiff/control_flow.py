"""The gradients of loops and branches, which stay loops and branches.

Enzyme reverses only loops of one form, and is silently wrong for some others, so it is given their
bodies alone.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from . import residuals
from .inspection import body_of, captures, operations, returned, terminator
from .regions import rebuild, repeat, return_also
from .stacked import stacked_outputs
from .tensors import Tensor, compare, convert, entry, full, index_type, tensors, with_entry
from .trip_counts import Trips

if TYPE_CHECKING:
    from .backward import Backward


def _loop(op: ir.Operation, backward: "Backward") -> None:
    """Builds the gradient of a `while`, as a second loop that goes through the steps in reverse.

    The forward loop saves the values that the gradient needs, the residuals, on tapes: arrays with
    a row for each step. The reverse loop reads those from the end.
    """
    body, trips = body_of(op, 1), backward.trips[op]
    stacked = stacked_outputs(op, trips, backward.active)
    rows = {update: backward.gradient(op.results[index]) for index, update in stacked.items()}
    carried = [
        index
        for index, argument in enumerate(body.arguments)
        if argument in backward.active and index not in stacked
    ]
    shared = [value for value in captures(op) if value in backward.active]
    first = list(map(backward.gradient, [*(op.results[index] for index in carried), *shared]))

    forward = _Recording(op, trips, backward)

    def step(_: Tensor, state: list[Tensor]) -> list[Tensor]:
        backward.gradients.update(zip(shared, state[len(carried) :], strict=True))
        for index, gradient in zip(carried, state, strict=False):
            backward.add(returned(body)[index], gradient)
        for update, whole in rows.items():
            _, row, *starts = tensors(update.operands)
            backward.add(row, Tensor(hlo.dynamic_slice(whole, starts, row.shape)))
        backward.through([each for each in operations(body)[:-1] if each not in rows])
        return list(map(backward.gradient, [*(body.arguments[i] for i in carried), *shared]))

    reverse = repeat(forward.count(), first, step)
    forward.record_for(body_of(reverse, 1))
    last = [Tensor(result) for result in list(reverse.results)[1:]]
    backward.gradients.update(zip(shared, last[len(carried) :], strict=True))
    for index, gradient in zip(carried, last, strict=False):
        backward.add(op.operands[index], gradient)


class _Recording:
    """A forward loop, whose state grows by a count of its steps and a tape for each residual."""

    def __init__(self, loop: ir.Operation, trips: Trips, backward: "Backward") -> None:
        self._loop, self._trips, self._backward = loop, trips, backward
        self._condition, self._body = body_of(loop), body_of(loop, 1)
        self._step_index = len(loop.results)
        self._step, _ = self._carry([], index_type(trips.most), lambda step: step + 1)
        if trips.is_constant:
            with ir.InsertionPoint(end := terminator(self._condition)):
                step = Tensor(list(self._condition.arguments)[-1])
                end.operands[0] = compare(step, "LT", trips.most)
        if trips.counter:
            # As a function of the step, the loop's own counter needs no tape.
            argument, values = trips.counter
            with ir.InsertionPoint.at_block_begin(self._body):
                start = Tensor(argument).like(values.start)
                offset = convert(self._step, start.dtype) * abs(values.step)
                argument.replace_all_uses_with(
                    start + offset if values.step > 0 else start - offset
                )

    def count(self) -> Tensor:
        """Returns the number of steps that the forward loop took."""
        count = Tensor(self._loop.results[self._step_index])
        return count.like(self._trips.most) if self._trips.is_constant else count

    def record_for(self, reverse: ir.Block) -> None:
        """Saves what the body of the reverse loop needs, and makes that body read it."""

        @cache
        def undone_step() -> Tensor:
            with ir.InsertionPoint.at_block_begin(reverse):
                return self.count() - 1 - Tensor(reverse.arguments[0])

        def load(value: ir.Value) -> Tensor:
            if value == self._step:
                return undone_step()
            return entry(self._tape_of(Tensor(value)), undone_step())

        residuals.connect(self._body, reverse, load)

    def _tape_of(self, residual: Tensor) -> Tensor:
        """Makes the loop save a value in each step, and returns the finished tape."""
        shape = [max(self._trips.most, 1), *residual.shape]
        _, tape = self._carry(
            shape, residual.dtype, lambda tape: with_entry(tape, self._step, residual)
        )
        return tape

    def _carry(
        self, shape: list[int], dtype: ir.Type, update: Callable[[Tensor], Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Adds state that starts as zeros. Returns its value in a step, and after the loop."""
        old = self._loop
        with ir.InsertionPoint(old):
            operands = [*old.operands, full(shape, dtype, 0)]
            self._loop = rebuild(old, operands, [each.type for each in operands])
        self._backward.replace(old, self._loop)
        self._condition.add_argument(operands[-1].type, old.location)
        current = Tensor(self._body.add_argument(operands[-1].type, old.location))
        with ir.InsertionPoint(terminator(self._body)):
            following = update(current)
        return_also(self._body, [following])
        return current, Tensor(list(self._loop.results)[-1])


def _branches(op: ir.Operation, backward: "Backward") -> None:
    """Builds the gradient of an `if` or `case`, as a second one that takes the same branch.

    The forward operation is changed to return also the values that the gradient needs.
    """
    shared = [value for value in captures(op) if value in backward.active]
    before = {value: backward.gradients[value] for value in shared if value in backward.gradients}
    blocks = [region.blocks[0] for region in op.regions]
    types = [value.type for value in shared]
    reverse = ir.Operation.create(op.name, types, list(op.operands), regions=len(blocks))
    forward = op

    def export(residual: ir.Value) -> ir.Value:
        nonlocal forward
        for each in blocks:
            with ir.InsertionPoint(terminator(each)):
                extra = residual if each == block else Tensor(residual).like(0)
            return_also(each, [extra])
        old, types = forward, [value.type for value in returned(block)]
        with ir.InsertionPoint(old):
            forward = rebuild(old, list(old.operands), types)
        backward.replace(old, forward)
        return list(forward.results)[-1]

    for block, region in zip(blocks, reverse.regions, strict=True):
        backward.gradients.update(before)
        with ir.InsertionPoint(region.blocks.append()):
            for value, result in zip(returned(block), op.results, strict=False):
                backward.add(value, backward.gradients.get(result))
            backward.through(operations(block)[:-1])
            hlo.return_(list(map(backward.gradient, shared)))
        for value in shared:
            backward.gradients.pop(value, None)
        residuals.connect(block, region.blocks[0], export)
    backward.gradients.update(zip(shared, map(Tensor, reverse.results), strict=True))


CONTROL_FLOW: dict[str, Callable[[ir.Operation, "Backward"], None]] = {
    "stablehlo.case": _branches,
    "stablehlo.if": _branches,
    "stablehlo.while": _loop,
}
