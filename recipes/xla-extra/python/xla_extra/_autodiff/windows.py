"""The sliding windows of convolutions and pooling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from .inspection import attribute
from .tensors import Tensor


class Window(NamedTuple):
    """How a window slides along one axis. The operand is dilated first, and then padded."""

    size: int
    stride: int
    low: int
    high: int
    base_dilation: int
    dilation: int

    @property
    def span(self) -> int:
        """The number of elements from the window's first to its last, including the gaps."""
        return dilated(self.size, self.dilation)

    def transposed(self, operand: int, result: int) -> "Window":
        """Returns the window that slides over the result to visit each element of the operand."""
        high = dilated(operand, self.base_dilation) + self.low - dilated(result, self.stride)
        low = self.span - 1 - self.low
        return Window(self.size, self.base_dilation, low, high, self.stride, self.dilation)


def dilated(length: int, dilation: int) -> int:
    """Returns the length of an axis once its elements are spaced `dilation` apart."""
    return max((length - 1) * dilation + 1, 0)


def windows_of(op: ir.Operation, sizes: Sequence[int] | None = None) -> list[Window]:
    """Returns an operation's window for each axis. For a convolution, pass its kernel's `sizes`."""
    names = ("base_dilations", "window_dilations")
    if sizes is None:
        sizes = attribute(op, "window_dimensions")
    else:
        names = ("lhs_dilation", "rhs_dilation")
    ones = [1] * len(sizes)
    padding = attribute(op, "padding") or [0, 0] * len(sizes)
    strides, *dilations = (attribute(op, name) or ones for name in ("window_strides", *names))
    return list(map(Window, sizes, strides, padding[::2], padding[1::2], *dilations))


def padding_of(windows: Sequence[Window]) -> ir.Attribute:
    """Returns the windows' padding as a StableHLO `padding` attribute."""
    pairs = np.array([(each.low, each.high) for each in windows], np.int64)
    return ir.DenseElementsAttr.get(pairs.reshape(-1, 2))


def padded(x: Tensor, windows: Sequence[Window], fill: Tensor) -> Tensor:
    """Dilates and pads an operand as its windows ask."""
    low, high = [each.low for each in windows], [each.high for each in windows]
    return Tensor(hlo.pad(x, fill, low, high, [each.base_dilation - 1 for each in windows]))
