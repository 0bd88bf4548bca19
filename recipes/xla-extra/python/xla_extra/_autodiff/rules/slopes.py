"""Smooth elementwise functions, whose gradient is `dy` times a slope."""

import math
from collections.abc import Callable
from functools import partial

from jaxlib.mlir import ir

from ..tensors import (
    Tensor,
    apply,
    broadcast,
    compare,
    conj,
    convert,
    iota,
    tensors,
    total,
    where,
    widen,
)
from .model import Contribution, Rule

_exp, _rsqrt = partial(apply, "stablehlo.exponential"), partial(apply, "stablehlo.rsqrt")
_ERF_AT_ZERO = 2 / math.sqrt(math.pi)


def _power(x: Tensor, exponent: Tensor, y: Tensor) -> list[Tensor | None]:
    """Returns the slopes of `x ** exponent`, avoiding zero times infinity where `x` is zero."""
    by_base = exponent * apply("stablehlo.power", x, exponent - 1)
    logarithm = apply("stablehlo.log", where(compare(x, "NE", 0), x, 1))
    return [where(compare(exponent, "NE", 0), by_base), y * logarithm]


def _bessel_i1e(x: Tensor, y: Tensor) -> list[Tensor | None]:
    """Returns the slope of `i1e` by numerical integration.

    The slope is the mean of exp(|x| u) u (u + 1) for t from 0 to pi, where u = cos t - 1. The
    closed form needs i0e, for which there is no operation. The midpoint rule is exact to rounding
    here, once the range is cut to where the exponential is above exp(-44).
    """
    points, magnitude = 32, apply("stablehlo.abs", x)
    shape, axes = [*x.shape, points], range(x.rank)
    sine_at_end = apply("stablehlo.minimum", _rsqrt(magnitude / 22), 1)
    half_step = apply("chlo.asin", sine_at_end) / points
    half_angle = (iota(shape, x.rank, x.dtype) + 0.5) * broadcast(half_step, shape, axes)
    sine = apply("stablehlo.sine", half_angle)
    u = sine * sine * -2
    samples = _exp(broadcast(magnitude, shape, axes) * u) * u * (u + 1)
    slope = total(samples, [x.rank]) * half_step * (2 / math.pi)
    return [where(compare(magnitude, "NE", math.inf), slope)]


# Each takes the operands and the result, and returns the slope for each operand.
_SLOPES: dict[str, Callable[..., list[Tensor | None]]] = {
    "chlo.acos": lambda x, y: [-_rsqrt((1 - x) * (x + 1))],
    "chlo.acosh": lambda x, y: [_rsqrt(x - 1) * _rsqrt(x + 1)],
    "chlo.asin": lambda x, y: [_rsqrt((1 - x) * (x + 1))],
    "chlo.asinh": lambda x, y: [_rsqrt(x * x + 1)],
    "chlo.atan": lambda x, y: [1 / (x * x + 1)],
    "chlo.atanh": lambda x, y: [1 / ((1 - x) * (x + 1))],
    "chlo.bessel_i1e": _bessel_i1e,
    "chlo.cosh": lambda x, y: [apply("chlo.sinh", x)],
    "chlo.digamma": lambda x, y: [apply("chlo.polygamma", x.like(1), x)],
    "chlo.erf": lambda x, y: [_exp(-x * x) * _ERF_AT_ZERO],
    "chlo.erf_inv": lambda x, y: [_exp(y * y) / _ERF_AT_ZERO],
    "chlo.erfc": lambda x, y: [_exp(-x * x) * -_ERF_AT_ZERO],
    "chlo.lgamma": lambda x, y: [apply("chlo.digamma", x)],
    "chlo.polygamma": lambda n, x, y: [None, apply("chlo.polygamma", n + 1, x)],
    "chlo.sinh": lambda x, y: [apply("chlo.cosh", x)],
    "chlo.square": lambda x, y: [x * 2],
    "chlo.tan": lambda x, y: [y * y + 1],
    "chlo.zeta": lambda s, q, y: [None, -s * apply("chlo.zeta", s + 1, q)],
    "stablehlo.exp2": lambda x, y: [y * math.log(2)],
    "stablehlo.fma": lambda a, b, c, y: [b, a, c.like(1)],
    "stablehlo.log2": lambda x, y: [math.log2(math.e) / x],
    "stablehlo.power": _power,
    "stablehlo.tan": lambda x, y: [y * y + 1],
}


def _scale(
    slopes: Callable[..., list[Tensor | None]], op: ir.Operation, dy: Tensor
) -> list[Contribution]:
    found = slopes(*map(widen, tensors([*op.operands, op.result])))
    return [None if each is None else convert(widen(dy) * conj(each), dy.dtype) for each in found]


RULES: dict[str, Rule] = {name: partial(_scale, slopes) for name, slopes in _SLOPES.items()}
