"""Allocates the derivatives of shared memory, and tells Enzyme that other globals have none.

The memory that holds a variable's derivatives is its *shadow*. Enzyme would create the shadows of
shared memory itself if it could be told that the target is a GPU.
"""

from collections.abc import Mapping

from buildtool.compile.enzyme.ir import api, findings, kinds, requests
from buildtool.compile.enzyme.ir.accesses import is_shared
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.findings import Problem
from buildtool.compile.enzyme.ir.flow import bases, closure
from buildtool.compile.enzyme.ir.kinds import SHARED, Linkage, Op, Sort
from buildtool.compile.enzyme.ir.modules import annotate
from buildtool.compile.enzyme.ir.values import IrValue
from buildtool.compile.enzyme.ir.work import PREFIX, Preparation

DYNAMIC_START = f"{PREFIX}dynamic_start"
"""While Enzyme runs, `extern __shared__` memory is reached through this pointer."""
SHADOW = f"{PREFIX}derivatives_of_"

_MOST_STATIC_SHARED = 48 * 1024
_TOO_LARGE = Problem(
    "this kernel's __shared__ arrays and their derivatives need more than CUDA's limit of 48 KiB",
    "make the arrays smaller, or use `extern __shared__`, whose derivatives go on the heap.",
)
_NOT_GENERIC = Problem(
    "dynamic shared memory is used here through a pointer that has an address space",
    "cast the array to a plain pointer first, as CUDA's `extern __shared__` does.",
)


def named_in(function: IrValue) -> dict[IrValue, IrValue]:
    """Maps each global variable that a function refers to, to the first instruction that does."""
    return {
        variable: each
        for each in reversed(function.instructions)
        for operand in each.operands
        for variable in _variables_in(operand)
    }


def _variables_in(value: IrValue) -> list[IrValue]:
    parts = closure([value], lambda each: each.operands if each.sort == Sort.EXPRESSION else [])
    return [each for each in parts if each.sort == Sort.VARIABLE]


def add_shadows(work: Preparation, bodies: Mapping[IrValue, set[str]]) -> None:
    """Gives a shadow to each shared variable in which the differentiated code keeps numbers.

    It also makes kernels clear the shadows when they start, and reports unsupported uses of global
    and shared memory. It must run after every access to a number has been given its rule.
    """
    active = {base for body in bodies for each in body.instructions for base in _holders(each)}
    shadows: dict[IrValue, IrValue] = {}
    for body in bodies:
        _check(work, body, active)
        for variable in named_in(body):
            if not (is_shared(variable) and variable in active):
                annotate(variable, "enzyme_inactive")
            elif variable not in shadows:
                shadows[variable] = _shadow(work, variable)
    by_kernel: dict[IrValue, dict[IrValue, IrValue]] = {}
    for request in requests.find(work.module):
        reached = requests.reached(work, request)
        used = {
            each: shadows[each] for body in reached for each in named_in(body) if each in shadows
        }
        outer = requests.callers(request.call.function)
        if used and any(each in bodies for each in outer):
            work.report(request.call, findings.NESTED_SHARED)
        for function in outer:
            for variable, user in named_in(function).items():
                if (
                    requests.FORWARD in request.modes
                    and variable in used
                    and function not in bodies
                ):
                    work.report(user, findings.SHARED_WITH_CALLER)
            if function.is_kernel:
                by_kernel.setdefault(function, {}).update(used)
    for kernel, used in by_kernel.items():
        _clear_at_start(work, kernel, used)
    for body in bodies:
        instructions = body.instructions
        has_barrier = any(each.callee_name.startswith(f"{PREFIX}block") for each in instructions)
        if has_barrier and not shadows.keys().isdisjoint(named_in(body)):
            # Add a barrier at the end of the reverse pass. Without it, a fast thread's next call
            # could clear derivatives that a slow thread still needs.
            IrBuilder(_start_of(body)).call(work.rule("block_in_reverse"), 0)
        _reach_dynamic_memory(work, body, [each for each in shadows if not each.is_defined])


def _holders(instruction: IrValue) -> list[IrValue]:
    """Returns the base addresses at which an instruction may read or write a number."""
    if instruction.op == Op.RMW:
        return bases(instruction.address) if instruction.type.has_real else []
    callee, name = instruction.callee, instruction.callee_name
    if not callee or name.startswith(("llvm.", f"{PREFIX}hidden", f"{PREFIX}watch")):
        return []
    return [base for each in instruction.arguments if each.type.is_pointer for base in bases(each)]


def _check(work: Preparation, body: IrValue, active: set[IrValue]) -> None:
    """Reports shared addresses that escape, and active numbers that are stored in globals.

    It also follows each atomic update of a shared number with a call of the rule `touched`, which
    clears that number's derivative in the forward pass.
    """
    for each in body.instructions:
        if each.op in (Op.PHI, Op.SELECT, Op.STORE, Op.PTR_TO_INT, Op.RET):
            value = each if each.op in (Op.PHI, Op.SELECT) else next(iter(each.operands), each)
            places = bases(value) if value.type.is_pointer else []
            is_mixed = value != each or not all(map(is_shared, places))
            if is_mixed and any(
                is_shared(one) and (one in active or one.value_type.has_real) for one in places
            ):
                work.report(each, findings.SHARED_ESCAPES)
        if each.op in (Op.STORE, Op.RMW):
            number = each.operands[each.op == Op.RMW]
            places = [one for one in bases(each.address) if one.is_global and not is_shared(one)]
            if number.type.is_real and places:
                work.report_if_active(each, findings.GLOBAL_VARIABLE, number)
        elif each.callee_name.startswith((f"{PREFIX}summed", f"{PREFIX}offered")):
            address, number = each.arguments[:2]
            if any(one.is_global and not is_shared(one) for one in bases(address)):
                work.report_if_active(each, findings.GLOBAL_VARIABLE, number)
        if each.op == Op.RMW and each.type.is_real and all(map(is_shared, bases(each.address))):
            IrBuilder(each.following, each).call(work.rule("touched", each.type), each.address)


def _shadow(work: Preparation, variable: IrValue) -> IrValue:
    """Creates the shadow of a shared variable, and returns it.

    For a static variable that is a shared array of the same type. For `extern __shared__` memory it
    is a shared pointer, because those derivatives are on the heap.
    """
    module = work.module
    if not variable.is_defined:
        # Every `extern __shared__` array starts at the same address.
        if not module.variable(DYNAMIC_START):
            start = module.add_variable(DYNAMIC_START, kinds.pointer(), SHARED)
            annotate(start, "enzyme_shadow", _shared(work, f"{SHADOW}dynamic", kinds.pointer()))
        return module.variable(f"{SHADOW}dynamic")
    shadow = _shared(work, f"{SHADOW}{variable.name}", variable.value_type)
    api.do("SetAlignment", shadow, max(8, api.number("GetAlignment", variable)))
    annotate(variable, "enzyme_shadow", shadow)
    # Make the array external. LLVM would split an internal one into variables without its metadata.
    variable.set_linkage(Linkage.EXTERNAL)
    return shadow


def _shared(work: Preparation, name: str, kind: kinds.IrType) -> IrValue:
    return work.module.add_variable(name, kind, SHARED, api.handle("GetUndef", kind))


def _start_of(function: IrValue) -> IrValue:
    return next(each for each in function.instructions if each.op != Op.ALLOCA)


def _clear_at_start(work: Preparation, kernel: IrValue, used: Mapping[IrValue, IrValue]) -> None:
    """Makes a kernel zero its shadows when it starts, and allocate and free the dynamic one.

    An ordinary store clears its own derivative. This covers the memory that a rule writes, and the
    memory that nothing writes.
    """
    start = _start_of(kernel)
    sizes = {used[each]: work.module.size_of(each.value_type) for each in used if each.is_defined}
    if 2 * sum(sizes.values()) > _MOST_STATIC_SHARED:
        work.report(start, _TOO_LARGE)
    for shadow in dict.fromkeys(used.values()):
        if shadow in sizes:
            IrBuilder(start).call(work.rule("clear"), shadow, sizes[shadow])
            continue
        IrBuilder(start).call(work.rule("enter"), shadow)
        for end in (each for each in kernel.instructions if each.op == Op.RET):
            IrBuilder(end).call(work.rule("leave"), shadow)


def _reach_dynamic_memory(work: Preparation, body: IrValue, arrays: list[IrValue]) -> None:
    """Rewrites a function to reach its `extern __shared__` arrays through `DYNAMIC_START`."""
    if set(arrays).isdisjoint(named_in(body)):
        return
    # Hide the loads and stores of anything but numbers. Enzyme requires each byte to have one type,
    # and these arrays often hold indices beside numbers.
    for each in body.instructions:
        if each.op in (Op.LOAD, Op.STORE) and not set(arrays).isdisjoint(bases(each.address)):
            kind = each.type if each.op == Op.LOAD else each.operands[0].type
            if not kind.has_real:
                work.hide(each)
    instructions, builder = body.instructions, IrBuilder(_start_of(body))
    start = builder.load(kinds.pointer(), work.module.variable(DYNAMIC_START), 8)

    def rebuilt(value: IrValue) -> IrValue:
        if value in arrays:
            # The derivatives are on the heap, which a pointer to shared memory cannot reach.
            work.report(_start_of(body), _NOT_GENERIC)
            return value
        inner = value.operands[0]
        if value.op == Op.ADDRSPACECAST:
            return start if inner in arrays else builder.generic(rebuilt(inner))
        if value.op != Op.GEP:
            return value
        kind, indices = api.handle("GetGEPSourceElementType", value), value.operands[1:]
        return builder.build("GEP2", kind, rebuilt(inner), api.array(indices), len(indices))

    for each in instructions:
        for index, operand in enumerate(each.operands):
            if not set(arrays).isdisjoint(_variables_in(operand)):
                each.set_operand(index, rebuilt(operand))
