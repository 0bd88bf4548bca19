"""A function to differentiate, and the inputs that it is tried on."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

WIDE = ("float32", "float64")
REAL = (*WIDE, "float16", "bfloat16")
COMPLEX = ("complex64", "complex128")
ALL = (*REAL, *COMPLEX)

# Few values, so that they tie, and among them the corners of abs, relu and clamp.
CORNERS = (0, 0, 1, 1, -1, 2, 0.5)
SATURATED = (0, 1, -1, 12, -12, 89, -89, 800, -800, 1e-3)


class Integers(NamedTuple):
    """An integer input. Its range may reach past the array that it indexes."""

    shape: tuple[int, ...]
    low: int
    high: int
    dtype: str = "int32"


class Case(NamedTuple):
    """`inputs` has a shape for each float. Ordinary values are in `span`, and others in `edges`."""

    name: str
    function: Callable
    inputs: tuple = ((3, 4),)
    types: tuple[str, ...] = REAL
    span: tuple[float, float] = (-2, 2)
    edges: tuple[float, ...] = CORNERS
    # JAX has no rule for some functions, and this one then computes the same.
    reference: Callable | None = None

    def draw(self, dtype, rng, at_edges):
        def numbers(shape):
            if at_edges and self.edges:
                return np.asarray(rng.choice(self.edges, shape), float)
            return np.asarray(rng.uniform(*self.span, shape))

        def one(spec):
            if isinstance(spec, Integers):
                return np.asarray(rng.integers(spec.low, spec.high, spec.shape), spec.dtype)
            # The imaginary part is never zero, which is where the branch cuts lie.
            imaginary = 1j * rng.uniform(0.2, 0.8, spec) if dtype in COMPLEX else 0
            return np.asarray(numbers(spec) + imaginary).astype(dtype)

        return [one(spec) for spec in self.inputs]


def is_float(array):
    return jnp.issubdtype(array.dtype, jnp.inexact)
