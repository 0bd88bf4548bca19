"""Works out which axes a reduction removes, from either `axis` or the destination's shape."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence

Axis = int | Sequence[int] | None
Shape = tuple[int, ...]


def resolve(
    x: Shape, axis: Axis, keepdims: bool, destination: Shape | None, name: str
) -> tuple[int, Shape]:
    """Returns the axes to reduce, as the C API's bit mask, and the shape of the result.

    Bit 0 is the last axis. `x` is the input's shape, and `name` names the destination in errors.
    """
    # Working this out takes as long as launching a kernel, so the usual cases are remembered.
    is_simple = axis is None or type(axis) is int
    return (_remembered if is_simple else _resolve)(x, axis, bool(keepdims), destination, name)


def _resolve(
    x: Shape, axis: Axis, keepdims: bool, destination: Shape | None, name: str
) -> tuple[int, Shape]:
    if axis is None and destination is not None:
        return _bits(_axes_for(x, destination, name), x), destination
    axes = _normalized(axis, len(x))
    kept = tuple(1 if index in axes else extent for index, extent in enumerate(x))
    dropped = tuple(extent for index, extent in enumerate(x) if index not in axes)
    if destination not in (None, kept, dropped):
        raise ValueError(
            f"{name} must have the shape {dropped} or {kept} to reduce {x} over axis={axis},"
            f" not {destination}"
        )
    return _bits(axes, x), (kept if keepdims else dropped) if destination is None else destination


_remembered: Callable[..., tuple[int, Shape]] = functools.lru_cache(maxsize=256)(_resolve)


def as_shape(shape: int | Sequence[int] | None) -> Shape | None:
    """Returns an integer or a sequence of them as a tuple. `None` stays `None`."""
    return None if shape is None else _integers(shape)


def _integers(given: int | Sequence[int]) -> Shape:
    return tuple(map(operator.index, given if isinstance(given, Sequence) else [given]))


def _normalized(axis: Axis, rank: int) -> set[int]:
    given = range(rank) if axis is None else _integers(axis)
    if not all(-rank <= index < rank for index in given):
        raise ValueError(f"axis={axis} is out of range for an array of {rank} dimensions")
    axes = {index % rank for index in given}
    if len(axes) < len(given):
        raise ValueError(f"axis={axis} names an axis twice")
    return axes


def _axes_for(x: Shape, destination: Shape, name: str) -> list[int]:
    """Returns the axes to reduce so that the shape `x` becomes `destination`.

    Axes pair up from the first, and those that the destination lacks count as size 1.
    """
    padded = destination + (1,) * (len(x) - len(destination))
    if len(padded) > len(x) or any(b not in (a, 1) for a, b in zip(x, padded, strict=True)):
        raise ValueError(
            f"{x} cannot be reduced into {name} of shape {destination}: from the first axis on,"
            " each of its extents must be the same or 1. Pass `axis` to reduce others."
        )
    return [index for index, extent in enumerate(x) if padded[index] != extent]


def _bits(axes: Iterable[int], x: Shape) -> int:
    return sum(1 << (len(x) - 1 - index) for index in axes)
