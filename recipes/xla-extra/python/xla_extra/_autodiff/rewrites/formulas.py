"""Expands some operations into their formulas, and turns some formulas into one operation."""

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from ..activity import Active
from ..inspection import attribute, body_of, producer, splat
from ..regions import vectorize
from ..tensors import Tensor, apply, broadcast, compare, other_axes, tensors, total, where
from .model import Replacement, Rewrite


def _sigmoid(op: ir.Operation, active: Active) -> Replacement:
    """Replaces `1 / (1 + exp(-x))`, as JAX writes it, with `logistic`.

    The formula's gradient overflows on the way, at points where the true slope is merely small.
    """
    denominator = producer(op.operands[1], "stablehlo.add")
    if denominator is None or splat(op.operands[0]) != 1:
        return None
    terms = list(denominator.operands)
    for one, other in (terms, terms[::-1]):
        if splat(one) == 1 and (power := producer(other, "stablehlo.exponential")):
            return [apply("stablehlo.logistic", -Tensor(power.operands[0]))]
    return None


def _complex_sine(op: ir.Operation, active: Active) -> Replacement:
    """Narrows a special case in JAX's complex sine and cosine, which would hide the slope.

    They put a constant zero in place of `sin(a) * b` where a is zero. The rewrite keeps that zero
    only for the case that it is meant for: an infinite b, which makes the product NaN.
    """
    test = producer(op.operands[0], "stablehlo.compare")
    special, usual = (producer(side, "stablehlo.complex") for side in list(op.operands)[1:])
    if not (test and special and usual) or splat(test.operands[1]) != 0:
        return None
    if hlo.ComparisonDirectionAttr(test.attributes["comparison_direction"]).value != "EQ":
        return None
    for part in (0, 1):
        product = producer(usual.operands[part], "stablehlo.multiply")
        is_alike = special.operands[1 - part] == usual.operands[1 - part]
        if not product or not is_alike or splat(special.operands[part]) != 0:
            continue
        negation = producer(product.operands[0], "stablehlo.negate")
        sine = producer((negation or product).operands[0], "stablehlo.sine")
        if sine and sine.operands[0] == test.operands[0]:
            value, (condition, *sides) = Tensor(product.result), tensors(op.operands)
            return [where(condition & compare(value, "NE", value), *sides)]
    return None


class _Features:
    """The axis that a batch normalization keeps, and the statistics over the others."""

    def __init__(self, op: ir.Operation) -> None:
        self._x = Tensor(op.operands[0])
        self._axis, self._epsilon = attribute(op, "feature_index"), attribute(op, "epsilon")

    def spread(self, each: Tensor) -> Tensor:
        return broadcast(each, self._x.shape, [self._axis])

    def total(self, x: Tensor) -> Tensor:
        return total(x, other_axes(x.rank, [self._axis]))

    def mean(self, x: Tensor) -> Tensor:
        return self.total(x) / int(x.size // x.shape[self._axis])

    def scaled(self, x: Tensor, variance: Tensor) -> Tensor:
        return x * self.spread(apply("stablehlo.rsqrt", variance + self._epsilon))


def _batch_norm_inference(op: ir.Operation, active: Active) -> Replacement:
    (x, scale, offset, mean, variance), features = tensors(op.operands), _Features(op)
    normal = features.scaled(x - features.spread(mean), variance)
    return [normal * features.spread(scale) + features.spread(offset)]


def _batch_norm_training(op: ir.Operation, active: Active) -> Replacement:
    (x, scale, offset), features = tensors(op.operands), _Features(op)
    mean = features.mean(x)
    centered = x - features.spread(mean)
    variance = features.mean(centered * centered)
    normal = features.scaled(centered, variance)
    return [normal * features.spread(scale) + features.spread(offset), mean, variance]


def _batch_norm_grad(op: ir.Operation, active: Active) -> Replacement:
    (x, scale, mean, variance, dy), features = tensors(op.operands), _Features(op)
    normal = features.scaled(x - features.spread(mean), variance)
    explained = features.spread(features.mean(dy * normal)) * normal
    rest = dy - features.spread(features.mean(dy)) - explained
    dx = features.scaled(rest * features.spread(scale), variance)
    return [dx, features.total(dy * normal), features.total(dy)]


def _bitcast(op: ir.Operation, active: Active) -> Replacement:
    return list(op.operands) if op.operands[0].type == op.result.type else None


REWRITES: dict[str, Rewrite] = {
    "@mhlo.erf": lambda op, active: [apply("chlo.erf", *tensors(op.operands))],
    "@mhlo.tan": lambda op, active: [apply("stablehlo.tan", *tensors(op.operands))],
    "stablehlo.batch_norm_grad": _batch_norm_grad,
    "stablehlo.batch_norm_inference": _batch_norm_inference,
    "stablehlo.batch_norm_training": _batch_norm_training,
    "stablehlo.bitcast_convert": _bitcast,
    "stablehlo.divide": _sigmoid,
    "stablehlo.map": lambda op, active: vectorize(op, body_of(op), tensors(op.operands)),
    "stablehlo.select": _complex_sine,
}
