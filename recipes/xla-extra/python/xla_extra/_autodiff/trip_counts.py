"""Works out from a program's constants how many steps each loop takes, to size its tapes."""

import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from .inspection import RESHAPES, body_of, producer, refusal, returned, splat

# A loop with no plain counter is simulated, for at most this many steps.
_MOST_SIMULATED = 20_000
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys((*RESHAPES, "stablehlo.convert"), np.asarray),
    "stablehlo.abs": np.abs,
    "stablehlo.add": np.add,
    "stablehlo.and": np.bitwise_and,
    "stablehlo.divide": lambda x, y: x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y,
    "stablehlo.maximum": np.maximum,
    "stablehlo.minimum": np.minimum,
    "stablehlo.multiply": np.multiply,
    "stablehlo.negate": np.negative,
    "stablehlo.not": np.invert,
    "stablehlo.or": np.bitwise_or,
    "stablehlo.remainder": np.fmod,
    "stablehlo.select": np.where,
    "stablehlo.sign": np.sign,
    "stablehlo.subtract": np.subtract,
}
_DTYPES = {
    "i1": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}
Known = dict[ir.Value, Any]


class Counter(NamedTuple):
    """An integer in a loop's state, and the values that it takes."""

    argument: ir.Value
    values: range


class Trips(NamedTuple):
    """A loop's number of steps. If that varies with the loops around it, this is the largest."""

    most: int
    is_constant: bool
    counter: Counter | None = None


class _UnknownError(Exception):
    """A value depends on the program's inputs."""


def count_trips(loop: ir.Operation) -> Trips:
    """Returns how many steps a loop takes, or raises `EnzymeError` if constants do not decide it.

    It looks for a plain counter first, then simulates the loop, and last simulates the loops around
    it too.
    """
    with suppress(_UnknownError):
        counter = _counter(loop, {})
        return Trips(len(counter.values), True, counter)
    with suppress(_UnknownError):
        return Trips(_count(loop, {}), True)
    with suppress(_UnknownError):
        return Trips(max((_count(loop, known) for known in _visits(loop)), default=0), False)
    raise refusal(
        loop,
        "the loop's trip count is not a constant. Give it a constant bound, as jax.lax.scan and"
        " jax.lax.fori_loop with Python integers do.",
    )


def _count(loop: ir.Operation, known: Known) -> int:
    with suppress(_UnknownError):
        return len(_counter(loop, known).values)
    return sum(1 for _ in _states(loop, known)) - 1


def _counter(loop: ir.Operation, known: Known) -> Counter:
    """Recognizes a loop that adds a fixed step to an integer until that passes a fixed limit."""
    condition, body = body_of(loop), body_of(loop, 1)
    test, arguments = producer(returned(condition)[0], "stablehlo.compare"), condition.arguments
    if test is None or test.operands[0] not in list(arguments):
        raise _UnknownError
    index = list(arguments).index(test.operands[0])
    argument = body.arguments[index]
    change = producer(returned(body)[index], "stablehlo.add", "stablehlo.subtract")
    if change is None or change.operands[0] != argument or _dtype(argument).kind not in "iu":
        raise _UnknownError
    parts = loop.operands[index], test.operands[1], change.operands[1]
    start, limit, step = (int(_evaluate(part, dict(known))) for part in parts)
    step = step if change.name == "stablehlo.add" else -step
    stops = {"LT": limit, "LE": limit + 1} if step > 0 else {"GT": limit, "GE": limit - 1}
    if step == 0 or _direction(test) not in stops:
        raise _UnknownError
    values, bounds = range(start, stops[_direction(test)], step), np.iinfo(_dtype(argument))
    if not bounds.min <= start + len(values) * step <= bounds.max:
        raise _UnknownError
    return Counter(argument, values)


def _visits(op: ir.Operation) -> Iterator[Known]:
    """Yields what is known each time that the loops around an operation reach it."""
    outer = op.parent
    if outer.name == "func.func":
        yield {}
        return
    for known in _visits(outer):
        if outer.name == "stablehlo.while":
            yield from list(_states(outer, known))[:-1]
        else:
            yield known


def _states(loop: ir.Operation, outside: Known) -> Iterator[Known]:
    """Yields what is known of a loop's state before each step, and once more at its end."""
    condition, body = body_of(loop), body_of(loop, 1)
    [test], following = returned(condition), returned(body)
    sources, known = dict(enumerate(loop.operands)), dict(outside)
    for _ in range(_MOST_SIMULATED + 1):
        state = {}
        for index, source in sources.items():
            # A chain too long to follow is of no use as a counter.
            with suppress(_UnknownError, RecursionError):
                state[index] = _evaluate(source, known)
        known = dict(outside)
        for index, number in state.items():
            known[condition.arguments[index]] = known[body.arguments[index]] = number
        yield known
        if not _evaluate(test, known):
            return
        sources = {index: following[index] for index in state}
    raise _UnknownError


def _evaluate(value: ir.Value, known: Known) -> Any:
    """Returns a scalar's value, and remembers it in `known`."""
    if value in known:
        return known[value]
    op, dtype = producer(value), _dtype(value)
    result: Any
    if op is None:
        raise _UnknownError
    if op.name == "stablehlo.constant" and (number := splat(value)) is not None:
        result = number
    elif op.name == "stablehlo.while":
        *_, last = _states(op, known)
        result = _evaluate(body_of(op, 1).arguments[list(op.results).index(value)], last)
    elif op.name == "stablehlo.compare" or op.name in _FUNCTIONS:
        function = _FUNCTIONS.get(op.name) or getattr(operator, _direction(op).lower())
        operands = [_evaluate(operand, known) for operand in op.operands]
        try:
            with np.errstate(divide="raise", invalid="raise", over="ignore"):
                result = np.asarray(function(*operands)).astype(dtype)
        except FloatingPointError:  # XLA and NumPy need not agree on such a result.
            raise _UnknownError from None
    else:
        raise _UnknownError
    known[value] = np.asarray(result).astype(dtype)
    return known[value]


def _dtype(value: ir.Value) -> np.dtype[Any]:
    is_scalar = isinstance(value.type, ir.RankedTensorType) and value.type.rank == 0
    if not is_scalar or str(value.type.element_type) not in _DTYPES:
        raise _UnknownError
    return np.dtype(_DTYPES[str(value.type.element_type)])


def _direction(comparison: ir.Operation) -> str:
    return str(hlo.ComparisonDirectionAttr(comparison.attributes["comparison_direction"]).value)
