"""Analyzes data flow and control flow: where values come from, and what decides if a block runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from buildtool.compile.enzyme.ir.kinds import Op, Sort
from buildtool.compile.enzyme.ir.values import IrValue, successors

_Node = TypeVar("_Node", bound=int)
_READS_REGISTER = "llvm.nvvm.read.ptx.sreg."


def closure(starts: Iterable[_Node], step: Callable[[_Node], Iterable[_Node]]) -> list[_Node]:
    """Returns `starts` and everything that repeated `step`s reach, in breadth-first order."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for each in found:
        for following in step(each):
            if following not in seen:
                seen.add(following)
                found.append(following)
    return found


def bases(address: IrValue) -> list[IrValue]:
    """Returns the variables, parameters and loaded pointers that an address may point into."""
    return [each for each in closure([address], _derived_from) if not _derived_from(each)]


def _derived_from(value: IrValue) -> list[IrValue]:
    if value.op in (Op.GEP, Op.ADDRSPACECAST, Op.FREEZE):
        return value.operands[:1]
    return value.operands[value.op == Op.SELECT :] if value.op in (Op.PHI, Op.SELECT) else []


def is_local(address: IrValue) -> bool:
    """Returns whether an address is certain to be on the thread's own stack."""
    return all(each.op == Op.ALLOCA for each in bases(address))


def is_repeatable(value: IrValue) -> bool:
    """Returns whether an instruction may be copied to an earlier place to compute its result.

    Loads count as repeatable. Of calls, only those that read a GPU's special registers do.
    """
    if value.op == Op.CALL:
        return value.callee_name.startswith(_READS_REGISTER)
    return value.op > Op.UNREACHABLE and value.op not in (Op.PHI, Op.ALLOCA, Op.CMPXCHG, Op.RMW)


def is_same(one: IrValue, other: IrValue) -> bool:
    """Returns whether two values are the same expression, as two uses of `x[i]` in a source are.

    It compares only their structure, and does not check whether memory changes between two loads.
    """
    one, other = one.without_casts(), other.without_casts()
    if one == other:
        return True
    if not (one.sort == other.sort == Sort.INSTRUCTION and is_repeatable(one)):
        return False
    return (
        (one.op, one.type, len(one.operands)) == (other.op, other.type, len(other.operands))
        and one.op not in (Op.ICMP, Op.FCMP, Op.EXTRACT_VALUE)
        and all(map(is_same, one.operands, other.operands))
    )


class ControlFlow:
    """The control-flow graph of a function, as it was when this object was created."""

    def __init__(self, function: IrValue) -> None:
        self._after = {block: successors(block) for block in function.blocks}
        before: dict[int, list[int]] = {block: [] for block in self._after}
        for block, following in self._after.items():
            for each in following:
                before[each].append(block)
        self._dominators, self._post_dominators = _dominators(before), _dominators(self._after)

    def dominators(self, block: int) -> list[int]:
        """Returns the blocks on every path to `block`, from `block` itself back to the entry."""
        return sorted(self._dominators[block], key=lambda each: -len(self._dominators[each]))

    def deciders(self, block: int) -> list[int]:
        """Returns the blocks whose branches decide whether or how often `block` runs.

        These are its control dependences, both direct and indirect.
        """
        return closure(self._direct_deciders(block), self._direct_deciders)

    def later(self, block: int) -> list[int]:
        """Returns the blocks that can run after `block`, which include it if it is in a loop."""
        return closure(self._after[block], self._after.__getitem__)

    def _direct_deciders(self, block: int) -> list[int]:
        return [
            each
            for each, following in self._after.items()
            if (each == block or block not in self._post_dominators[each])
            and any(block in self._post_dominators[one] for one in following)
        ]


def _dominators(sources: Mapping[int, Sequence[int]]) -> dict[int, set[int]]:
    """Returns each block's dominators given predecessors, or post-dominators given successors."""
    found = {block: set(sources) if sources[block] else {block} for block in sources}
    has_changed = True
    while has_changed:
        has_changed = False
        for block in filter(sources.__getitem__, sources):
            common = set.intersection(*(found[each] for each in sources[block])) | {block}
            has_changed |= common != found[block]
            found[block] = common
    return found
