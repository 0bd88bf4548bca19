"""Kernels for float32 and float64, each with the gradient that Enzyme made of it.

`kernel(x)` is the value. `kernel.vjp(x, dy)` is the gradient of `sum(kernel(x) * dy)` in `x`.

`device` is "cpu", "cuda" or "cuda:N"; by default, where the arrays are. The result is a NumPy array
if `x` is on the host, and a `cuda.DeviceArray` if it is on a GPU. It is complete on return.
"""

from collections.abc import Sequence
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _axes, _launch
from ._arrays import Array, Spec
from ._axes import Axis
from .cuda import DeviceArray

__all__ = ["atomic_add", "atomic_max", "checked_sqrt", "reduce_mean", "reduce_sum", "sincos"]

_Into = int | Sequence[int] | None


class _WithInterface(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...


class _WithDlpack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


_OnGpu = _WithInterface | _WithDlpack


class _Kernel:
    """A kernel that is either elementwise or reduces the whole array to a scalar."""

    def __init__(self, name: str, description: str, *, is_elementwise: bool) -> None:
        self.__name__, self.__doc__ = name, description
        self._is_elementwise = is_elementwise

    @overload
    def __call__(self, x: DeviceArray, *, device: str | None = None) -> DeviceArray: ...
    @overload
    def __call__(self, x: Array, *, device: str | None = None) -> Array: ...
    @overload
    def __call__(self, x: ArrayLike | _OnGpu, *, device: str | None = None) -> Any: ...
    def __call__(self, x: Any, *, device: str | None = None) -> Any:
        x = _launch.operand(x)
        call, shape = self._describe(x)
        return _launch.run(call, [x], shape, device)

    @overload
    def vjp(self, x: DeviceArray, dy: Any, *, device: str | None = None) -> DeviceArray: ...
    @overload
    def vjp(self, x: Array, dy: Any, *, device: str | None = None) -> Array: ...
    @overload
    def vjp(self, x: ArrayLike | _OnGpu, dy: Any, *, device: str | None = None) -> Any: ...
    def vjp(self, x: Any, dy: Any, *, device: str | None = None) -> Any:
        """Returns the gradient with respect to `x`. `dy` has the result's shape and type."""
        x = _launch.operand(x)
        call, shape = self._describe(x)
        dy = _launch.seed(dy, x)
        Spec(shape, x.dtype).check(dy.shape, dy.dtype, "dy")
        return _launch.run(call, [x, dy], x.shape, device)

    def _describe(self, x: _launch.Operand) -> tuple[Any, tuple[int, ...]]:
        axes, shape = (0, x.shape) if self._is_elementwise else ((1 << len(x.shape)) - 1, ())
        return _launch.describe(self.__name__, x.shape, x.dtype, axes), shape

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}>"


class _Reduction:
    """A kernel that reduces over the axes that the caller chooses."""

    def __init__(self, name: str, description: str) -> None:
        self.__name__, self.__doc__ = name, description

    def __call__(
        self,
        x: ArrayLike | _OnGpu,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        shape: _Into = None,
        out: Array | DeviceArray | None = None,
        device: str | None = None,
    ) -> Any:
        """Reduces `x` over `axis`, or over the axes that give it `shape` or the shape of `out`.

        A destination's axes pair up with the first ones of `x`: 5x10 goes into 5, 5x1 or 1x10.
        """
        source, into, name = _launch.operand(x), _axes.as_shape(shape), "a result"
        if out is not None:
            if not isinstance(out, np.ndarray | DeviceArray) or shape is not None:
                raise TypeError("out must be a NumPy array or a DeviceArray, and replaces shape")
            into, name = out.shape, "out"
        axes, result = _axes.resolve(source.shape, axis, keepdims, into, name)
        call = _launch.describe(self.__name__, source.shape, source.dtype, axes)
        if out is None:
            return _launch.run(call, [source], result, device)
        _launch.run_into(call, source, out, device)
        return out

    def vjp(
        self, x: ArrayLike | _OnGpu, dy: Any, axis: Axis = None, *, device: str | None = None
    ) -> Any:
        """Returns the gradient with respect to `x`.

        Without `axis`, the shape of `dy` says which axes were reduced, as a destination's does.
        """
        source = _launch.operand(x)
        dy = _launch.seed(dy, source)
        axes, shape = _axes.resolve(source.shape, axis, False, dy.shape, "dy")
        call = _launch.describe(self.__name__, source.shape, source.dtype, axes)
        Spec(shape, source.dtype).check(dy.shape, dy.dtype, "dy")
        return _launch.run(call, [source, dy], source.shape, device)

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}>"


sincos = _Kernel("sincos", "sin x + cos x.", is_elementwise=True)
checked_sqrt = _Kernel(
    "checked_sqrt",
    "The square root. Raises KernelAssertionError for a negative or NaN element.",
    is_elementwise=True,
)
atomic_add = _Kernel(
    "atomic_add",
    "The sum, by atomic additions. On a GPU their order, and so the rounding, varies.",
    is_elementwise=False,
)
atomic_max = _Kernel(
    "atomic_max",
    "The maximum, by compare-and-swap. Equal maxima share the gradient evenly.",
    is_elementwise=False,
)
reduce_sum = _Reduction("reduce_sum", "The sum over any axes. It rounds alike on every run.")
reduce_mean = _Reduction("reduce_mean", "The mean over any axes.")
