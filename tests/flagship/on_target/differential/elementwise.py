"""Cases for the operations that work on each element by itself."""

import jax
import jax.numpy as jnp
from jax import lax

from .model import ALL, COMPLEX, REAL, SATURATED, WIDE, Case, Integers

ONE, TWO, THREE = (((12,),) * count for count in (1, 2, 3))
POSITIVE = {"span": (0.3, 3), "edges": (0, 1, 2, 1e-3, 800)}
UNIT = {"span": (-0.9, 0.9), "edges": (0, 1, -1, 0.5)}
WHOLE = jax.NamedSharding(jax.sharding.Mesh(jax.devices()[:1], ("all",)), jax.P())
FAR = {"edges": SATURATED}


def named(names, inputs=ONE, types=REAL, module=lax, **options):
    return [Case(name, getattr(module, name), inputs, types, **options) for name in names.split()]


def zero_slope(*functions):
    return lambda x: [x * function(x).astype(x.dtype) for function in functions]


def comparisons(x, y):
    tests = (lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge)
    return [lax.select(test(x, y), x * x, 3 * y) for test in tests]


def sigmoid_by_sides(x):
    small = jnp.exp(-abs(x))
    return jnp.where(x >= 0, 1, small) / (1 + small)


def cross_entropy(x, y):
    return jnp.maximum(x, 0) - x * y + jnp.log(1 + jnp.exp(-abs(x)))


def clamp(low, x, high):
    """JAX's own rule gives no gradient to `high` where the bounds cross."""
    return jnp.minimum(jnp.maximum(x, low), high)


def integer_arithmetic(x, i):
    j = (i << 1 | i >> 1) ^ (~i & 5) + lax.shift_right_logical(i, jnp.ones_like(i))
    return x * ((j + lax.clz(i) + lax.population_count(i)) % 5).astype(x.dtype)


CASES = [
    *named("neg sin cos square abs", types=ALL, **FAR),
    *named("exp exp2 expm1 sinh cosh tanh logistic atan asinh", **FAR),
    *named("exp exp2 expm1 sinh cosh tanh logistic atan asinh", types=COMPLEX),
    *named("erf erfc bessel_i0e bessel_i1e", **FAR),
    *named("tan", types=ALL, span=(-1.2, 1.2)),
    *named("log log1p sqrt rsqrt", types=ALL, **POSITIVE),
    *named("cbrt"),
    *named("lgamma digamma", span=(0.3, 3), edges=(1, 2, 0.5, 30, -0.5)),
    *named("asin acos atanh", types=ALL, **UNIT),
    *named("erf_inv", **UNIT),
    *named("acosh", types=ALL, span=(1.2, 4), edges=(1, 2, 100)),
    *named("add sub mul div atan2", TWO, ALL),
    *named("max min rem", TWO),
    *named("pow", TWO, ALL, span=(0.3, 3), edges=(0, 0, 1, 2, 3, -1, -2, 0.5)),
    Case("sigmoid by sides", sigmoid_by_sides, ONE, reference=jax.nn.sigmoid, **FAR),
    Case(
        "cross entropy by corners",
        cross_entropy,
        TWO,
        reference=lambda x, y: jax.nn.softplus(x) - x * y,
    ),
    Case("clamp", lax.clamp, THREE, reference=clamp),
    *named("complex", TWO, WIDE),
    *named("real imag conj", types=COMPLEX),
    *named("relu silu gelu softplus log_sigmoid elu hard_tanh mish", module=jax.nn, **FAR),
    *named("logaddexp hypot copysign", TWO, module=jnp, edges=(1, 1, -1, 2, 40)),
    *named("sinc", module=jnp, span=(0.3, 3)),
    Case("clamp by scalars", lax.clamp, ((), (12,), ()), reference=clamp),
    Case("integer_pow", lambda x: [x**n for n in (0, 1, 2, 5, -1, -2)], ONE, ALL, (0.5, 2)),
    Case("pow by integers", lax.pow, ((12,), Integers((12,), 0, 4))),
    Case("polygamma", lambda x: lax.polygamma(x.dtype.type(2), x), ONE, WIDE, (0.5, 3), ()),
    Case(
        "zeta",
        lambda q: lax.zeta(q.dtype.type(3), q),
        *(ONE, WIDE, (0.5, 3), ()),
        reference=lambda q: lax.polygamma(q.dtype.type(2), q) / -2,
    ),
    Case("nextafter", lax.nextafter, TWO, edges=(1, 2), reference=lambda x, y: x),
    Case("complex sign", lax.sign, ONE, COMPLEX, reference=lambda z: z / abs(z)),
    Case(
        "steps", zero_slope(lax.floor, lax.ceil, lax.round, jnp.rint, lax.sign, lax.is_finite), ONE
    ),
    Case("signbit and truncation", zero_slope(jnp.signbit, lambda x: x.astype("int32")), ONE),
    Case("comparisons", comparisons, TWO),
    Case("integer arithmetic", integer_arithmetic, ((12,), Integers((12,), 0, 99))),
    Case("select_n", lax.select_n, (Integers((12,), 0, 3), *THREE), ALL),
    Case(
        "select by a scalar",
        lambda i, x, y: lax.select(i > 0, x * y, y),
        (Integers((), 0, 2), *TWO),
    ),
    Case("convert", lambda x: [x.astype(each) for each in ALL], ONE),
    Case("convert complex", lambda z: [z.astype(each) for each in COMPLEX], ONE, COMPLEX),
    Case("reduce_precision", lambda x: lax.reduce_precision(x, 5, 10), ONE),
    Case("optimization_barrier", lambda x, y: lax.optimization_barrier((x * y, y)), TWO, ALL),
    Case("copy", lambda x: jnp.copy(x) * jax.device_put(x), ONE),
    Case("sharding_constraint", lambda x: lax.with_sharding_constraint(x * x, WHOLE), ONE),
    Case("noise", lambda x: x * jax.random.bernoulli(jax.random.key(1), 0.5, x.shape), ONE),
    Case("rbg", lambda x: x * (jax.random.bits(jax.random.key(1, impl="rbg"), x.shape) > 9), ONE),
]
