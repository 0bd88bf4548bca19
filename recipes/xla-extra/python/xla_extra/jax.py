"""The kernels as JAX functions, for `jit`, `grad` and `vmap`, on the CPU and on CUDA.

The gradients are Enzyme's, in reverse mode and of the first order.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from . import _axes, _launch, load
from ._axes import Axis, Shape

__all__ = ["atomic_add", "atomic_max", "checked_sqrt", "reduce_mean", "reduce_sum", "sincos"]

_TARGET = "xla_extra"


def sincos(x: ArrayLike) -> jax.Array:
    """Returns sin x + cos x, elementwise."""
    return _apply("sincos", x, ())


def checked_sqrt(x: ArrayLike) -> jax.Array:
    """Returns the square root. A negative or NaN element raises a runtime error, in `jit` too."""
    return _apply("checked_sqrt", x, ())


def atomic_add(x: ArrayLike) -> jax.Array:
    """Returns the sum of all elements, computed by atomic additions."""
    return _apply("atomic_add", x, None)


def atomic_max(x: ArrayLike) -> jax.Array:
    """Returns the maximum, computed by compare-and-swap. Equal maxima share the gradient evenly."""
    if jnp.asarray(x).size == 0:
        raise ValueError("atomic_max: an empty array has no maximum")
    return _apply("atomic_max", x, None)


def reduce_sum(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    shape: int | Sequence[int] | None = None,
) -> jax.Array:
    """Returns the sum over `axis`, or into `shape`, as in `xla_extra.kernels`."""
    return _apply("reduce_sum", x, axis, keepdims, _axes.as_shape(shape))


def reduce_mean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    shape: int | Sequence[int] | None = None,
) -> jax.Array:
    """Returns the mean over `axis`, or into `shape`, as in `xla_extra.kernels`."""
    return _apply("reduce_mean", x, axis, keepdims, _axes.as_shape(shape))


def _apply(
    kernel: str, x: ArrayLike, axis: Axis, keepdims: bool = False, into: Shape | None = None
) -> jax.Array:
    _register()
    array = jnp.asarray(x)
    axes, shape = _axes.resolve(array.shape, axis, keepdims, into, "a result")
    _launch.describe(kernel, array.shape, array.dtype, axes)
    result: jax.Array = _differentiable(kernel, axes, shape, array)
    return result


@functools.cache
def _register() -> None:
    """Registers the kernels' FFI handlers with JAX, once."""
    library = load()
    for platform, name in (("cpu", "xla_extra_ffi_cpu"), ("CUDA", "xla_extra_ffi_cuda")):
        jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(library[name]), platform=platform)


def _call(kernel: str, axes: int, shape: Shape, *operands: Any) -> Any:
    # vmap adds leading axes, and `axes` counts from the last, so a batch is one call.
    result = jax.ShapeDtypeStruct(shape, operands[0].dtype)
    handler = jax.ffi.ffi_call(_TARGET, result, vmap_method="broadcast_all")
    return handler(*operands, kernel=kernel, axes=np.uint64(axes))


def _value(kernel: str, axes: int, shape: Shape, x: Any) -> Any:
    return _call(kernel, axes, shape, x)


def _forward(kernel: str, axes: int, shape: Shape, x: Any) -> tuple[Any, Any]:
    return _call(kernel, axes, shape, x), x


def _backward(kernel: str, axes: int, shape: Shape, x: Any, dy: Any) -> tuple[Any]:
    return (_call(kernel, axes, x.shape, x, dy),)


_differentiable: Any = jax.custom_vjp(_value, nondiff_argnums=(0, 1, 2))
_differentiable.defvjp(_forward, _backward)
