"""Recognizes the outputs that a loop stacks, one row in each step, as `scan` does.

A step's gradient is then a row of the whole output's. In general the reverse loop has to carry that
array and clear each row as it goes, and XLA copies all of it in every step to do so.
"""

from jaxlib.mlir import ir

from .activity import Active
from .inspection import body_of, producer, returned, splat, users
from .trip_counts import Counter, Trips


def stacked_outputs(loop: ir.Operation, trips: Trips, active: Active) -> dict[int, ir.Operation]:
    """Maps the position of each stacked output in the loop's state to the update that writes it."""
    body, found = body_of(loop, 1), {}
    for index, (argument, following) in enumerate(zip(body.arguments, returned(body), strict=True)):
        update = producer(following, "stablehlo.dynamic_update_slice")
        if not (update and trips.counter and argument in active) or loop.operands[index] in active:
            continue
        is_write_only = users(argument) == [update] and len(users(following)) == 1
        if is_write_only and update.operands[0] == argument and _has_own_row(update, trips.counter):
            found[index] = update
    return found


def _has_own_row(update: ir.Operation, counter: Counter) -> bool:
    """Says whether each step writes one row, which is in range and which no other step writes."""
    whole, part, *starts = update.operands
    line = _line(starts[0], counter) if starts and part.type.shape[0] == 1 else None
    if line is None or line[0] == 0:
        return False
    ends = (*counter.values[:1], *counter.values[-1:])
    rows = min(whole.type.shape[0], 2 ** (starts[0].type.element_type.width - 1))
    return all(0 <= line[0] * end + line[1] < rows for end in ends)


def _line(value: ir.Value, counter: Counter) -> tuple[int, int] | None:
    """Returns the slope and offset of an integer, if it is a linear function of the counter."""
    if value == counter.argument:
        return 1, 0
    if (number := splat(value)) is not None:
        return 0, int(number)
    if not (op := producer(value, "stablehlo.add", "stablehlo.subtract")):
        return None
    left, right = (_line(operand, counter) for operand in op.operands)
    if left is None or right is None:
        return None
    sign = 1 if op.name == "stablehlo.add" else -1
    return left[0] + sign * right[0], left[1] + sign * right[1]
