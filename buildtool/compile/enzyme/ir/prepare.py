"""Runs the passes that come before Enzyme, in order."""

from collections.abc import Iterable

from buildtool.compile.enzyme.ir import (
    accesses,
    api,
    assertions,
    atomics,
    bits,
    copies,
    findings,
    library,
    requests,
    tables,
    threads,
    variables,
)
from buildtool.compile.enzyme.ir.kinds import Linkage
from buildtool.compile.enzyme.ir.modules import IrModule
from buildtool.compile.enzyme.ir.values import IrValue, metadata_kind
from buildtool.compile.enzyme.ir.work import Preparation, users_line


def prepare(
    work: Preparation, rules: Iterable[IrModule], runtime: IrModule, *, is_cuda: bool
) -> None:
    """Rewrites `work.module` for Enzyme, and records in `work` the problems that it finds.

    `is_cuda` says that the module is the device half of a CUDA source.
    """
    module = work.module
    if is_cuda:
        for function in (each for each in module.functions if each.is_defined):
            if not function.is_kernel:
                function.set_linkage(Linkage.INTERNAL)
    registered = tables.read(work)
    module.optimize("function(mem2reg)")
    added = library.link(work, rules, runtime)
    if work.is_gpu:
        threads.replace_double_shuffles(work)
    requests.resolve(work)
    bodies = requests.bodies(work)
    for name, functions in registered:
        if module.variable(name):
            tables.check(work, name, functions, bodies)
    instructions = (each for body in bodies for each in body.instructions)
    if work.is_gpu or any(map(atomics.is_update, instructions)):
        requests.flatten(work)
        bodies = requests.bodies(work)
    for function in bodies if work.is_gpu else ():
        copies.split(module, function)
    if is_cuda:
        _forget_types(module, added)
    for function, modes in bodies.items():
        is_outermost = not any(call.function in bodies for call in function.calls)
        _prepare_function(work, function, modes, is_outermost=is_outermost)
    if work.is_gpu:
        variables.add_shadows(work, bodies)
    library.register(work, added)


def _prepare_function(
    work: Preparation, function: IrValue, modes: set[str], *, is_outermost: bool
) -> None:
    """Runs the passes that apply to one function that Enzyme will differentiate.

    `is_outermost` says that no differentiated function calls this one.
    """
    for each in function.instructions:
        # Enzyme's errors quote the debug location, so point it at the user's source.
        if api.handle("InstructionGetDebugLoc", each):
            api.do("InstructionSetDebugLoc", each, users_line(each))
        if each.callee_name in ("__divsc3", "__divdc3", "__divxc3", "__divtc3"):
            work.report(each, findings.COMPLEX_QUOTIENT)
    needs_a_look = any(
        atomics.is_update(each) or each.callee_name in assertions.HANDLERS
        for each in function.instructions
    )
    if not (work.is_gpu or needs_a_look):
        return
    work.module.optimize(requests.TIDY, function)
    assertions.keep(work, function)
    atomics.add_rules(work, function, modes)
    if not work.is_gpu:
        return
    threads.add_rules(work, function)
    bits.load_as_numbers(work, function)
    bits.watch(work, function)
    threads.hide_the_rest(work, function)
    accesses.check_volatile(work, function)
    accesses.add_rules(work, function, may_reread=is_outermost and requests.SPLIT not in modes)


def _forget_types(module: IrModule, built_in: set[str]) -> None:
    """Removes type-based aliasing metadata from every function but the built-in rules.

    nvcc does no type-based alias analysis, and kernels cast pointers freely.
    """
    for function in (each for each in module.functions if each.name not in built_in):
        for each in function.instructions:
            for kind in ("tbaa", "tbaa.struct"):
                api.do("SetMetadata", each, metadata_kind(kind), 0)
