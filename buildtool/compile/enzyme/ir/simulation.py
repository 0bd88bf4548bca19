"""Runs the few instructions of an atomic update on chosen numbers, to learn what it computes."""

import math
import operator
import struct
from collections.abc import Callable, Collection, Mapping
from typing import Any

from buildtool.compile.enzyme.ir import api
from buildtool.compile.enzyme.ir.flow import is_same
from buildtool.compile.enzyme.ir.kinds import IrType, Op, Sort, TypeShape, Update
from buildtool.compile.enzyme.ir.values import IrValue, condition, instructions_of, successors

_MOST_BLOCKS = 64
_ARITHMETIC: Mapping[int, Callable[..., Any]] = {
    Op.FADD: operator.add,
    Op.FSUB: operator.sub,
    Op.FNEG: operator.neg,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.ZEXT: int,
    Op.FREEZE: lambda value: value,
}
CHOOSERS: Mapping[str, Callable[..., Any]] = {
    **dict.fromkeys(("fmax", "fmaxf", "llvm.maxnum", "llvm.maximum", "llvm.maximumnum"), max),
    **dict.fromkeys(("fmin", "fminf", "llvm.minnum", "llvm.minimum", "llvm.minimumnum"), min),
}
"""The functions that return the larger or the smaller argument, with Python's equivalents."""
TESTS: Mapping[str, Callable[..., Any]] = {
    "__nv_isnanf": math.isnan,
    "__nv_isnand": math.isnan,
    "__nv_signbitf": lambda value: value < 0,
    "__nv_signbitd": lambda value: value < 0,
    # In the mask of classes, bit 3 is a negative normal number and bit 8 a positive one.
    "llvm.is.fpclass": lambda value, classes: classes >> (3 if value < 0 else 8) & 1,
}
"""The functions that classify a number, with equivalents that are good enough for the trials."""
# In the order of LLVM's predicates for integers, which start at 32. The last four are signed.
_COMPARISONS = (operator.eq, operator.ne, *(operator.gt, operator.ge, operator.lt, operator.le) * 2)


class NotUnderstoodError(Exception):
    """The update does something that no sum, maximum or minimum does."""


def family(call: IrValue) -> str:
    """Returns the name of a call's callee, without an intrinsic's `.f32` or `.f64` suffix."""
    return call.callee_name.removesuffix(".f32").removesuffix(".f64")


class Simulation:
    """An interpreter for one thread's update of one address in memory.

    `kind` is the type of the number at that address, and `inputs` gives trial values to the numbers
    that go into the update.
    """

    def __init__(self, address: IrValue, kind: IrType, inputs: Mapping[IrValue, float]) -> None:
        self._address, self._kind, self._inputs = address, kind, inputs
        self._values: dict[IrValue, Any] = {}
        self._first = self._memory = 0.0
        self._rival: float | None = None

    def run(self, start: int, region: Collection[int], first: float, rival: float | None) -> float:
        """Runs from the end of `start` until control leaves `region`, and returns the final value.

        The address holds `first` at the start. If `rival` is given, it is written there just before
        the first atomic instruction, as if by another thread.
        """
        self._first, self._memory, self._rival = first, first, rival
        block = start
        for _ in range(_MOST_BLOCKS):
            test, following = condition(block), successors(block)
            if len(following) != (2 if test else 1):
                return self._memory
            previous, block = block, following[bool(test and not self._value(test))]
            if block not in region:
                return self._memory
            instructions = list(instructions_of(block))
            phis = (each for each in instructions if each.op == Op.PHI)
            self._values |= {each: self._attempt(each.incoming[previous]) for each in phis}
            for each in instructions:
                if each.op in (Op.LOAD, Op.STORE, Op.CMPXCHG, Op.RMW):
                    self._access(each)
        raise NotUnderstoodError

    def _access(self, access: IrValue) -> None:
        """Carries out a load or an atomic instruction, if it is for the simulated address."""
        if not is_same(access.address, self._address):
            return
        if access.op == Op.STORE:
            raise NotUnderstoodError
        if access.op != Op.LOAD and self._rival is not None:
            self._memory, self._rival = self._rival, None
        kind = access.type if access.op == Op.LOAD else access.operands[-1].type
        old = self._values[access] = _cast(self._memory, self._kind, kind)
        if access.op == Op.CMPXCHG:
            expected, new = map(self._value, access.operands[1:])
            self._values[access] = (old, old == expected)
            self._memory = _cast(new if old == expected else old, kind, self._kind)
        elif access.op == Op.RMW:
            update = api.number("GetAtomicRMWBinOp", access)
            choose = max if update in (Update.MAX, Update.UMAX, Update.FMAX) else min
            is_signed = update in (Update.MAX, Update.MIN)
            both = (old, self._value(access.operands[1]))
            chosen = choose(both, key=lambda each: _signed(each, kind) if is_signed else each)
            self._memory = _cast(chosen, kind, self._kind)

    def _attempt(self, value: IrValue) -> Any:
        """Returns a value, or `None` if it cannot be computed.

        That is not an error yet, because a loop may carry values that are unrelated to the update.
        """
        try:
            return self._value(value)
        except NotUnderstoodError:
            return None

    def _value(self, value: IrValue) -> Any:
        if self._values.get(value) is not None:
            return self._values[value]
        for given, number in self._inputs.items():
            if is_same(value, given):
                return number
        if value.sort in (Sort.INTEGER, Sort.REAL):
            return value.as_integer if value.sort == Sort.INTEGER else value.as_real
        if value.op == Op.LOAD and is_same(value.address, self._address):
            return _cast(self._first, self._kind, value.type)
        if value.op == Op.CALL and (known := {**CHOOSERS, **TESTS}.get(family(value))):
            return known(*map(self._value, value.arguments))
        if value.op == Op.SELECT:
            return self._value(value.operands[1 if self._value(value.operands[0]) else 2])
        if value.op not in (*_ARITHMETIC, Op.BITCAST, Op.TRUNC, Op.EXTRACT_VALUE, Op.ICMP, Op.FCMP):
            raise NotUnderstoodError
        return _computed(value, *map(self._value, value.operands))


def _computed(value: IrValue, *given: Any) -> Any:
    """Returns the result of an instruction, given the values of its operands."""
    kind = value.operands[0].type
    if value.op == Op.BITCAST:
        return _cast(given[0], kind, value.type)
    if value.op == Op.TRUNC:
        return given[0] % (1 << _width(value.type))
    if value.op == Op.EXTRACT_VALUE:
        return given[0][value.type != kind.parts[0]]
    if value.op == Op.FCMP:
        # The predicate is a mask in which 1 stands for equal, 2 for greater and 4 for less.
        outcome = 1 if given[0] == given[1] else 2 if given[0] > given[1] else 4
        return bool(api.number("GetFCmpPredicate", value) & outcome)
    if value.op == Op.ICMP:
        index = api.number("GetICmpPredicate", value) - 32
        return _COMPARISONS[index](*(_signed(each, kind) if index > 5 else each for each in given))
    return _ARITHMETIC[value.op](*given)


def _width(kind: IrType) -> int:
    return api.number("GetIntTypeWidth", kind)


def _signed(bits: int, kind: IrType) -> int:
    return bits - (bits >> (_width(kind) - 1) << _width(kind))


def _cast(value: Any, source: IrType, target: IrType) -> Any:
    """Reinterprets the bits of a value as another type, as `bitcast` does."""
    codes = {"float": "f", "double": "d", "i32": "I", "i64": "Q"}
    if TypeShape.VECTOR in (source.shape, target.shape) or not {str(source), str(target)} <= set(
        codes
    ):
        raise NotUnderstoodError
    try:
        return struct.unpack(codes[str(target)], struct.pack(codes[str(source)], value))[0]
    except struct.error:
        raise NotUnderstoodError from None
