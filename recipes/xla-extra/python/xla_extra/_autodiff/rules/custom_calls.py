"""Gradients of the custom calls whose meaning is known."""

from jaxlib.mlir import ir

from ..inspection import refusal
from ..tensors import Tensor
from .model import Contribution, Rule


def _kernel(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Calls one of xla-extra's kernels again, with `dy`, which makes it return its gradient."""
    if len(op.operands) != 1:
        raise refusal(
            op, "it is a kernel's gradient, which has no derivative. Write the kernel in StableHLO."
        )
    [x], attributes = op.operands, dict(op.attributes.items())
    if "operand_layouts" in attributes:
        [of_x], [of_y] = attributes["operand_layouts"], attributes["result_layouts"]
        attributes["operand_layouts"] = ir.ArrayAttr.get([of_x, of_y])
        attributes["result_layouts"] = ir.ArrayAttr.get([of_x])
    return [Tensor(ir.Operation.create(op.name, [x.type], [x, dy], attributes).result)]


RULES: dict[str, Rule] = {
    "@LayoutConstraint": lambda op, dy: [dy],
    "@Sharding": lambda op, dy: [dy],
    "@xla_extra": _kernel,
}
