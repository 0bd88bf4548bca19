"""Routes a GPU's loads and stores through rules whose derivatives do not race."""

from collections.abc import Collection

from buildtool.compile.enzyme.ir import api, findings, kinds, threads
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.flow import bases, is_local, is_same
from buildtool.compile.enzyme.ir.kinds import SHARED, Op, Sort, TypeShape
from buildtool.compile.enzyme.ir.values import IrValue, constant, instructions_of
from buildtool.compile.enzyme.ir.work import PREFIX, Preparation

# These write nothing that the source can read.
_HARMLESS = ("llvm.lifetime.", "llvm.nvvm.read.", "llvm.assume", "llvm.experimental.noalias")


def is_shared(base: IrValue) -> bool:
    """Returns whether a base address is a `__shared__` variable."""
    return base.sort == Sort.VARIABLE and base.type.space == SHARED


def check_volatile(work: Preparation, function: IrValue) -> None:
    """Reports threads that exchange numbers through volatile memory with no barrier in between.

    That is the old way to finish a reduction, which relies on a warp's threads running in lockstep.
    """
    for block in function.blocks:
        stored = None
        for each in instructions_of(block):
            is_volatile = each.op in (Op.LOAD, Op.STORE) and api.number("GetVolatile", each)
            if threads.is_barrier(each):
                stored = None
            elif not is_volatile or is_local(each.address):
                continue
            elif each.op == Op.STORE:
                stored = each.address
            elif (
                stored
                and bases(stored) == bases(each.address)
                and not is_same(stored, each.address)
            ):
                work.report_if_active(each, findings.NO_BARRIER, each.address)


def add_rules(work: Preparation, function: IrValue, *, may_reread: bool) -> None:
    """Gives rules to a function's loads and stores of numbers that other threads may access.

    A load is replaced with a call, and a store is followed by one. `may_reread` says that nothing
    runs between this function and its derivative, so the derivative may reload unchanged memory
    instead of saving its values.
    """
    instructions = function.instructions
    written = [base for each in instructions for base in _written(each)]
    if any(map(threads.is_barrier, instructions)):
        # `__restrict__` would let LLVM assume that other threads' writes change nothing.
        for index, parameter in enumerate(function.parameters):
            if parameter in written:
                function.remove("noalias", parameter=index)

    def is_unchanging(load: IrValue) -> bool:
        return bool(load.metadata("invariant.load")) or (
            may_reread and all(_is_apart(function, base, written) for base in bases(load.address))
        )

    for each in instructions:
        if each.op not in (Op.LOAD, Op.STORE) or is_local(each.address):
            continue
        places = bases(each.address)
        is_plain_global = all(one.sort == Sort.VARIABLE and not is_shared(one) for one in places)
        if each.op == Op.LOAD and each.type.has_real and not is_plain_global:
            _replace_load(work, each, "read_unchanging" if is_unchanging(each) else "read")
        elif each.op == Op.STORE and each.operands[0].type.has_real and not is_plain_global:
            _follow_store(
                work, each, "written_to_shared" if all(map(is_shared, places)) else "written"
            )


def _written(instruction: IrValue) -> list[IrValue]:
    """Returns the base addresses that an instruction may write to, other than the stack.

    If it may write to any memory, the list also holds the instruction itself.
    """
    if instruction.op in (Op.STORE, Op.RMW, Op.CMPXCHG):
        return [each for each in bases(instruction.address) if each.op != Op.ALLOCA]
    name = instruction.callee_name
    if not instruction.callee or name.startswith(_HARMLESS):
        return []
    pointers = [each for each in instruction.arguments if each.type.is_pointer]
    found = [base for each in pointers for base in bases(each) if base.op != Op.ALLOCA]
    found = [
        each for each in found if not (each.is_global and api.number("IsGlobalConstant", each))
    ]
    is_known = name.startswith(("llvm.", PREFIX)) or not instruction.callee.is_defined
    return found + [instruction] * (threads.is_barrier(instruction) or not is_known)


def _is_apart(function: IrValue, base: IrValue, written: Collection[IrValue]) -> bool:
    """Returns whether none of the writes can change what is read through `base`."""
    parameters = function.parameters
    own = [each for n, each in enumerate(parameters) if function.has("noalias", n)]
    if base in written or is_shared(base):
        return False
    return base in own or all(each in own for each in written)


def _replace_load(work: Preparation, load: IrValue, rule: str) -> None:
    """Replaces a load with a call of `rule` for each number in the loaded value."""
    builder = IrBuilder(load)
    if load.type.is_real:
        load.replace(builder.call(work.rule(rule, load.type), load.address))
        return
    whole = IrValue(api.handle("GetPoison", load.type))
    for index, (part, address) in enumerate(_parts(work, builder, load.type, load.address)):
        loaded = builder.load(part, address, work.module.size_of(part) if not part.parts else 1)
        if load.type.shape == TypeShape.VECTOR:
            whole = builder.build(
                "InsertElement", whole, loaded, constant(kinds.integer(32), index)
            )
        else:
            whole = builder.build("InsertValue", whole, loaded, index)
        if part.is_real or part.parts:
            _replace_load(work, loaded, rule)
    if load.type.parts:
        load.replace(whole)


def _follow_store(work: Preparation, store: IrValue, rule: str) -> None:
    """Inserts a call of `rule` after a store, for each number in the stored value."""
    builder = IrBuilder(store.following, store)

    def follow(value: IrValue, address: IrValue) -> None:
        if value.type.is_real:
            builder.call(work.rule(rule, value.type), address, value)
        for index, (part, place) in enumerate(_parts(work, builder, value.type, address)):
            if part.has_real and value.type.shape == TypeShape.VECTOR:
                position = constant(kinds.integer(32), index)
                follow(builder.build("ExtractElement", value, position), place)
            elif part.has_real:
                follow(builder.build("ExtractValue", value, index), place)

    follow(store.operands[0], store.address)


def _parts(
    work: Preparation, builder: IrBuilder, kind: kinds.IrType, address: IrValue
) -> list[tuple[kinds.IrType, IrValue]]:
    """Returns the type and the address of each field or element of the value at `address`."""
    offsets = work.module.offsets(kind)
    return [(part, builder.offset(address, n)) for part, n in zip(kind.parts, offsets, strict=True)]
