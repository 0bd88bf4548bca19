"""Cases for loops, branches and calls."""

import jax
import jax.numpy as jnp
from jax import lax

from .model import ALL, Case, Integers

SEQUENCE = ((3,), (5, 3))


def cell(h, x):
    new = jnp.tanh(h * x / 2 + x / 3)
    return new, new * h


def nested(h, xs):
    def outer(h, x):
        last, steps = lax.scan(lambda g, y: cell(g, x * y), h, xs[:2], reverse=True)
        return last, steps.sum(0)

    return lax.scan(outer, h, xs)


def noisy(x):
    def step(y, key):
        return jnp.sin(y) * jax.random.bernoulli(key, 0.7, y.shape), y

    return lax.scan(step, x, jax.random.split(jax.random.key(0), 3))


def rotating(a, b, c):
    """The gradient reaches `a` only after some steps, and one value is returned twice."""
    return lax.fori_loop(0, 4, lambda _, s: (s[1], s[2], s[0] * s[1], s[2]), (a, b, c, 0 * c))


def counted(name, start, goes_on, advance):
    """A while loop, and the Python loop that takes the same steps."""

    def step(state):
        count, y, x = state
        return advance(count), jnp.sin(y) * x + jnp.asarray(count).astype(x.dtype) / 8, x

    def unrolled(x):
        state = (start, x, x)
        while goes_on(state[0]):
            state = step(state)
        return state[1]

    def loop(x):
        return lax.while_loop(lambda state: goes_on(state[0]), step, (start, x, x))[1]

    return Case(f"while {name}", loop, ((3,),), span=(-1, 1), edges=(0, 1), reference=unrolled)


def triangular(x):
    return lax.fori_loop(0, 4, lambda i, y: lax.fori_loop(0, i, lambda _, z: jnp.sin(z) * x, y), x)


def triangular_unrolled(x):
    return lax.fori_loop(0, 6, lambda _, z: jnp.sin(z) * x, x, unroll=True)


def overwriting(x):
    """Writes some elements twice, and reads what it wrote."""
    return lax.fori_loop(0, 7, lambda i, y: y.at[i // 2].set(jnp.sin(y[i % 3]) * x[i % 4]), x)


def rewriting(x):
    """Only writes, but to some places twice, and past the end."""

    def step(i, ys):
        return [
            lax.dynamic_update_index_in_dim(y, x[i] ** 2, at, 0)
            for y, at in zip(ys, (i, i // 2, 4 - i), strict=True)
        ]

    return lax.fori_loop(0, 5, step, [x[:3], x, x])


def switch(i, x, y):
    return lax.switch(
        i, [lambda: (jnp.exp(x) * y, x), lambda: (y, y), lambda: (x / 2, jnp.sin(x * y))]
    )


def branch_in_loop(h, xs):
    return lax.scan(lambda h, x: lax.cond(x[0] > 0.1, cell, lambda h, x: (x, h * h), h, x), h, xs)


def loop_in_branch(i, h, xs):
    return lax.cond(i > 0, lambda: lax.scan(cell, h, xs)[0], lambda: h * xs[0]) * h


def unused_infinity(x):
    return lax.fori_loop(0, 3, lambda _, s: (s[0] * x, jnp.log(s[0] * 0)), (x, x))[0]


def search_first(x, i):
    """A loop of unknown length is fine where no gradient passes through it."""
    return x * lax.while_loop(lambda n: n < i, lambda n: n + 3, 0).astype(x.dtype)


CASES = [
    Case("scan", lambda h, xs: lax.scan(cell, h, xs), SEQUENCE, ALL, (-1, 1), (0, 0.5)),
    Case("scan in reverse", lambda h, xs: lax.scan(cell, h, xs, reverse=True), SEQUENCE),
    Case("scan partly unrolled", lambda h, xs: lax.scan(cell, h, xs, unroll=2), SEQUENCE),
    Case("scan checkpointed", lambda h, xs: lax.scan(jax.checkpoint(cell), h, xs), SEQUENCE),
    Case("scan in a scan", nested, SEQUENCE),
    Case("scan's gradient", jax.grad(lambda h, xs: lax.scan(cell, h, xs)[1].sum()), SEQUENCE),
    Case(
        "scan that stacks its state",
        lambda h, xs: lax.scan(lambda h, x: (x, (h, h, x)), h, xs),
        SEQUENCE,
    ),
    Case("scan with random numbers", noisy, ((3,),)),
    Case("map", lambda xs: lax.map(jnp.cumprod, xs)),
    Case("associative_scan", lambda x: lax.associative_scan(jnp.multiply, x), ((5, 2),)),
    Case("rotating state", rotating, ((3,),) * 3, span=(-1, 1)),
    counted("by threes", 2, lambda n: n <= 11, lambda n: n + 3),
    counted("downward", 4, lambda n: n > -1, lambda n: n - 2),
    counted("doubling", 1, lambda n: n != 16, lambda n: n * 2),
    counted("by a float", 0.0, lambda t: t < 1, lambda t: t + 0.3),
    counted("never", 5, lambda n: n < 5, lambda n: n + 1),
    Case("triangular loops", triangular, ((3,),), span=(-1, 1), reference=triangular_unrolled),
    Case("overwriting", overwriting, ((4,),)),
    Case("rewriting", rewriting, ((5,),)),
    Case("switch", switch, (Integers((), -1, 4), (3,), (3,)), ALL),
    Case("branch in a loop", branch_in_loop, SEQUENCE),
    Case("loop in a branch", loop_in_branch, (Integers((), 0, 2), *SEQUENCE)),
    Case("unused infinity", unused_infinity, reference=lambda x: x**4),
    Case("search first", search_first, ((3,), Integers((), 1, 9))),
]
