"""Gradients of products, triangular solves, Cholesky factors and Fourier transforms."""

import math

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from ..inspection import attribute
from ..tensors import (
    Tensor,
    broadcast,
    compare,
    conj,
    convert,
    dot,
    full,
    iota,
    other_axes,
    real,
    tensors,
    transpose,
    where,
)
from .model import Contribution, Rule


def _dot_general(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Returns a mixed-precision product's gradients, computed in the result's type and rounded."""
    operands, axes = tensors(op.operands), hlo.DotDimensionNumbers(op.opview.dot_dimension_numbers)
    batch = axes.lhs_batching_dimensions, axes.rhs_batching_dimensions
    summed = axes.lhs_contracting_dimensions, axes.rhs_contracting_dimensions
    free = [other_axes(x.rank, batch[side] + summed[side]) for side, x in enumerate(operands)]
    boundary = len(batch[0]) + len(free[0])
    free_in_dy = range(len(batch[0]), boundary), range(boundary, dy.rank)
    precision = {name: op.attributes.get(name) for name in ("precision_config", "algorithm")}

    def gradient(side: int, other: int) -> Tensor:
        factor = conj(convert(operands[other], dy.dtype))
        pairs = (range(len(batch[0])), batch[other]), (free_in_dy[other], free[other])
        product = dot(dy, factor, *pairs, **precision)
        remaining = [axis for _, axis in sorted(zip(summed[other], summed[side], strict=True))]
        order = [*batch[side], *free[side], *remaining]
        arranged = transpose(product, [order.index(axis) for axis in range(len(order))])
        return convert(arranged, operands[side].dtype)

    return [gradient(0, 1), gradient(1, 0)]


def _matmul(a: Tensor, b: Tensor) -> Tensor:
    batch, highest = range(a.rank - 2), ir.ArrayAttr.get([hlo.PrecisionAttr.get("HIGHEST")] * 2)
    return dot(a, b, (batch, batch), ([a.rank - 1], [a.rank - 2]), precision_config=highest)


def _adjoint(a: Tensor) -> Tensor:
    return conj(transpose(a, [*range(a.rank - 2), a.rank - 1, a.rank - 2]))


def _triangle(a: Tensor, direction: str) -> Tensor:
    """Keeps the elements where `row DIRECTION column` holds, and zeroes the others."""
    return where(compare(iota(a.shape, a.rank - 2), direction, iota(a.shape, a.rank - 1)), a)


def _solve(a: Tensor, b: Tensor, how: str, left: bool, lower: bool, unit: bool = False) -> Tensor:
    return Tensor(hlo.triangular_solve(a, b, left, lower, unit, hlo.TransposeAttr.get(how)))


def _triangular_solve(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    a, x = Tensor(op.operands[0]), Tensor(op.result)
    left, lower, unit = (attribute(op, name) for name in ("left_side", "lower", "unit_diagonal"))
    how = hlo.TransposeAttr(op.attributes["transpose_a"]).value
    undo = "ADJOINT" if how == "NO_TRANSPOSE" else "NO_TRANSPOSE"
    db = _solve(conj(a) if how == "TRANSPOSE" else a, dy, undo, left, lower, unit)
    da = -(_matmul(db, _adjoint(x)) if left else _matmul(_adjoint(x), db))
    if how != "NO_TRANSPOSE":
        da = _adjoint(da) if how == "ADJOINT" else conj(_adjoint(da))
    return [_triangle(da, ("G" if lower else "L") + ("T" if unit else "E")), db]


def _cholesky(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    """Returns the gradient of a Cholesky factor, which is zero in the triangle that is not read."""

    def as_lower(a: Tensor) -> Tensor:
        return a if attribute(op, "lower", False) else _adjoint(a)

    def with_half_diagonal(a: Tensor) -> Tensor:
        return _triangle(a, "GT") + _triangle(a, "EQ") * 0.5

    factor, dy = (_triangle(as_lower(each), "GE") for each in (Tensor(op.result), dy))
    inner = with_half_diagonal(_matmul(_adjoint(factor), dy))
    inner = _solve(factor, inner, "ADJOINT", left=True, lower=True)
    inner = _solve(factor, inner, "NO_TRANSPOSE", left=False, lower=True)
    return [as_lower(with_half_diagonal(inner + _adjoint(inner)))]


def _fft(op: ir.Operation, dy: Tensor) -> list[Contribution]:
    kind, lengths = hlo.FftTypeAttr(op.attributes["fft_type"]).value, attribute(op, "fft_length")
    count, last = math.prod(lengths), dy.rank - 1

    def transform(x: Tensor, kind: str) -> Tensor:
        return Tensor(hlo.fft(x, hlo.FftTypeAttr.get(kind), lengths))

    if kind == "FFT":
        return [transform(dy, "IFFT") * count]
    if kind == "IFFT":
        return [transform(dy, "FFT") * (1 / count)]
    if kind == "RFFT":
        none, missing = [0] * dy.rank, [0] * last + [lengths[-1] - dy.shape[last]]
        whole = Tensor(hlo.pad(dy, full([], dy.dtype, 0), none, missing, none))
        return [real(transform(whole, "IFFT")) * count]
    # Each frequency also stands for its mirror image, except those that are their own.
    spectrum = transform(dy, "RFFT")
    frequency = iota(spectrum.shape[last:], 0)
    is_paired = compare(frequency, "GT", 0) & compare(frequency * 2, "LT", lengths[-1])
    weights = where(is_paired, full(frequency.shape, spectrum.dtype, 2 / count), 1 / count)
    return [spectrum * broadcast(weights, spectrum.shape, [last])]


RULES: dict[str, Rule] = {
    "stablehlo.cholesky": _cholesky,
    "stablehlo.dot_general": _dot_general,
    "stablehlo.fft": _fft,
    "stablehlo.triangular_solve": _triangular_solve,
}
