"""Gives barriers and shuffles their rules, and refuses the GPU instructions that have none."""

import re

from buildtool.compile.enzyme.ir import api, findings, kinds
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.kinds import Op, Sort
from buildtool.compile.enzyme.ir.values import IrValue, constant
from buildtool.compile.enzyme.ir.work import PREFIX, Preparation

_BARRIERS = {
    "llvm.nvvm.barrier.cta.sync.aligned.all": "block",
    "llvm.nvvm.barrier.cta.sync.all": "block_unaligned",
    "llvm.nvvm.bar.warp.sync": "warp",
}
# Matches `__syncthreads_count`, `__syncthreads_and` and `__syncthreads_or`.
_COUNTING_BARRIER = re.compile(
    r"llvm\.nvvm\.barrier(0\.(popc|and|or)|\.cta\.red\.\w+\.aligned\.all)"
)
# Matches the other ways in which threads synchronize, in an intrinsic's name or in assembly.
_OTHER_WAITING = re.compile(r"\b(m?bar(rier)?\d?|membar|fence|cp\.async|griddepcontrol|wgmma)\b")

# The kinds of shuffle, in the order of `Mode` in rules/runtime.cc.
_MODES = ("idx", "up", "down", "bfly")
_SHUFFLE = re.compile(rf"llvm\.nvvm\.shfl\.sync\.({'|'.join(_MODES)})\.[fi]32")
# CUDA's shuffles of a `double`, in the order of `_MODES`. They are replaced because they would send
# the number as two integers.
_DOUBLE_SHUFFLES = (
    *("_Z11__shfl_syncjdii", "_Z14__shfl_up_syncjdji"),
    *("_Z16__shfl_down_syncjdji", "_Z15__shfl_xor_syncjdii"),
)
_WARP_SIZE = 32


def replace_double_shuffles(work: Preparation) -> None:
    """Replaces the calls of CUDA's `double` shuffles with a built-in shuffle that has a rule.

    It finds them by name, so it must run before any inlining.
    """
    for mode, name in enumerate(_DOUBLE_SHUFFLES):
        function = work.module.function(name)
        for call in function.calls if function else ():
            mask, value, lane, width = call.arguments
            builder = IrBuilder(call)
            unused = builder.build("Sub", constant(width.type, _WARP_SIZE), width)
            clamp = builder.build("Shl", unused, constant(width.type, 8))
            last = constant(width.type, 0 if _MODES[mode] == "up" else _WARP_SIZE - 1)
            clamp = builder.build("Or", clamp, last)
            rule = work.rule("shuffle", value.type)
            call.replace(builder.call(rule, mask, value, lane, clamp, mode))


def add_rules(work: Preparation, function: IrValue) -> None:
    """Replaces a function's barriers and shuffles of numbers with built-in ones that have rules."""
    for call in function.instructions:
        name, builder = call.callee_name, IrBuilder(call)
        if name in _BARRIERS:
            call.replace(builder.call(work.rule(_BARRIERS[name]), *call.arguments))
        elif _COUNTING_BARRIER.fullmatch(name):
            builder.call(work.rule("block"), 0)
            work.hide(call)
        elif found := _SHUFFLE.fullmatch(name):
            mask, value, lane, clamp = call.arguments
            number = (
                value.operands[0] if value.op == Op.BITCAST and not value.type.is_real else value
            )
            if number.type.is_real:
                mode = _MODES.index(found[1])
                sent = builder.call(
                    work.rule("shuffle", number.type), mask, number, lane, clamp, mode
                )
                call.replace(builder.build("BitCast", sent, call.type))
    work.module.optimize("instsimplify", function)


def is_barrier(instruction: IrValue) -> bool:
    """Returns whether an instruction is one of the barriers that `add_rules` inserts."""
    return instruction.callee_name in (f"{PREFIX}{name}" for name in _BARRIERS.values())


def is_opaque(instruction: IrValue) -> bool:
    """Returns whether a call is inline assembly, or a GPU intrinsic other than a register read."""
    callee, name = instruction.callee, instruction.callee_name
    is_intrinsic = name.startswith("llvm.nvvm.") and not name.startswith("llvm.nvvm.read.ptx.")
    return is_intrinsic or bool(callee and callee.sort == Sort.ASSEMBLY)


def hide_the_rest(work: Preparation, function: IrValue) -> None:
    """Hides the remaining inline assembly and GPU intrinsics from Enzyme.

    It reports any of them that a derivative passes through. It also reports fences, other
    synchronization that has no rule, and calls through pointers.
    """
    for each in function.instructions:
        callee = each.callee
        if each.op == Op.FENCE:
            work.report(each, findings.CANNOT_BE_MIRRORED)
        elif callee and is_opaque(each):
            is_assembly = callee.sort == Sort.ASSEMBLY
            text = api.text("GetInlineAsmAsmString", callee) if is_assembly else callee.name
            if _OTHER_WAITING.search(text):
                work.report(each, findings.CANNOT_BE_MIRRORED)
            given = [one.operands[0] if one.op == Op.PTR_TO_INT else one for one in each.arguments]
            for value in given:
                if value.type.is_pointer or value.type.is_real:
                    work.report_if_active(each, findings.OPAQUE_INSTRUCTION, value)
                elif value.type.has_real:
                    work.report(each, findings.OPAQUE_INSTRUCTION)
            has_address = any(one.type.is_pointer or one.type == kinds.integer(64) for one in given)
            work.hide(each, touches_memory=has_address)
        elif callee and callee.sort != Sort.FUNCTION:
            work.report(each, findings.INDIRECT_CALL)
