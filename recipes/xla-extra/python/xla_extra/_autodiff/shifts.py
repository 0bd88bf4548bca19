"""Proves that a shift cancels, as the maximum that `softmax` subtracts for stability does.

JAX stops the gradient there, which leaves no trace in StableHLO. That gradient is exactly zero, and
to compute it would take several passes over the largest array in an attention layer.
"""

from typing import NamedTuple

from jaxlib.mlir import ir

from .inspection import attribute, block_of, combiner, producer, splat, users


class _Effect(NamedTuple):
    """How a value changes when the shift grows by s.

    `times * s` is added to the value, or to its logarithm if `is_factor` is set.
    """

    times: int
    is_factor: bool
    # Where each of the shift's axes is in this value.
    axes: tuple[int, ...]


def cancelled_shift(subtraction: ir.Operation) -> ir.Value | None:
    """Returns the value that is subtracted, before any broadcast, if it provably cancels.

    That means that no output depends on it. Otherwise the result is None.
    """
    shift = subtraction.operands[1]
    while op := producer(shift, "stablehlo.broadcast_in_dim"):
        shift = op.operands[0]
    if isinstance(shift.type.element_type, ir.ComplexType):
        return None
    effects = {shift: _Effect(1, False, tuple(range(shift.type.rank)))}
    waiting = set(users(shift))
    while waiting:
        op = next(iter(waiting))
        for other in waiting:
            if other.block != block_of(shift):
                return None
            if op.block == other.block and other.is_before_in_block(op):
                op = other
        waiting.remove(op)
        if (effect := _effect_of(op, [effects.get(each) for each in op.operands])) is None:
            return None
        if effect.times:
            effects[op.result] = effect
            waiting.update(users(op.result))
    return shift


def _effect_of(op: ir.Operation, operands: list[_Effect | None]) -> _Effect | None:
    """Returns the effect on an operation's result, or None if it is not of a simple kind."""
    name, known = op.name.removeprefix("stablehlo."), [each for each in operands if each]
    effect = known[0]
    if any((each.is_factor, each.axes) != (effect.is_factor, effect.axes) for each in known):
        return None
    signs = {"multiply": 1, "divide": -1} if effect.is_factor else {"add": 1, "subtract": -1}
    if name in signs:
        left, right = (each.times if each else 0 for each in operands)
        return effect._replace(times=left + signs[name] * right)
    if name == ("log" if effect.is_factor else "exponential"):
        return effect._replace(is_factor=not effect.is_factor)
    if name == "broadcast_in_dim":
        places = attribute(op, "broadcast_dimensions")
        return effect._replace(axes=tuple(places[axis] for axis in effect.axes))
    if name == "reduce" and effect.is_factor and combiner(op) == "add":
        summed = attribute(op, "dimensions")
        if operands[1] or splat(op.operands[1]) != 0 or set(summed) & set(effect.axes):
            return None
        axes = (axis - sum(each < axis for each in summed) for axis in effect.axes)
        return effect._replace(axes=tuple(axes))
    is_cast = name == "convert" and isinstance(op.result.type.element_type, ir.FloatType)
    return effect if is_cast or (name == "abs" and effect.is_factor) else None
