"""Gives atomic sums, maxima and minima their rules, and refuses other atomic updates of numbers.

An update runs exactly as the source wrote it, but is hidden from Enzyme. A call that does nothing
is placed beside it, and that call's rule supplies the update's derivative.
"""

import ctypes
import re

from buildtool.compile.enzyme.ir import api, findings
from buildtool.compile.enzyme.ir.accesses import is_shared
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.flow import ControlFlow, bases, is_local, is_repeatable
from buildtool.compile.enzyme.ir.kinds import IrType, Op, Sort, Update
from buildtool.compile.enzyme.ir.requests import FORWARD
from buildtool.compile.enzyme.ir.simulation import NotUnderstoodError
from buildtool.compile.enzyme.ir.updates import AtomicUpdate, Meaning
from buildtool.compile.enzyme.ir.values import IrValue, instructions_of, terminator
from buildtool.compile.enzyme.ir.work import PREFIX, Preparation

_EXTREMES = (Update.MAX, Update.MIN, Update.UMAX, Update.UMIN, Update.FMAX, Update.FMIN)
_SCOPED_ADDITION = re.compile(r"llvm\.nvvm\.atomic\.add\.gen\.f\..*")
_RELAXED = 2


def is_update(instruction: IrValue) -> bool:
    """Returns whether an instruction is a compare-and-swap or an atomic read-modify-write."""
    return instruction.op in (Op.CMPXCHG, Op.RMW)


def add_rules(work: Preparation, function: IrValue, modes: set[str]) -> None:
    """Gives each atomic update in a function its derivative, or reports why it has none."""
    _normalize(function)
    sites = list(filter(is_update, function.instructions))
    if not sites:
        return
    flow = ControlFlow(function)
    hidden: dict[IrValue, None] = {}
    handled: set[tuple[int, IrValue]] = set()
    # Analyze every update before changing any, because two of them may share their reads.
    for update in [AtomicUpdate(site, flow) for site in sites]:
        site = update.site
        operation = api.number("GetAtomicRMWBinOp", site) if site.op == Op.RMW else None
        if operation in (Update.FADD, Update.FSUB):
            # Enzyme's own rule is right, as long as the old value is not used.
            if site.users:
                work.report_if_active(site, findings.OLD_VALUE_USED, site.address)
                hidden[site] = None
            continue
        if not update.concerns_numbers:
            if work.is_gpu:
                # A swap of integers that is retried in a loop is how a lock is taken.
                is_retried = site.users and site.block in flow.later(site.block)
                if operation in (None, Update.EXCHANGE) and is_retried:
                    work.report(site, findings.CANNOT_BE_MIRRORED)
                hidden[site] = None
            continue
        hidden |= dict.fromkeys(update.reads)
        if operation is not None and operation not in _EXTREMES:
            work.report_if_active(site, findings.UNKNOWN_ATOMIC, site.address)
        elif update.uses_old_value:
            work.report_if_active(site, findings.OLD_VALUE_USED, site.address)
        else:
            try:
                _add_rule(work, update, update.meaning(), flow, modes, handled)
            except NotUnderstoodError:
                work.report_if_active(site, findings.UNKNOWN_SWAP, site.address)
    for each in hidden:
        work.hide(each)


def _normalize(function: IrValue) -> None:
    """Rewrites atomic updates into the forms that the analysis understands.

    `atomicAdd_block` becomes a plain atomic addition. In a function with a compare-and-swap, fused
    multiply-adds are split, because the loop's addition may be part of one.
    """
    instructions = function.instructions
    has_swap = any(each.op == Op.CMPXCHG for each in instructions)
    for each in instructions:
        builder = IrBuilder(each)
        if _SCOPED_ADDITION.fullmatch(each.callee_name):
            each.replace(builder.build("AtomicRMW", Update.FADD, *each.arguments, _RELAXED, 0))
        elif has_swap and each.callee_name.startswith("llvm.fmuladd."):
            *factors, term = each.arguments
            each.replace(builder.build("FAdd", builder.build("FMul", *factors), term))


def _add_rule(
    work: Preparation,
    update: AtomicUpdate,
    meaning: Meaning,
    flow: ControlFlow,
    modes: set[str],
    handled: set[tuple[int, IrValue]],
) -> None:
    """Inserts the calls whose rules give an update its derivative.

    `handled` records the terms that already have a call, so that two updates behind the same guard
    do not count a term twice.
    """
    site = update.site
    # A guard skips the update once memory holds the result, so the call must come before the guard.
    at = terminator(update.start) if update.is_guarded else site.following
    builder, above = IrBuilder(at, site), flow.dominators(at.block)

    def available(value: IrValue) -> IrValue:
        """Returns `value` for use at `at`, and recomputes it there if it is defined later."""
        if value.sort != Sort.INSTRUCTION or value.block in above:
            return value
        if not (is_repeatable(value) or _is_math(value)):
            raise NotUnderstoodError
        made = builder.clone(value, [available(each) for each in value.operands])
        api.do("InstructionSetDebugLoc", made, api.handle("InstructionGetDebugLoc", value))
        return made

    address = available(site.address)
    for term, factor in meaning.terms.items():
        if update.is_guarded and (update.start, term) in handled:
            continue
        handled.add((update.start, term))
        number = available(term) if factor > 0 else builder.build("FNeg", available(term))
        if meaning.sign is None:
            if all(map(is_shared, bases(address))):
                builder.call(work.rule("touched", update.kind), address)
            builder.call(work.rule("summed", update.kind), address, number)
            continue
        offer = builder.call(work.rule("offered", update.kind), address, number, meaning.sign)
        _check_extreme(work, offer, flow, modes)


def _is_math(call: IrValue) -> bool:
    """Returns whether a call is of a math function without side effects, which can be repeated."""
    callee, name = call.callee, call.callee_name
    if not callee or any(each.type.is_pointer for each in call.arguments):
        return False
    is_known = name.startswith(("llvm.", PREFIX)) or callee.has("memory")
    return is_known and call.type.is_real and "nvvm" not in name and "shuffle" not in name


def _check_extreme(work: Preparation, offer: IrValue, flow: ControlFlow, modes: set[str]) -> None:
    """Reports what would make the derivative of an atomic maximum or minimum wrong.

    The derivative needs the finished result to be in memory. So a later store there is an error,
    and so is forward mode on shared memory. Global memory gets a warning to launch the function
    first.
    """
    address, number, _ = offer.arguments
    places = bases(address)
    rest = list(instructions_of(offer.block))
    later = rest[rest.index(offer) :] + [
        each for block in flow.later(offer.block) for each in instructions_of(block)
    ]
    stores = (each for each in later if each.op == Op.STORE and each.operands[0].type.has_real)
    written: list[tuple[IrValue, int | None]] = [(each.address, 1) for each in stores]
    for each in later:
        if each.callee_name.startswith(("llvm.memset.", "llvm.memcpy.", "llvm.memmove.")):
            start, _, size, _ = each.arguments
            written.append((start, size.as_integer if size.sort == Sort.INTEGER else None))
    if any(_may_cover(work, start, size, address) for start, size in written):
        work.report_if_active(offer, findings.EXTREME_OVERWRITTEN, number)
    if not all(map(is_shared, places)):
        if not is_local(address):
            work.report_if_active(offer, findings.NEEDS_FORWARD_LAUNCH, number)
    elif FORWARD in modes:
        work.report_if_active(offer, findings.EXTREME_IN_FORWARD_MODE, number)


def _may_cover(work: Preparation, start: IrValue, size: int | None, address: IrValue) -> bool:
    """Returns whether `size` bytes from `start` may include an address.

    It assumes that different bases never overlap.
    """
    if set(bases(start)).isdisjoint(bases(address)):
        return False
    first, offset = _offset(work, start), _offset(work, address)
    if first is None or offset is None:
        return True
    return first <= offset and (size is None or offset < first + size)


def _offset(work: Preparation, address: IrValue) -> int | None:
    """Returns an address's byte offset from its base, or `None` if that is not a constant."""
    address = address.without_casts()
    if address.op != Op.GEP:
        return 0 if bases(address) == [address] else None
    base, *indices = address.operands
    total = _offset(work, base)
    if total is None or any(each.sort != Sort.INTEGER for each in indices):
        return None
    kind = IrType(api.handle("GetGEPSourceElementType", address))
    steps = ctypes.c_int64(api.handle("ConstIntGetSExtValue", indices[0])).value
    total += steps * work.module.size_of(kind)
    for index in (each.as_integer for each in indices[1:]):
        if index >= len(kind.parts):
            return None
        total, kind = total + work.module.offsets(kind)[index], kind.parts[index]
    return total
