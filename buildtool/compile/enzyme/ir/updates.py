"""Recognizes a sum, a maximum or a minimum in a compare-and-swap loop, however it is spelled."""

from dataclasses import dataclass

from buildtool.compile.enzyme.ir import kinds
from buildtool.compile.enzyme.ir.flow import ControlFlow, closure, is_same
from buildtool.compile.enzyme.ir.kinds import IrType, Op, Sort
from buildtool.compile.enzyme.ir.simulation import (
    CHOOSERS,
    TESTS,
    NotUnderstoodError,
    Simulation,
    family,
)
from buildtool.compile.enzyme.ir.values import IrValue, condition

_READS = (Op.LOAD, Op.CMPXCHG, Op.RMW)
# These operations only move bits and truth values around. They compute no new number.
_NEUTRAL = (
    *(Op.BITCAST, Op.PHI, Op.SELECT, Op.EXTRACT_VALUE, Op.FREEZE, Op.ICMP, Op.FCMP, Op.BR),
    *(Op.AND, Op.OR, Op.XOR, Op.ZEXT, Op.TRUNC),
)
_CONVERTING = (Op.TO_UNSIGNED, Op.TO_SIGNED, Op.FCMP)
_ADDING = (Op.FADD, Op.FSUB, Op.FNEG)
# The test cases for the simulation. Each has the initial value at the updated address, the value
# that this thread offers, and the value that another thread writes in between, if any.
_TRIALS = (
    *((1, 3, None), (3, 1, None), (-5, -2, None), (-2, -5, None), (-1, 4, None), (4, -1, None)),
    *((1, 3, 2), (3, 1, 2), (1, 3, 7), (3, 1, -7)),
)


@dataclass(frozen=True)
class Meaning:
    """What an atomic update computes: a sum, a maximum or a minimum."""

    terms: dict[IrValue, int]
    """Maps each number of a sum to 1 if it is added, or -1 if it is subtracted.

    For a maximum or a minimum, it holds just the number that the thread offers.
    """
    sign: int | None
    """1 for a maximum, -1 for a minimum, 0 for either, and `None` for a sum."""


class AtomicUpdate:
    """An atomic instruction, with the reads and the branches that lead up to it.

    `site` is the instruction, and `reads` lists the accesses to its address that feed it, including
    the instruction itself. A *guard* is a branch that tests what they read and decides whether or
    how often the instruction runs, such as the test of a retry loop.
    """

    def __init__(self, site: IrValue, flow: ControlFlow) -> None:
        self.site, self._flow = site, flow
        tests = {block: condition(block) for block in flow.deciders(site.block)}
        feeding = self._slice([site, *site.operands[1:], *filter(None, tests.values())])
        self.reads = [each for each in feeding if self._is_read(each)]
        self._dependent = set(closure(self.reads, lambda each: each.users))
        self._guards = {block for block, test in tests.items() if test in self._dependent}
        self._feeding = [each for each in feeding if each in self._dependent]
        self.start = next(
            each for each in flow.dominators(site.block) if not self._is_guarded(each)
        )
        """The last block before the update that runs regardless of the value in memory."""

    @property
    def is_guarded(self) -> bool:
        """Whether the value in memory decides if the instruction runs, or how often."""
        return bool(self._guards)

    @property
    def kind(self) -> IrType:
        """The floating-point type that has the width of the updated value."""
        given = self.site.operands[-1].type
        wide = given in (kinds.integer(64), kinds.named("Double"))
        return kinds.named("Double" if wide else "Float")

    @property
    def concerns_numbers(self) -> bool:
        """Whether the new value is made of a floating-point number's bits."""

        def sources(each: IrValue) -> list[IrValue]:
            return [] if each.op in (*_READS, *_CONVERTING) or each.callee else _data(each)

        return any(each.type.has_real for each in closure([self.site.operands[-1]], sources))

    @property
    def uses_old_value(self) -> bool:
        """Whether the old value in memory is used for anything but the update itself or a test."""
        return any(
            operand in self._dependent and self._carries(operand)
            for each in self._dependent.difference(self._feeding)
            if not (
                each.op in _NEUTRAL or family(each) in (*TESTS, *CHOOSERS) or self._is_read(each)
            )
            for operand in each.operands
        )

    def meaning(self) -> Meaning:
        """Returns what the update computes, which is found by simulating it on trial numbers.

        An unguarded `atomicrmw` needs no simulation, since the caller has checked that it is a
        maximum or a minimum. Raises `NotUnderstoodError` if the update is none of the known kinds.
        """
        inputs = self._inputs()
        is_sum = any(each.op in _ADDING for each in self._feeding)
        if not self.is_guarded and self.site.op == Op.RMW:
            return Meaning(dict.fromkeys(inputs, 1), 0)
        for each in self._feeding:
            if not (self._is_read(each) or self._is_usual(each, is_sum=is_sum)):
                raise NotUnderstoodError
        return self._sum(inputs) if is_sum else self._extreme(inputs)

    def _carries(self, value: IrValue) -> bool:
        """Returns whether a value holds the number from memory, not just a test's result."""

        def sources(each: IrValue) -> list[IrValue]:
            is_test = each.type == kinds.integer(1) or family(each) in TESTS
            return [] if is_test or each.op in _READS else _data(each)

        return any(each in self.reads for each in closure([value], sources))

    def _is_usual(self, step: IrValue, *, is_sum: bool) -> bool:
        """Returns whether an instruction can be part of a plain sum, maximum or minimum.

        This rejects comparisons with limits and thresholds, which the trials might never reach.
        """
        if step.op in _ADDING or family(step) in TESTS:
            return True
        compares = step.op in (Op.ICMP, Op.FCMP) or family(step) in CHOOSERS
        given = step.arguments if step.callee else step.operands
        carried = [each in self._dependent and self._carries(each) for each in given]
        if compares and any(carried):
            if is_sum:
                return not step.callee and all(carried)
            return not any(each.is_constant for each in given) or " uno " in str(step)
        return step.op in _NEUTRAL

    def _inputs(self) -> list[IrValue]:
        """Returns the numbers that go into the new value and do not depend on the old one."""

        def parts(value: IrValue) -> list[IrValue]:
            is_opened = value in self._dependent or not value.type.is_real
            return _data(value) if is_opened and value.op not in _READS else []

        found: list[IrValue] = []
        for each in closure([self.site.operands[-1]], parts):
            if each.type.is_real and each not in self._dependent and not each.is_constant:
                found += [] if any(is_same(each, other) for other in found) else [each]
        if any(each.type != self.kind for each in found):
            raise NotUnderstoodError
        return found

    def _run(self, inputs: dict[IrValue, float], first: float, rival: float | None = None) -> float:
        """Simulates the update once, and returns the value that it leaves in memory."""
        region = [each for each in self.site.function.blocks if self._is_guarded(each)]
        simulation = Simulation(self.site.address, self.kind, inputs)
        return simulation.run(self.start, region, first, rival)

    def _sum(self, inputs: list[IrValue]) -> Meaning:
        """Finds the sign of each input, and checks that the update is a sum in every trial."""
        ones = dict.fromkeys(inputs, 1.0)
        base = self._run(ones, 0)
        terms = {each: self._run({**ones, each: 2.0}, 0) - base for each in inputs}
        for first, offered, rival in _TRIALS:
            added = base + (offered - 1) * sum(terms.values())
            result = self._run(dict.fromkeys(inputs, float(offered)), first, rival)
            if abs(result - added - (first if rival is None else rival)) > 1e-6 * (1 + abs(base)):
                raise NotUnderstoodError
        if not all(abs(abs(each) - 1) < 1e-6 for each in terms.values()):
            raise NotUnderstoodError
        return Meaning({each: round(factor) for each, factor in terms.items()}, None)

    def _extreme(self, inputs: list[IrValue]) -> Meaning:
        """Checks that the trials agree with a maximum or with a minimum, and returns which."""
        if len(inputs) != 1:
            raise NotUnderstoodError
        for sign, choose in ((1, max), (-1, min)):
            # An integer maximum or minimum orders floats correctly only if they are positive. A
            # source may rely on that, so such an instruction is tried on positive numbers only.
            trials = [each for each in _TRIALS if self.site.op == Op.CMPXCHG or min(each[:2]) > 0]
            if all(
                self._run({inputs[0]: offered}, first, rival)
                == choose(first if rival is None else rival, offered)
                for first, offered, rival in trials
                if rival is None or choose(first, rival, offered) != first
            ):
                return Meaning({inputs[0]: 1}, sign)
        raise NotUnderstoodError

    def _slice(self, values: list[IrValue]) -> list[IrValue]:
        """Returns `values` and all that they are computed from, stopping at reads of memory."""

        def sources(value: IrValue) -> list[IrValue]:
            is_open = value.sort == Sort.INSTRUCTION and value.op not in _READS
            return value.operands if is_open else []

        return closure(values, sources)

    def _is_read(self, value: IrValue) -> bool:
        return value.op in _READS and is_same(value.address, self.site.address)

    def _is_guarded(self, block: int) -> bool:
        return not self._guards.isdisjoint(self._flow.deciders(block))


def _data(value: IrValue) -> list[IrValue]:
    """Returns the operands whose bits make up an instruction's result."""
    if value.sort != Sort.INSTRUCTION:
        return []
    return value.arguments if value.callee else value.operands[value.op == Op.SELECT :]
