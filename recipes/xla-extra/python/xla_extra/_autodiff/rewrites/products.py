"""Brings products and convolutions to the forms whose gradients Enzyme gets right."""

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from ..activity import Active
from ..inspection import attribute
from ..regions import clone
from ..tensors import Tensor, convert, dot, tensors, total, transpose
from .model import Replacement, Rewrite


def _convolution(op: ir.Operation, active: Active) -> Replacement:
    """Gives the operands the result's type, and reverses the kernel in place of the window."""
    operands, dtype = tensors(op.operands), Tensor(op.result).dtype
    axes = hlo.ConvDimensionNumbers(op.attributes["dimension_numbers"]).kernel_spatial_dimensions
    flags = attribute(op, "window_reversal", ())
    flipped = [axis for axis, is_flipped in zip(axes, flags, strict=False) if is_flipped]
    if not flipped and all(x.dtype == dtype for x in operands):
        return None
    x, kernel = (convert(each, dtype) for each in operands)
    kernel = hlo.reverse(kernel, flipped) if flipped else kernel
    plain = clone(op, {})
    plain.operands[0], plain.operands[1] = x, kernel
    if flipped:
        del plain.attributes["window_reversal"]
    return [plain.result]


def _einsum(op: ir.Operation, active: Active) -> Replacement:
    inputs, arrow, output = attribute(op, "einsum_config").replace(" ", "").partition("->")
    names = inputs.split(",")
    if not arrow or "." in inputs or any(len(set(each)) < len(each) for each in (*names, output)):
        return None
    operands = [convert(x, Tensor(op.result).dtype) for x in tensors(op.operands)]
    for side, letters in enumerate(names):
        needed = output + names[1 - side]
        alone = [axis for axis, letter in enumerate(letters) if letter not in needed]
        if alone:
            operands[side] = total(operands[side], alone)
            names[side] = "".join(letter for letter in letters if letter in needed)
    left, right = names
    both = [letter for letter in left if letter in right]
    batch, summed = ([each for each in both if (each in output) == kept] for kept in (True, False))
    product = dot(
        operands[0],
        operands[1],
        ([*map(left.index, batch)], [*map(right.index, batch)]),
        ([*map(left.index, summed)], [*map(right.index, summed)]),
    )
    order = [*batch, *(letter for letter in left + right if letter not in both)]
    return [transpose(product, [*map(order.index, output)])]


REWRITES: dict[str, Rewrite] = {"stablehlo.convolution": _convolution, "stablehlo.einsum": _einsum}
