"""Lays a struct or a union out for ctypes, exactly as the compiler did.

ctypes has its own rules for packing and for bit-fields, which vary with Python's version. So ctypes
places the fields only where every rule gives the same answer. Any other record is packed, with
explicit padding for every gap.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from buildtool.compile.bindings.model import CType

MAX_ALIGNMENT = 16

_SIZES = {"c_char": 1, "c_bool": 1, "c_float": 4, "c_longdouble": 16}


class Extent(NamedTuple):
    """The size and alignment, in bytes, that ctypes gives a type."""

    size: int
    alignment: int
    is_plain: bool = True
    """Whether ctypes can pass it by value."""


class Field(NamedTuple):
    """One member of a struct or a union, with the offset that the compiler gave it."""

    name: str
    meaning: CType
    shape: Extent
    bit_offset: int
    bits: int
    """The width of a bit-field, or 0 for any other member."""


def scalar_shape(meaning: CType) -> Extent:
    """Returns the extent of a scalar, an enum or a pointer."""
    name = meaning[2] if meaning[0] == "enum" else meaning if isinstance(meaning, str) else ""
    bits = re.search(r"\d+", name)
    size = int(bits[0]) // 8 if bits else _SIZES.get(name, 8)
    return Extent(size, size)


def lay_out(
    members: Sequence[Field], size: int, is_union: bool, *, is_whole: bool
) -> tuple[dict[str, Any], Extent]:
    """Returns the loader's description of a struct or a union, and its extent.

    `is_whole` is false if `members` lacks some that could not be bound.
    """
    ordinary = [each for each in members if not each.bits]
    alignment = max((each.shape.alignment for each in ordinary), default=1)
    is_natural, end = is_whole and len(ordinary) == len(members), 0
    for each in ordinary:
        is_natural &= each.bit_offset == 8 * (0 if is_union else _round(end, each.shape.alignment))
        end = max(end, each.bit_offset // 8 + each.shape.size)
    is_natural &= _round(end, alignment) == size

    fields: list[tuple[str, CType]] = []
    anonymous, end = [], 0

    def pad(start: int, stop: int) -> None:
        if stop > start and not is_natural:
            fields.append((f"_padding{len(fields)}", ("array", "c_uint8", stop - start)))

    for each in ordinary:
        pad(end, 0 if is_union else each.bit_offset // 8)
        fields.append((each.name or f"_anonymous{len(fields)}", each.meaning))
        anonymous += [] if each.name else [fields[-1][0]]
        end = each.bit_offset // 8 + each.shape.size
    pad(0 if is_union else end, size)
    record = {
        "is_union": is_union,
        "is_packed": not is_natural,
        "size": size,
        "fields": tuple(fields),
        "anonymous": tuple(anonymous),
        "bit_fields": tuple(
            (each.name, each.bit_offset, each.bits, _is_signed(each.meaning))
            for each in members
            if each.bits and each.name
        ),
    }
    is_plain = is_natural and not is_union and all(each.shape.is_plain for each in ordinary)
    return record, Extent(size, alignment if is_natural else 1, is_plain)


def _is_signed(meaning: CType) -> bool:
    return str(meaning[2] if meaning[0] == "enum" else meaning).startswith("c_int")


def _round(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
