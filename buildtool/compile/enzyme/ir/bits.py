"""Refuses GPU code that moves numbers around as integers or as plain bytes.

Enzyme would lose the derivatives of such numbers, or update them with a data race.
"""

from buildtool.compile.enzyme.ir import copies, findings, threads
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.flow import bases, closure, is_local
from buildtool.compile.enzyme.ir.kinds import Op, Sort, TypeShape
from buildtool.compile.enzyme.ir.values import IrValue
from buildtool.compile.enzyme.ir.work import Preparation

_TO_BITS = ("__nv_double2hiint", "__nv_double2loint", "__nv_float2half_rn")
_FROM_BITS = ("__nv_hiloint2double", "__nv_half2float")


def load_as_numbers(work: Preparation, function: IrValue) -> None:
    """Makes an integer load or store access a number, if it is only cast to or from one."""
    for each in function.instructions:
        if each.op == Op.LOAD and each.type.shape == TypeShape.INTEGER:
            users = each.users
            if users and all(user.op == Op.BITCAST and user.type.is_real for user in users):
                builder = IrBuilder(each)
                number = builder.load(users[0].type, each.address, work.module.size_of(each.type))
                each.replace(builder.build("BitCast", number, each.type))
        elif each.op == Op.STORE and each.operands[0].op == Op.BITCAST:
            source = each.operands[0].operands[0]
            each.set_operand(0, source if source.type.is_real else each.operands[0])
    work.module.optimize("instsimplify", function)


def watch(work: Preparation, function: IrValue) -> None:
    """Places marks wherever a number may be moved as integer bits or as plain bytes."""
    for each in function.instructions:
        is_cast = each.op == Op.BITCAST and each.operands[0].type.is_real
        if is_cast or each.callee_name in _TO_BITS:
            if any(map(_leaves_sight, _reached(each))):
                work.report_if_active(each, findings.NUMBER_AS_BITS, each.operands[0])
        elif each.op == Op.LOAD and not is_local(each.address):
            _watch_load(work, each)
        elif copies.is_copy(each) and not is_local(each.arguments[1]):
            work.report_if_active(each, findings.UNTYPED_COPY, *each.arguments[:2])


def _watch_load(work: Preparation, load: IrValue) -> None:
    """Places marks on a load of an unsupported float type, or of what may be a number's bits."""
    kind = load.type.element if load.type.shape == TypeShape.VECTOR else load.type
    if kind.shape != TypeShape.INTEGER:
        if kind.has_real and not (kind.is_real or kind.parts):
            work.report_if_active(load, findings.OPAQUE_INSTRUCTION, load.address)
        return
    for user in _reached(load):
        if (user.op == Op.BITCAST and user.type.has_real) or user.callee_name in _FROM_BITS:
            work.report_if_active(load, findings.NUMBER_AS_BITS, load.address)
            return
        if user.callee and user.callee.sort == Sort.ASSEMBLY:
            work.report_if_active(load, findings.OPAQUE_INSTRUCTION, load.address)
            return
    if load.metadata(copies.BESIDE_NUMBERS):
        return
    # A plain copy between two places that have derivatives is most likely one of numbers.
    for store in (user for user in load.users if user.op == Op.STORE):
        places = (*bases(load.address), *bases(store.address))
        if not all(each.sort == Sort.VARIABLE for each in places):
            work.report_if_active(store, findings.NUMBER_AS_BITS, load.address, store.address)


def _reached(start: IrValue) -> list[IrValue]:
    """Returns the instructions that use an integer, or other integers computed from its bits."""

    def users(value: IrValue) -> list[IrValue]:
        kind = value.type.element if value.type.shape == TypeShape.VECTOR else value.type
        return value.users if kind.shape == TypeShape.INTEGER and value.op != Op.ICMP else []

    return closure(users(start), users)


def _leaves_sight(user: IrValue) -> bool:
    """Returns whether an instruction sends bits to where their derivative cannot be tracked."""
    if user.op == Op.STORE:
        return not is_local(user.address)
    return (
        user.op in (Op.RMW, Op.CMPXCHG) or threads.is_opaque(user) or user.callee_name in _FROM_BITS
    )
