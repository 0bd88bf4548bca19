"""The backward pass, which visits operations from last to first and adds up their gradients."""

from collections.abc import Sequence

from jaxlib.mlir import ir

from .activity import Active
from .control_flow import CONTROL_FLOW
from .enzyme import Enzyme, is_right_for
from .inspection import kind_of, walk
from .rules import RULES
from .rules.model import Contribution
from .tensors import Tensor
from .trip_counts import count_trips


class Backward:
    """The state of the backward pass, which holds each value's gradient so far.

    It builds gradients at the insertion point, and they use the forward program's values directly.
    """

    def __init__(self, main: ir.Operation, active: Active, enzyme: Enzyme) -> None:
        self.active, self._enzyme = active, enzyme
        self.gradients: dict[ir.Value, Tensor] = {}
        # Loops are counted first, because the count of one can depend on the loops around it.
        self.trips = {
            op: count_trips(op)
            for op in walk(main)
            if op.name == "stablehlo.while" and not active.isdisjoint(op.results)
        }
        self._replaced: list[tuple[ir.Operation, ir.Operation]] = []

    def gradient(self, value: ir.Value) -> Tensor:
        """Returns what has been added up for a value so far."""
        return self.gradients[value] if value in self.gradients else Tensor(value).like(0)

    def add(self, value: ir.Value, contribution: Contribution) -> None:
        """Adds a contribution to a value's gradient, unless the value is not active."""
        if contribution is None or value not in self.active:
            return
        if not isinstance(contribution, Tensor):
            self.gradients[value] = contribution(self.gradient(value))
        elif value in self.gradients:
            self.gradients[value] += contribution
        else:
            self.gradients[value] = contribution

    def through(self, operations: Sequence[ir.Operation]) -> None:
        """Passes the gradients of these operations' results on to their operands."""
        run: list[ir.Operation] = []
        for op in reversed(operations):
            if self.active.isdisjoint(op.results):
                continue
            if is_right_for(op):
                run.append(op)
                continue
            self._through_enzyme(run[::-1])
            run.clear()
            if op.name in CONTROL_FLOW:
                CONTROL_FLOW[op.name](op, self)
                continue
            contributions = RULES[kind_of(op)](op, *map(self._take, op.results))
            for operand, contribution in zip(op.operands, contributions, strict=False):
                self.add(operand, contribution)
        self._through_enzyme(run[::-1])

    def replace(self, old: ir.Operation, new: ir.Operation) -> None:
        """Makes the program use the first results of `new` in place of those of `old`."""
        _redirect(old, new)
        self._replaced.append((old, new))

    def erase_replaced(self) -> None:
        """Erases the operations that `replace` superseded.

        Call this last, because values are keyed by address and MLIR reuses an erased value's.
        """
        for old, new in self._replaced:
            _redirect(old, new)  # A result that was remembered may have gained uses since.
            old.erase()

    def _take(self, result: ir.Value) -> Tensor:
        """Returns a result's gradient, and forgets it."""
        gradient = self.gradient(result)
        self.gradients.pop(result, None)
        return gradient

    def _through_enzyme(self, run: list[ir.Operation]) -> None:
        seeds = {op.result: self._take(op.result) for op in run if op.result in self.gradients}
        if seeds:
            for value, gradient in self._enzyme.pull_back(run, seeds, self.active).items():
                self.add(value, gradient)


def _redirect(old: ir.Operation, new: ir.Operation) -> None:
    for before, after in zip(old.results, new.results, strict=False):
        before.replace_all_uses_with(after)
