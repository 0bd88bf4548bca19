"""Answers questions about operations, without changing them."""

import math
from collections.abc import Iterator
from typing import Any

from jaxlib.mlir import ir

from .._errors import EnzymeError

_ELEMENTWISE = {
    "stablehlo": """abs add and atan2 cbrt ceil clamp compare complex convert cosine
        count_leading_zeros divide exp2 exponential exponential_minus_one floor fma imag is_finite
        log log2 log_plus_one logistic maximum minimum multiply negate not or popcnt power real
        reduce_precision remainder round_nearest_afz round_nearest_even rsqrt select shift_left
        shift_right_arithmetic shift_right_logical sign sine sqrt subtract tan tanh xor""",
    "chlo": """acos acosh asin asinh atan atanh bessel_i1e conj cosh digamma erf erf_inv erfc is_inf
        is_neg_inf is_pos_inf lgamma next_after polygamma sinh square tan zeta""",
}
ELEMENTWISE = frozenset(
    f"{dialect}.{name}" for dialect, names in _ELEMENTWISE.items() for name in names.split()
)
RESHAPES = frozenset(("stablehlo.broadcast_in_dim", "stablehlo.reshape"))


def operations(block: ir.Block) -> list[ir.Operation]:
    """Returns a list of the operations that a block has now, including its terminator."""
    return [each.operation for each in block.operations]


def body_of(op: ir.Operation, index: int = 0) -> ir.Block:
    """Returns the block of one of an operation's regions. A `while` has its body at index 1."""
    return op.regions[index].blocks[0]


def terminator(block: ir.Block) -> ir.Operation:
    """Returns the last operation of a block."""
    return block.operations[len(block.operations) - 1].operation


def returned(block: ir.Block) -> list[ir.Value]:
    """Returns the values that a block returns."""
    return list(terminator(block).operands)


def walk(op: ir.Operation) -> Iterator[ir.Operation]:
    """Yields everything inside an operation, innermost first, and then the operation."""
    for region in op.regions:
        for block in region.blocks:
            for inner in operations(block):
                yield from walk(inner)
    yield op


def producer(value: ir.Value, *names: str) -> ir.Operation | None:
    """Returns the operation that makes a value, or None for a block's argument.

    If `names` are given, it also returns None for an operation with another name.
    """
    if isinstance(value.owner, ir.Block):
        return None
    op = value.owner.operation
    return op if not names or op.name in names else None


def users(value: ir.Value) -> list[ir.Operation]:
    """Returns the operations that use a value, once for each use."""
    return [use.owner.operation for use in value.uses]


def block_of(value: ir.Value) -> ir.Block:
    """Returns the block that defines a value."""
    op = producer(value)
    return value.owner if op is None else op.block


def captures(op: ir.Operation) -> list[ir.Value]:
    """Returns the values that an operation's regions use and do not define."""
    inside = list(walk(op))
    blocks = {block for each in inside for region in each.regions for block in region.blocks}
    used = (value for each in inside[:-1] for value in each.operands)
    return [value for value in dict.fromkeys(used) if block_of(value) not in blocks]


def kind_of(op: ir.Operation) -> str:
    """Returns the key of an operation in the tables: its name, or `@target` for a custom call."""
    if op.name == "stablehlo.custom_call":
        return f"@{op.attributes['call_target_name'].value}"
    return str(op.name)


def combiner(op: ir.Operation) -> str | None:
    """Returns the name of the one operation that `op`'s region applies to its two arguments.

    Examples are "add" and "maximum". The name is "replace" if the region returns its second
    argument, and None for any other region.
    """
    block = body_of(op)
    arguments, [result, *_] = list(block.arguments), returned(block)
    if len(arguments) != 2 or arguments[0].type.element_type != op.operands[0].type.element_type:
        return None
    if result == arguments[1]:
        return "replace"
    inner = producer(result)
    if inner is None:
        return None
    name = str(inner.name).removeprefix("stablehlo.")
    is_swapped = name in ("add", "maximum", "minimum") and list(inner.operands) == arguments[::-1]
    return name if is_swapped or list(inner.operands) == arguments else None


def splat(value: ir.Value) -> float | None:
    """Returns the real number that fills a constant, or None for any other value."""
    op = producer(value, "stablehlo.constant", "stablehlo.convert", *RESHAPES)
    if op is None or isinstance(value.type.element_type, ir.ComplexType):
        return None
    if op.name == "stablehlo.constant":
        data = op.attributes["value"]
        is_splat = isinstance(data, ir.DenseElementsAttr) and data.is_splat
        return data.get_splat_value().value if is_splat else None
    number = splat(op.operands[0])
    survives = op.name in RESHAPES or number in (0, 1, math.inf, -math.inf)
    return number if survives else None


def attribute(op: ir.Operation, name: str, default: Any = None) -> Any:
    """Returns an attribute's Python value, which is a list for an array of numbers."""
    if name not in op.attributes:
        return default
    found = op.attributes[name]
    if isinstance(found, ir.DenseElementsAttr):
        return [found[index] for index in range(len(found))]
    if isinstance(found, ir.DenseI64ArrayAttr | ir.DenseBoolArrayAttr):
        return list(found)
    return getattr(found, "value", found)


def is_float(kind: ir.Type) -> bool:
    """Says whether a type is a tensor of real or complex floating-point numbers."""
    return isinstance(kind, ir.ShapedType) and isinstance(
        kind.element_type, ir.FloatType | ir.ComplexType
    )


def is_small_float(value: ir.Value) -> bool:
    """Says whether a tensor's elements are floats of fewer than 16 bits."""
    dtype = value.type.element_type
    return isinstance(dtype, ir.FloatType) and dtype.width < 16


def refusal(op: ir.Operation, why: str) -> EnzymeError:
    """Makes the error for an operation that cannot be differentiated."""
    kind, place = kind_of(op), op.location
    while isinstance(place, ir.CallSiteLoc | ir.NameLoc):
        place = place.callee if isinstance(place, ir.CallSiteLoc) else place.child_loc
    where = ""
    if isinstance(place, ir.FileLineColLoc):
        file = "" if place.filename == "-" else f" of {place.filename}"
        where = f" at line {place.start_line}{file}"
    what = f"the custom call {kind}" if kind.startswith("@") else kind
    return EnzymeError(f"grad cannot differentiate {what}{where}: {why}")
