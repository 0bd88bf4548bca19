"""A gather and a scatter that address the same elements, each of which is the other's transpose."""

from dataclasses import dataclass, replace

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from .inspection import attribute
from .tensors import (
    Operand,
    Tensor,
    apply,
    broadcast,
    combine_with,
    compare,
    convert,
    index_type,
    integers,
    other_axes,
    reshape,
    tensors,
    total,
    where,
)


@dataclass(frozen=True)
class Indexing:
    """The elements that a gather or scatter addresses.

    They are windows of `sizes`, which start at `starts`, in an operand of `shape`. The fields for
    axes are StableHLO's dimension numbers, under names that suit both operations.
    """

    shape: list[int]
    starts: Tensor
    sizes: list[int]
    window_axes: list[int]
    collapsed_axes: list[int]
    batch_axes: list[int]
    start_batch_axes: list[int]
    indexed_axes: list[int]
    vector_axis: int
    is_unique: bool = False

    @classmethod
    def of_gather(cls, op: ir.Operation) -> "Indexing":
        """Returns the indexing of a `gather` operation."""
        operand, starts = tensors(op.operands)
        axes = hlo.GatherDimensionNumbers(op.attributes["dimension_numbers"])
        return cls(
            *(operand.shape, starts, attribute(op, "slice_sizes")),
            *(axes.offset_dims, axes.collapsed_slice_dims, axes.operand_batching_dims),
            *(axes.start_indices_batching_dims, axes.start_index_map, axes.index_vector_dim),
        )

    @classmethod
    def of_scatter(cls, op: ir.Operation) -> "Indexing":
        """Returns the indexing of a `scatter` operation."""
        operand, starts, updates = tensors(op.operands)[len(op.results) - 1 :][:3]
        axes = hlo.ScatterDimensionNumbers(op.attributes["scatter_dimension_numbers"])
        sizes = [1] * operand.rank
        kept = other_axes(operand.rank, axes.inserted_window_dims + axes.input_batching_dims)
        for axis, window_axis in zip(kept, axes.update_window_dims, strict=True):
            sizes[axis] = updates.shape[window_axis]
        return cls(
            *(operand.shape, starts, sizes),
            *(axes.update_window_dims, axes.inserted_window_dims, axes.input_batching_dims),
            *(axes.scatter_indices_batching_dims, axes.scattered_dims_to_operand_dims),
            *(axes.index_vector_dim, attribute(op, "unique_indices", False)),
        )

    @classmethod
    def along(cls, shape: list[int], starts: Tensor, axis: int) -> "Indexing":
        """Addresses single elements along one axis, as NumPy's `take_along_axis` does."""
        others = other_axes(len(shape), [axis])
        vectors = reshape(starts, [*starts.shape, 1])
        return cls(
            shape, vectors, [1] * len(shape), [], [axis], others, others, [axis], starts.rank
        )

    def clamped(self) -> "Indexing":
        """Returns a copy with each window moved into range.

        A gather does this by itself, whereas a scatter skips a window that is out of range.
        """
        starts = self.starts
        largest = 2 ** (starts.dtype.width - (not starts.dtype.is_unsigned)) - 1
        limits = [min(self.shape[axis] - self.sizes[axis], largest) for axis in self.indexed_axes]
        if self.vector_axis == starts.rank:
            limit = starts.like(limits[0])
        else:
            limit = broadcast(integers(limits, starts.dtype), starts.shape, [self.vector_axis])
        return replace(self, starts=apply("stablehlo.clamp", starts.like(0), starts, limit))

    def gather(self, operand: Tensor) -> Tensor:
        """Gathers the windows from `operand`."""
        axes = hlo.GatherDimensionNumbers.get(*self._axes())
        return Tensor(hlo.gather(operand, self.starts, axes, self.sizes))

    def gather_in_range(self, operand: Tensor, fill: Operand = 0) -> Tensor:
        """Gathers, with `fill` in the windows that a scatter skips."""
        moved = compare(self.clamped().starts, "NE", self.starts)
        if self.vector_axis < moved.rank:
            moved = compare(total(convert(moved, index_type(0)), [self.vector_axis]), "NE", 0)
        found = self.gather(operand)
        kept = broadcast(~moved, found.shape, other_axes(found.rank, self.window_axes))
        return where(kept, found, fill)

    def scatter(self, operand: Tensor, updates: Tensor, combine: str | None) -> Tensor:
        """Scatters with the operation that `combine` names. With None the updates replace."""
        op = self.empty_scatter(operand, updates)
        combine_with(op.regions[0], combine, operand.dtype)
        return Tensor(op.result)

    def empty_scatter(self, operand: Tensor, updates: Tensor) -> ir.Operation:
        """Builds a scatter whose region is still to be filled."""
        axes = hlo.ScatterDimensionNumbers.get(*self._axes())
        return hlo.ScatterOp(
            [operand.type], [operand], self.starts, [updates], axes, unique_indices=self.is_unique
        ).operation

    def _axes(self) -> tuple[list[int] | int, ...]:
        return (
            *(self.window_axes, self.collapsed_axes, self.batch_axes, self.start_batch_axes),
            *(self.indexed_axes, self.vector_axis),
        )
