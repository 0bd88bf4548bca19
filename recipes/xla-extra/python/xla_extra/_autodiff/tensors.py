"""Builds StableHLO operations at MLIR's current insertion point, in the manner of NumPy."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo


class Tensor(ir.Value):  # type: ignore[misc]
    """A value of a tensor type, with arithmetic. It is equal to the plain value that it wraps."""

    @property
    def shape(self) -> list[int]:
        return list(self.type.shape)

    @property
    def rank(self) -> int:
        return int(self.type.rank)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> ir.Type:
        return self.type.element_type

    @property
    def is_complex(self) -> bool:
        return isinstance(self.dtype, ir.ComplexType)

    def like(self, other: "Operand") -> "Tensor":
        """Makes a number into a tensor of this type. A tensor is returned as it is."""
        return other if isinstance(other, Tensor) else full(self.shape, self.dtype, other)

    def __add__(self, other: "Operand") -> "Tensor":
        return apply("stablehlo.add", self, other)

    def __sub__(self, other: "Operand") -> "Tensor":
        return apply("stablehlo.subtract", self, other)

    def __mul__(self, other: "Operand") -> "Tensor":
        return apply("stablehlo.multiply", self, other)

    def __truediv__(self, other: "Operand") -> "Tensor":
        return apply("stablehlo.divide", self, other)

    def __rsub__(self, other: float) -> "Tensor":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Tensor":
        return self.like(other) / self

    def __neg__(self) -> "Tensor":
        return apply("stablehlo.negate", self)

    def __and__(self, other: "Tensor") -> "Tensor":
        return apply("stablehlo.and", self, other)

    def __or__(self, other: "Tensor") -> "Tensor":
        return apply("stablehlo.or", self, other)

    def __invert__(self) -> "Tensor":
        return apply("stablehlo.not", self)


Operand = Tensor | float
Axes = tuple[Sequence[int], Sequence[int]]


def tensors(values: Iterable[ir.Value]) -> list[Tensor]:
    """Wraps each value in a `Tensor`."""
    return list(map(Tensor, values))


def tensor_type(shape: Sequence[int], dtype: ir.Type) -> ir.Type:
    """Returns the type of a tensor with this shape and element type."""
    return ir.RankedTensorType.get(list(shape), dtype)


def index_type(count: int) -> ir.Type:
    """Returns an integer type that can count this far."""
    return ir.IntegerType.get_signless(32 if count < 2**31 else 64)


def apply(name: str, first: Tensor, *others: Operand) -> Tensor:
    """Applies an operation whose operands and result all have one type."""
    operands = [first, *map(first.like, others)]
    return Tensor(ir.Operation.create(name, [first.type], operands).result)


def full(shape: Sequence[int], dtype: ir.Type, number: float) -> Tensor:
    """Returns a tensor that is filled with one number."""
    if isinstance(dtype, ir.ComplexType):
        return convert(full(shape, dtype.element_type, number), dtype)
    kind: Any = ir.IntegerAttr if isinstance(dtype, ir.IntegerType) else ir.FloatAttr
    scalar = ir.DenseElementsAttr.get_splat(tensor_type([], dtype), kind.get(dtype, number))
    return broadcast(Tensor(hlo.constant(scalar)), shape)


def integers(numbers: Sequence[int], dtype: ir.Type) -> Tensor:
    """Returns a constant vector of these numbers."""
    return convert(
        Tensor(hlo.constant(ir.DenseElementsAttr.get(np.array(numbers, np.int64)))), dtype
    )


def iota(shape: Sequence[int], axis: int, dtype: ir.Type | None = None) -> Tensor:
    """Returns a tensor in which each element is its own index along `axis`."""
    return Tensor(hlo.iota(tensor_type(shape, dtype or index_type(shape[axis])), axis))


def positions(x: Tensor) -> Tensor:
    """Numbers the elements of `x` in row-major order."""
    return reshape(iota([x.size], 0), x.shape)


def convert(x: Tensor, dtype: ir.Type) -> Tensor:
    """Converts to another element type. Complex to real keeps the real part."""
    if x.is_complex and not isinstance(dtype, ir.ComplexType):
        x = real(x)
    return x if x.dtype == dtype else Tensor(hlo.convert(tensor_type(x.shape, dtype), x))


def widen(x: Tensor) -> Tensor:
    """Converts floats of under 32 bits to float32, so that intermediate results don't overflow."""
    is_narrow = isinstance(x.dtype, ir.FloatType) and x.dtype.width < 32
    return convert(x, ir.F32Type.get()) if is_narrow else x


def real(x: Tensor) -> Tensor:
    """Returns the real part. A tensor that is not complex is returned as it is."""
    return Tensor(hlo.real(x)) if x.is_complex else x


def conj(x: Tensor) -> Tensor:
    """Returns the complex conjugate. A tensor that is not complex is returned as it is."""
    return Tensor(hlo.complex(hlo.real(x), hlo.negate(hlo.imag(x)))) if x.is_complex else x


def compare(x: Tensor, direction: str, y: Operand) -> Tensor:
    """Compares elementwise. `direction` is "EQ", "NE", "LT", "LE", "GT" or "GE"."""
    return Tensor(hlo.compare(x, x.like(y), hlo.ComparisonDirectionAttr.get(direction)))


def where(condition: Tensor, x: Tensor, otherwise: Operand = 0) -> Tensor:
    """Returns `x` where the condition holds, and `otherwise` elsewhere."""
    return Tensor(hlo.select(condition, x, x.like(otherwise)))


def broadcast(x: Tensor, shape: Sequence[int], axes: Sequence[int] = ()) -> Tensor:
    """Broadcasts `x` to `shape`. `axes` gives the result's axis for each axis of `x`.

    A scalar needs no `axes`. A tensor that already has the shape is returned as it is.
    """
    if x.shape == list(shape):
        return x
    return Tensor(hlo.broadcast_in_dim(tensor_type(shape, x.dtype), x, list(axes)))


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    """Reshapes `x`, without adding an operation if it already has the shape."""
    return x if x.shape == list(shape) else Tensor(hlo.reshape(tensor_type(shape, x.dtype), x))


def transpose(x: Tensor, order: Sequence[int]) -> Tensor:
    """Permutes the axes of `x`, without adding an operation if they are already in order."""
    return x if list(order) == sorted(order) else Tensor(hlo.transpose(x, list(order)))


def cut(x: Tensor, axis: int, start: int, stop: int, step: int = 1) -> Tensor:
    """Slices one axis."""
    starts, stops, steps = [0] * x.rank, x.shape, [1] * x.rank
    starts[axis], stops[axis], steps[axis] = start, stop, step
    return Tensor(hlo.slice(x, starts, stops, steps))


def entry(x: Tensor, index: Tensor) -> Tensor:
    """Returns `x[index]`, for a scalar index."""
    starts = [index] + [index.like(0)] * (x.rank - 1)
    return reshape(Tensor(hlo.dynamic_slice(x, starts, [1, *x.shape[1:]])), x.shape[1:])


def with_entry(x: Tensor, index: Tensor, new: Tensor) -> Tensor:
    """Returns `x` with `new` in place of `x[index]`."""
    starts = [index] + [index.like(0)] * new.rank
    return Tensor(hlo.dynamic_update_slice(x, reshape(new, [1, *new.shape]), starts))


def other_axes(rank: int, axes: Iterable[int]) -> list[int]:
    """Returns, in order, the axes of a tensor of this rank that are not in `axes`."""
    return sorted(set(range(rank)).difference(axes))


def total(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Sums over some axes."""
    kept = [x.shape[axis] for axis in other_axes(x.rank, axes)]
    op = hlo.ReduceOp([tensor_type(kept, x.dtype)], [x], [full([], x.dtype, 0)], list(axes))
    combine_with(op.body, "stablehlo.add", x.dtype)
    return Tensor(op.result)


def dot(a: Tensor, b: Tensor, batch: Axes, summed: Axes, **attributes: ir.Attribute) -> Tensor:
    """Builds a `dot_general`. `batch` and `summed` each pair some axes of `a` with some of `b`."""
    shape = [a.shape[axis] for axis in batch[0]]
    for side, x in enumerate((a, b)):
        shape += [x.shape[axis] for axis in other_axes(x.rank, [*batch[side], *summed[side]])]
    axes = hlo.DotDimensionNumbers.get(*map(list, (*batch, *summed)))
    return Tensor(hlo.dot_general(tensor_type(shape, a.dtype), a, b, axes, **attributes))


def combine_with(region: ir.Region, name: str | None, dtype: ir.Type) -> None:
    """Fills a region with one operation on two scalars. With no name it returns the second."""
    block = region.blocks.append(*[tensor_type([], dtype)] * 2)
    first, second = tensors(block.arguments)
    with ir.InsertionPoint(block):
        hlo.return_([apply(name, first, second) if name else second])
