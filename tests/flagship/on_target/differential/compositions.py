"""Random programs, whose steps each take earlier results and keep their shape."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .model import Case, Integers

# Each takes two 4 by 4 arrays and 4 indices. None is steep, so that rounding errors stay small.
STEPS = {
    "add": lambda x, y, i: x + y,
    "subtract": lambda x, y, i: x - y[0],
    "multiply": lambda x, y, i: x * y / 2,
    "divide": lambda x, y, i: x / (1 + y * y),
    "maximum": lambda x, y, i: jnp.maximum(x, y),
    "where": lambda x, y, i: jnp.where(i > 1, jnp.sin(x), y),
    "sigmoid": lambda x, y, i: jax.nn.sigmoid(x) * y,
    "erf": lambda x, y, i: lax.erf(x) - jnp.arctan(y),
    "tan": lambda x, y, i: jnp.tan(jnp.tanh(x)),
    "power": lambda x, y, i: (1 + x * x) ** (jnp.cos(y) / 2),
    "log1p": lambda x, y, i: jnp.log1p(x * x),
    "matmul": lambda x, y, i: x @ y.T / 4,
    "convolve": lambda x, y, i: (
        lax.conv(x[None, None], y[None, None, :2], (1, 1), "SAME")[0, 0] / 4
    ),
    "softmax": lambda x, y, i: jax.nn.softmax(x, 0),
    "max": lambda x, y, i: x.max(1, keepdims=True) - y,
    "prod": lambda x, y, i: jnp.tanh(x).prod(0) + y,
    "cumsum": lambda x, y, i: jnp.cumsum(x, 1) / 2,
    "cumprod": lambda x, y, i: jnp.cumprod(jnp.cos(x), 0),
    "pool": lambda x, y, i: lax.reduce_window(x, -np.inf, lax.max, (2, 2), (1, 1), "SAME"),
    "sort": lambda x, y, i: jnp.sort(x, 0),
    "top_k": lambda x, y, i: jnp.concatenate([lax.top_k(x, 2)[0], y[::-1, ::2]], 1),
    "pad": lambda x, y, i: lax.pad(x[:2], y[0, 0], ((1, 0, 1), (-1, 1, 0))),
    "gather": lambda x, y, i: x.at[i].get(mode="clip"),
    "set": lambda x, y, i: x.at[i].set(y),
    "scatter_add": lambda x, y, i: x.at[:, i].add(y),
    "update": lambda x, y, i: lax.dynamic_update_slice(x, y[:2, :3], (i[0], i[1])),
    "fft": lambda x, y, i: jnp.fft.irfft(jnp.fft.rfft(_wide(x)) * _wide(y[:, :3])).astype(x.dtype),
}
WRAPPERS = {
    "scan": lambda f, x, y, i: lax.scan(lambda h, row: (jnp.tanh(f(h, y + row, i)), h[0]), x, y)[1],
    "fori": lambda f, x, y, i: lax.fori_loop(0, 2, lambda n, h: f(h, y, i + n) / 2, x),
    "cond": lambda f, x, y, i: lax.cond(i[0] > 0, lambda: f(x, y, i), lambda: x * y),
    "jit": lambda f, x, y, i: jax.jit(f)(y, x, i),
}


def _wide(x):
    return x.astype(jnp.promote_types(x.dtype, "float32"))


def _program(rng, length, depth):
    """Returns the description of a random function, and the function."""
    steps, words = [], []
    for count in range(2, 2 + length):
        if depth and rng.random() < 0.25:
            name = rng.choice(list(WRAPPERS))
            inner_words, inner = _program(rng, 2, depth - 1)
            step = jax.tree_util.Partial(WRAPPERS[name], inner)
            name = f"{name}[{inner_words}]"
        else:
            name = rng.choice(list(STEPS))
            step = STEPS[name]
        other = rng.integers(count - 1)
        steps.append((step, other))
        words.append(f"{name}({other})")

    def function(x, y, i):
        values = [y, x]
        for step, other in steps:
            values.append(step(values[-1], values[other], i))
        return values[-1]

    return " ".join(words), function


def convolution(seed):
    """A convolution of random rank, layout, strides, padding, dilations and groups."""
    rng = np.random.default_rng(seed)
    rank, groups = rng.integers(1, 4), [1, 1]
    groups[rng.integers(2)] = int(rng.integers(1, 4))

    def each_axis(low, high):
        return rng.integers(low, high, rank).tolist()

    def arrange(sizes, order):
        return tuple(int(sizes[order.index(axis)]) for axis in range(rank + 2))

    layout = lax.ConvDimensionNumbers(*(tuple(rng.permutation(rank + 2).tolist()) for _ in "xwy"))
    x = arrange([2 * groups[1], 2 * groups[0], *each_axis(5, 7)], layout.lhs_spec)
    kernel = arrange([rng.integers(1, 3) * max(groups), 2, *each_axis(1, 3)], layout.rhs_spec)
    options = {
        "window_strides": each_axis(1, 4),
        "padding": list(zip(each_axis(-1, 4), each_axis(-1, 4), strict=True)),
        "lhs_dilation": each_axis(1, 3),
        "rhs_dilation": each_axis(1, 3),
        "dimension_numbers": layout,
        "feature_group_count": groups[0],
        "batch_group_count": groups[1],
    }
    function = partial(lax.conv_general_dilated, **options)
    return Case(f"convolution {options}", function, (x, kernel), span=(-1, 1))


def composition(seed, length):
    description, function = _program(np.random.default_rng(seed), length, 2)
    return Case(description, function, ((4, 4), (4, 4), Integers((4,), -5, 6)), span=(-1, 1))
