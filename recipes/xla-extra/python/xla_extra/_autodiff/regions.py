"""Copies operations and regions, and builds loops."""

from collections.abc import Callable, Mapping, Sequence

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from .inspection import ELEMENTWISE, RESHAPES, operations, refusal, returned, terminator, users
from .tensors import Tensor, broadcast, compare, convert, full, index_type, tensor_type, tensors


def clone(op: ir.Operation, new: Mapping[ir.Value, ir.Value]) -> ir.Operation:
    """Copies an operation to the insertion point, with the operands that are in `new` replaced."""
    copy = op.clone().operation
    for index, operand in enumerate(op.operands):
        copy.operands[index] = new.get(operand, operand)
    return copy


def rebuild(
    op: ir.Operation, operands: Sequence[ir.Value], types: Sequence[ir.Type]
) -> ir.Operation:
    """Makes an operation like `op` with other operands and results, and moves the regions to it."""
    attributes = dict(op.attributes.items())
    new = ir.Operation.create(op.name, types, operands, attributes, regions=len(op.regions))
    for old_region, new_region in zip(op.regions, new.regions, strict=True):
        old_region.blocks[0].append_to(new_region)
    return new


def return_also(block: ir.Block, values: Sequence[ir.Value]) -> None:
    """Adds values to those that a block returns."""
    last = terminator(block)
    with ir.InsertionPoint(last):
        hlo.return_([*last.operands, *values])
    last.erase()


def erase_unused(block: ir.Block) -> None:
    """Removes the operations whose results have no use, from a block that has no side effects."""
    for op in reversed(operations(block)[:-1]):
        if not any(map(users, op.results)):
            op.erase()


def vectorize(op: ir.Operation, block: ir.Block, arguments: Sequence[Tensor]) -> list[Tensor]:
    """Applies `block`, a region of `op` that works on scalars, elementwise to whole tensors.

    The tensors must all have one shape.
    """
    shape = arguments[0].shape
    new = {
        old: convert(argument, old.type.element_type)
        for old, argument in zip(block.arguments, arguments, strict=True)
    }

    def lookup(value: ir.Value) -> Tensor:
        return new[value] if value in new else broadcast(Tensor(value), shape)

    for inner in operations(block)[:-1]:
        is_known = inner.name in ELEMENTWISE | RESHAPES | {"stablehlo.constant"}
        if not is_known or inner.result.type.rank:
            raise refusal(
                op,
                f"its region uses {inner.name}. Write the region with elementwise operations on"
                " scalars, such as select in place of a branch.",
            )
        operands = list(map(lookup, inner.operands))
        if inner.name in RESHAPES:
            new[inner.result] = operands[0]
        elif inner.name in ELEMENTWISE:
            kind = tensor_type(shape, inner.result.type.element_type)
            new[inner.result] = Tensor(rebuild(inner, operands, [kind]).result)
        else:
            new[inner.result] = broadcast(Tensor(inner.clone().result), shape)
    return list(map(lookup, returned(block)))


def repeat(
    count: int | Tensor,
    state: Sequence[ir.Value],
    step: Callable[[Tensor, list[Tensor]], Sequence[ir.Value]],
) -> ir.Operation:
    """Builds a loop of `state = step(index, state)`. Its results are the count, then the state."""
    limit = count if isinstance(count, Tensor) else full([], index_type(count), count)
    first = [limit.like(0), *state]
    types = [value.type for value in first]
    loop = hlo.WhileOp(types, first)
    condition, body = loop.cond.blocks.append(*types), loop.body.blocks.append(*types)
    with ir.InsertionPoint(condition):
        hlo.return_([compare(Tensor(condition.arguments[0]), "LT", limit)])
    with ir.InsertionPoint(body):
        index, *current = tensors(body.arguments)
        following = step(index, current)
        hlo.return_([index + 1, *following])
    return loop.operation
