"""Cases for products, convolutions, solves and Fourier transforms."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .model import ALL, COMPLEX, WIDE, Case

NARROW = ("float16", "bfloat16")


def product(subscripts, *shapes):
    return Case(f"einsum {subscripts}", partial(jnp.einsum, subscripts), shapes, ALL)


def convolution(name, x, kernel, strides=(1, 1), padding="SAME", types=ALL, **options):
    function = partial(lax.conv_general_dilated, window_strides=strides, padding=padding, **options)
    return Case(f"convolution {name}", function, (x, kernel), types, (-1, 1))


def solve(left, lower, transposed, conjugated, unit):
    def function(a, b):
        return lax.linalg.triangular_solve(
            *(a / 4 + 2 * jnp.eye(3, dtype=a.dtype), b),
            left_side=left,
            lower=lower,
            transpose_a=transposed,
            conjugate_a=conjugated,
            unit_diagonal=unit,
        )

    name = f"triangular_solve {left, lower, transposed, conjugated, unit}"
    return Case(name, function, ((2, 3, 3), (2, 3, 2) if left else (2, 2, 3)), (*WIDE, *COMPLEX))


def cholesky(a):
    return jnp.linalg.cholesky(a @ a.conj().mT + 3 * jnp.eye(3, dtype=a.dtype))


def in_float8(x):
    small = x.astype("float8_e4m3fn")
    product = jnp.dot(small, small.T, preferred_element_type="float32")
    return product, lax.reduce_sum(-small, (0,)).astype("float32")


def by_groups(x, w):
    return jnp.concatenate([x[:2] @ w[0], x[2:] @ w[1]])


CASES = [
    product("ij,jk->ik", (3, 4), (4, 2)),
    product("i,i->", (5,), (5,)),
    product("i,j->ij", (2,), (3,)),
    product("bqhd,bkhd->bhqk", (2, 3, 2, 4), (2, 2, 2, 4)),
    Case(
        "dot_general with crossed axes",
        lambda a, b: lax.dot_general(a, b, (((3, 0), (0, 2)), ((2,), (3,)))),
        *(((2, 3, 4, 5), (5, 3, 2, 4)), ALL, (-1, 1)),
    ),
    Case(
        "dot into float32", partial(jnp.dot, preferred_element_type="f"), ((3, 4), (4, 2)), NARROW
    ),
    Case(
        "dot of two types",
        lambda a, b: lax.dot(a, b.astype("f"), preferred_element_type="f"),
        *(((3, 4), (4, 2)), NARROW),
    ),
    Case(
        "dot with an algorithm",
        partial(jnp.dot, precision="F32_F32_F32"),
        ((3, 4), (4, 2)),
        ("float32",),
    ),
    Case(
        "ragged_dot",
        lambda x, w: lax.ragged_dot(x, w, np.int32([2, 3])),
        ((5, 3), (2, 3, 2)),
        reference=by_groups,
    ),
    Case("through float8", in_float8, ((2, 3),), ("float16",)),
    convolution("plain", (2, 2, 4, 4), (3, 2, 2, 3)),
    convolution("strided", (1, 2, 6, 5), (2, 2, 3, 2), (2, 3), "VALID"),
    convolution("in one dimension", (2, 2, 7), (3, 2, 3), (2,)),
    convolution(
        *("dilated", (1, 2, 4, 5), (2, 2, 2, 3), (2, 1), ((2, -1), (-1, 3))),
        lhs_dilation=(3, 2),
        rhs_dilation=(1, 2),
    ),
    convolution(
        *("in feature groups", (2, 4, 3, 4), (2, 2, 2, 6)),
        feature_group_count=2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    ),
    convolution("in batch groups", (4, 2, 3, 3), (6, 2, 2, 2), batch_group_count=2),
    convolution(
        "reordered", (3, 2, 4, 2), (3, 2, 2, 2), dimension_numbers=("HCWN", "OWIH", "CNWH")
    ),
    convolution(
        "into float32", (1, 2, 3, 3), (2, 2, 2, 2), types=NARROW, preferred_element_type="f"
    )._replace(reference=lambda x, w: lax.conv(x.astype("f"), w.astype("f"), (1, 1), "SAME")),
    solve(True, True, False, False, False),
    solve(False, False, True, False, True),
    solve(True, False, True, True, False),
    solve(False, True, False, True, False),
    Case("cholesky", cholesky, ((2, 3, 3),), (*WIDE, *COMPLEX)),
    Case(
        "cho_solve",
        lambda a, b: jax.scipy.linalg.cho_solve((cholesky(a), True), b),
        *(((3, 3), (3,)), WIDE),
    ),
    Case(
        "symmetric_product",
        lambda a, c: lax.linalg.symmetric_product(a, c, beta=2.0),
        *(((3, 2), (3, 3)), WIDE),
        reference=lambda a, c: a @ a.T + 2 * c,
    ),
    Case(
        "custom_linear_solve",
        lambda d, b: lax.custom_linear_solve(
            lambda x: (3 + d) * x, b, lambda _, y: y / (3 + d), symmetric=True
        ),
        ((3,), (3,)),
    ),
    Case("fft", lambda z: [jnp.fft.fft(z), jnp.fft.ifft2(z)], ((2, 3, 4),), COMPLEX),
    Case("rfft", lambda x: [jnp.fft.rfft(x), jnp.fft.rfftn(x, axes=(2, 0))], ((5, 2, 4),), WIDE),
    Case("irfft", lambda z: [jnp.fft.irfft(z), jnp.fft.irfft2(z, (3, 7))], ((3, 4),), COMPLEX),
]
