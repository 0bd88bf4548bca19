"""Holds the passes that run after Enzyme.

They link in the code that was hidden from it, and redirect a GPU's math calls to libdevice.
"""

import re
from collections.abc import Iterable

from buildtool.compile.cuda.gpu_codes import FROM_DRIVER
from buildtool.compile.enzyme.ir import api, kinds, tables, variables
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.flow import bases, is_local
from buildtool.compile.enzyme.ir.kinds import SHARED, Linkage, Op, Sort
from buildtool.compile.enzyme.ir.library import LIBDEVICE_PREFIX, call_instead
from buildtool.compile.enzyme.ir.modules import IrModule
from buildtool.compile.enzyme.ir.values import IrValue
from buildtool.compile.enzyme.ir.work import PREFIX

# The intrinsics that a GPU has no exact instruction for.
_MATH_INTRINSIC = re.compile(
    r"llvm\.(a?sin|a?cos|a?tan|atan2|sinh|cosh|tanh|exp|exp2|exp10|log|log2|log10|pow|powi|ldexp"
    r"|sincos|sincospi|modf|frexp)\.f(32|64)(?:\.i32)?"
)
# The fast-math flag that lets LLVM fuse a multiplication with an addition.
_CONTRACT = 1 << 5


def active_marks(module: IrModule) -> list[int]:
    """Returns the ids of the marks that Enzyme's output shows to be active.

    A call of `active_if_same` counts only if its two pointers are the same value.
    """
    found = []
    for name in ("active", "active_if_same"):
        function = module.function(PREFIX + name)
        for *pointers, mark in (each.arguments for each in function.calls) if function else ():
            if len({each.without_casts() for each in pointers}) < 2:
                found += _integers_in(mark)
    return sorted(set(found))


def _integers_in(mark: IrValue) -> list[int]:
    """Returns the ids that a mark's argument can hold.

    There may be several, because LLVM merges calls that differ only in a constant.
    """
    parts = bases(mark)
    return [each.as_integer for each in parts if each.sort == Sort.INTEGER]


def link_hidden(module: IrModule, others: Iterable[IrModule], users_allocators: list[str]) -> None:
    """Links in the runtime and the hidden code, and marks buildtool's functions for inlining.

    Calls of `calloc`, `realloc` and `malloc` go to the runtime's versions where it has them, which
    is on a GPU. Those versions suit only Enzyme's own calls, so the `users_allocators`, which the
    source calls too, are left alone. A helper that is called on a thread's own stack is replaced
    with its non-atomic `__private` version.
    """
    allocators = (each for each in ("calloc", "realloc", "malloc") if each not in users_allocators)
    made = {name: module.function(name) for name in allocators}
    calls = {name: function.calls for name, function in made.items() if function}
    for function in (each for other in others for each in module.link(other)):
        function.set_linkage(Linkage.INTERNAL)
    for name, found in calls.items():
        for call in found if (own := module.function(PREFIX + name)) else ():
            call.replace(IrBuilder(call).call(own, *call.arguments))
    for function in module.functions:
        if private := module.function(f"{function.name}__private"):
            for call in (each for each in function.calls if is_local(each.arguments[0])):
                call.replace(IrBuilder(call).call(private, *call.arguments))
        if function.is_defined and function.name.startswith(PREFIX):
            function.set_linkage(Linkage.INTERNAL)
            function.remove("noinline")
            function.add("alwaysinline")
            for call in function.calls:
                call.remove("noinline")


def name_deletes(module: IrModule) -> None:
    """Replaces the nameless function that Enzyme calls to free memory with `operator delete`.

    Enzyme emits such a function when it frees memory from `new` in code for Windows.
    """
    signature = kinds.signature(kinds.named("Void"), [kinds.pointer()])
    for function in module.functions:
        if not (function.name or function.is_defined) and function.value_type == signature:
            function.replace(module.declare("_ZdlPv", signature))


def restore_variables(module: IrModule, *, is_gpu: bool) -> None:
    """Undoes the changes that were made to global variables for Enzyme's sake.

    Dynamic shared memory is addressed directly again, and shared arrays become internal. Enzyme's
    copies of the rule tables are deleted, and the source's own tables get their names back.
    """
    if start := module.variable(variables.DYNAMIC_START):
        # In PTX, only an array without a length refers to a launch's dynamic shared memory.
        unsized = kinds.IrType(api.handle("ArrayType2", kinds.integer(8), 0))
        memory = module.add_variable(f"{PREFIX}dynamic_memory", unsized, SHARED)
        api.do("SetAlignment", memory, 16)
        address = IrValue(api.handle("ConstAddrSpaceCast", memory, kinds.pointer()))
        for user in start.users:
            user.replace(address)
    for variable in module.variables:
        if tables.TABLE_NAME.match(variable.name) and not variable.users:
            api.do("DeleteGlobal", variable)
    for variable in module.variables:
        if tables.PARKED in variable.name:
            variable.rename(variable.name.replace(tables.PARKED, "__enzyme_"))
        if is_gpu and variable.is_defined and variable.type.space == SHARED:
            variable.set_linkage(Linkage.INTERNAL)


def forbid_fusing(module: IrModule) -> None:
    """Rewrites the module so that no multiplication is fused with an addition."""
    for function in module.functions:
        for each in function.instructions:
            if each.callee_name.startswith("llvm.fmuladd."):
                builder, (*factors, term) = IrBuilder(each), each.arguments
                each.replace(builder.build("FAdd", builder.build("FMul", *factors), term))
            elif api.number("CanValueUseFastMathFlags", each):
                flags = api.number("GetFastMathFlags", each)
                if flags & _CONTRACT:
                    _without_flags(each)


def _without_flags(instruction: IrValue) -> None:
    """Replaces an addition, subtraction or multiplication with one that has no fast-math flags.

    It builds a new instruction because the C API can only add flags to an existing one.
    """
    names = {Op.FADD.value: "FAdd", Op.FSUB.value: "FSub", Op.FMUL.value: "FMul"}
    if instruction.op in names:
        instruction.replace(
            IrBuilder(instruction).build(names[instruction.op], *instruction.operands)
        )


def call_libdevice(module: IrModule) -> None:
    """Redirects math calls and intrinsics to libdevice, where `sinf` is called `__nv_sinf`."""
    for function in module.functions:
        for each in function.instructions:
            # The GPU's own remainder is inexact for a large quotient.
            if each.op == Op.FREM and each.type.is_real:
                call_instead(
                    module,
                    each,
                    f"{LIBDEVICE_PREFIX}fmod" + "f" * (each.type.suffix == "f32"),
                    each.operands,
                )
    for function in (each for each in module.functions if not each.is_defined):
        name = function.name
        if intrinsic := _MATH_INTRINSIC.fullmatch(name):
            name = intrinsic[1] + "f" * (intrinsic[2] == "32")
        elif name.startswith(("llvm.", "_")) or name in FROM_DRIVER:
            continue
        for call in function.calls:
            call_instead(module, call, LIBDEVICE_PREFIX + name, call.arguments)
