"""Cases for shapes, indexing, sorting and reductions."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .model import ALL, SATURATED, Case, Integers

CUBE = ((2, 3, 4),)
PLACES = Integers((6,), -7, 8)
ROWS = ((5, 3), PLACES, (6, 3))


def update(method, mode):
    return lambda x, i, u: getattr(x.at[i], method)(u, mode=mode)


def in_turn(combine):
    """Does in a Python loop what a scatter does, for the kinds that JAX cannot differentiate."""

    def function(x, i, u):
        for index, row in zip(jnp.where(i < 0, i + len(x), i), u, strict=True):
            x = jnp.where((jnp.arange(len(x)) == index)[:, None], combine(x, row), x)
        return x

    return function


def windows(scatter):
    """Scatters 2 by 2 windows, which overlap and may be partly outside."""
    axes = lax.ScatterDimensionNumbers((0, 2), (), (1, 0))
    inputs = ((4, 5), Integers((5, 2), -1, 5), (2, 5, 2))
    return Case(f"{scatter.__name__} of windows", lambda *a: scatter(*a, axes), inputs)


def cumulative(scan):
    return Case(scan.__name__, lambda x: [scan(x, 1), scan(x, 0, reverse=True)], ((3, 7),))


def gather_windows(x, i):
    axes = lax.GatherDimensionNumbers((0, 2), (), (1, 0))
    return lax.gather(x, i, axes, (2, 3), mode="clip")


def pool(x, start, combine, size=(1, 2, 3), strides=(1, 2, 1), padding="SAME", **dilations):
    return lax.reduce_window(
        x, np.asarray(start, x.dtype), combine, size, strides, padding, **dilations
    )


def product_pool(x):
    x = jnp.pad(x, ((0, 0), (0, 0), (1, 1)), constant_values=1)
    return x[..., :-2] * x[..., 1:-1] * x[..., 2:]


def shifts_that_stay(x, s):
    """Each looks like a softmax, but depends on what it subtracts."""
    a, b, c, d = (jnp.exp(x - (s * scale)[:, None]) for scale in (0.1, 0.2, 0.3, 0.4))
    rows = partial(jnp.sum, axis=1, keepdims=True)
    return [a / a.sum(0), b / b.sum(1), c / (rows(c) + 1), d * d / rows(d)]


def max_with_partner(x, y):
    def larger(a, b):
        return tuple(lax.select(a[0] > b[0], *pair) for pair in zip(a, b, strict=True))

    return lax.reduce((x, y), (x.dtype.type(-np.inf), y.dtype.type(0)), larger, (1,))


max_pool = partial(pool, start=-np.inf, combine=lax.max)
DILATED = {"padding": ((0, 0), (2, 1), (-1, 2)), "base_dilation": (1, 2, 2)}
DILATED["window_dilation"] = (1, 1, 2)

CASES = [
    Case("reshape", lambda x: [x.reshape(6, 4), lax.reshape(x, (24,), (2, 0, 1))], CUBE, ALL),
    Case("transpose and rev", lambda x: lax.rev(x.transpose(1, 2, 0), (0, 2)), CUBE, ALL),
    Case(
        "broadcast", lambda x: lax.broadcast_in_dim(x, (2, 3, 2, 4), (1, 2, 3)), ((3, 1, 4),), ALL
    ),
    Case("squeeze and tile", lambda x: jnp.tile(x.squeeze(1), (2, 3)), ((3, 1, 2),), ALL),
    Case("slice", lambda x: [lax.slice(x, (0, 1, 0), (2, 3, 4), (1, 3, 2)), x[1:1]], CUBE, ALL),
    Case("concatenate", lambda x, y: jnp.concatenate([x, y, x[:0], x]), ((2, 3), (1, 3)), ALL),
    Case("stack and split", lambda x: jnp.split(jnp.stack(jnp.unstack(x), 1), [1], 2), CUBE, ALL),
    Case("pad", lambda x, p: lax.pad(x, p, ((1, 2, 1), (0, 1, 0))), ((3, 4), ()), ALL),
    Case("pad negative", lambda x, p: lax.pad(x, p, ((-1, 2, 2), (1, -2, 1))), ((3, 4), ()), ALL),
    Case(
        "pad with zeros", lambda x: lax.pad(x, x.dtype.type(0), ((-1, 2, 2), (1, -2, 1))), types=ALL
    ),
    Case("dynamic_slice", lambda x, i: lax.dynamic_slice(x, i[:2], (2, 2)), ((3, 4), PLACES), ALL),
    Case(
        "dynamic_update_slice",
        lambda x, u, i: lax.dynamic_update_slice(x, u, i[:2]),
        *(((3, 4), (2, 2), PLACES), ALL),
    ),
    Case("take clip", partial(jnp.take, axis=0, mode="clip"), ROWS[:2], ALL),
    Case("take fill", partial(jnp.take, axis=1, fill_value=0), ROWS[:2], ALL),
    Case(
        "take by uint8",
        lambda x, i: x.at[i].get(mode="clip"),
        ((9,), Integers((6,), 0, 256, "uint8")),
    ),
    Case("gather windows", gather_windows, ((4, 5), Integers((5, 2), -2, 6, "int64")), ALL),
    Case(
        "gather batched",
        partial(jnp.take_along_axis, axis=1, mode="clip"),
        ((3, 4), Integers((3, 5), -5, 6)),
    ),
    *(Case(f"scatter {how}", update(how, "drop"), ROWS, ALL) for how in ("set", "add", "subtract")),
    *(Case(f"scatter {how}", update(how, "drop"), ROWS) for how in ("min", "max")),
    Case("scatter clip", update("add", "clip"), ROWS),
    Case("scatter mul", update("mul", "drop"), ROWS, ALL, reference=in_turn(jnp.multiply)),
    Case(
        "scatter apply",
        lambda x, i, u: x.at[i].apply(lambda a: jnp.sin(a) * 2),
        ROWS,
        reference=in_turn(lambda x, _: jnp.sin(x) * 2),
    ),
    *(
        Case(
            f"scatter unique {how}",
            lambda x, u, how=how: getattr(x.at[np.array([3, 9, 0])], how)(u, unique_indices=True),
            ((5, 2), (3, 2)),
        )
        for how in ("set", "mul")
    ),
    Case(
        "scatter batched",
        jax.vmap(update("set", "drop")),
        ((2, 4), Integers((2, 5), -5, 6), (2, 5)),
    ),
    *map(windows, (lax.scatter, lax.scatter_add, lax.scatter_max)),
    Case("sort", lambda x: [jnp.sort(x, 0), jnp.sort(x, descending=True)], types=ALL),
    Case("sort by keys", lambda *a: lax.sort(a, num_keys=2), (Integers((9,), 0, 3), (9,), (9,))),
    Case("top_k", lambda x: [lax.top_k(x, 2), lax.top_k(x, 1, axis=0)]),
    Case("approx_max_k", lambda x: lax.approx_max_k(x, 2), types=("float32",), edges=()),
    Case("argmax", lambda x: x[jnp.argmax(x), None] * x[jnp.argmin(x), None], ((7,),)),
    Case(
        "sum", lambda x: [x.sum(), x.sum((0, 2)), lax.reduce_sum(x, (1,)), x[:0].sum(0)], CUBE, ALL
    ),
    Case("max and min", lambda x: [x.max(), x.max((0, 2)), x.min(1), x.max(2, initial=1)], CUBE),
    Case("prod", lambda x: [x.prod((0, 1)), x.prod(2), x[0, :, :3].prod()], CUBE, ALL),
    Case("any and all", lambda x: x * (x > 0).any(0) + x * (x > -1).all(0)),
    Case("reduce pairs", max_with_partner, ((3, 5), (3, 5)), edges=()),
    Case(
        "reduce from an input",
        lambda x, start: lax.reduce(x, start, lax.max, (1,)),
        ((3, 5), ()),
        reference=lambda x, start: jnp.maximum(x.max(1), start),
    ),
    *map(cumulative, (lax.cumsum, lax.cumprod, lax.cummax, lax.cummin, lax.cumlogsumexp)),
    Case("sum pool", partial(pool, start=0, combine=lax.add), CUBE, ALL),
    Case("sum pool dilated", partial(pool, start=0, combine=lax.add, **DILATED), CUBE),
    Case("max pool", max_pool, CUBE),
    Case("min pool", partial(pool, start=np.inf, combine=lax.min, padding="VALID"), CUBE),
    Case(
        "max pool dilated",
        lambda x: pool(x, -np.inf, lax.max, (3,), (2,), "VALID", window_dilation=(2,)),
        ((9,),),
        reference=lambda x: jnp.stack([x[:5:2], x[2:7:2], x[4::2]]).max(0),
    ),
    Case(
        "product pool",
        partial(pool, start=1, combine=lax.mul, size=(1, 1, 3), strides=(1, 1, 1)),
        CUBE,
        reference=product_pool,
    ),
    Case("select_and_scatter", jax.grad(lambda x: (max_pool(x) ** 2).sum()), CUBE, edges=()),
    Case(
        "select_and_gather_add", lambda x, t: jax.jvp(max_pool, (x,), (t,))[1], CUBE * 2, edges=()
    ),
    Case("softmax", lambda x: [jax.nn.softmax(x), jax.nn.log_softmax(x, 0)], edges=SATURATED),
    Case("shifts that stay", shifts_that_stay, ((3, 3), (3,))),
    Case("logsumexp", partial(jax.nn.logsumexp, axis=1), edges=SATURATED),
    Case("norm and std", lambda x: [jnp.linalg.norm(x, axis=0), x.std(1)], types=ALL),
]
