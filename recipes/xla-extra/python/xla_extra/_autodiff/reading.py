"""Parses a program, and brings it to the one form that the later steps expect."""

from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, mhlo, sdy
from jaxlib.mlir.dialects import stablehlo as hlo
from jaxlib.mlir.passmanager import PassManager

from .._errors import EnzymeError
from .inlining import inline_calls
from .inspection import attribute, body_of, operations, producer, refusal, returned, walk

_DIALECTS = ("stablehlo", "chlo", "mhlo", "sdy", "func", "builtin")
_FROM_PORTABLE = f"vhlo-to-version{{target={hlo.get_current_version()}}},vhlo-legalize-to-stablehlo"
# StableHLO's own passes replace these operations by the usual ones, where the shapes are constants.
_PASSES = {
    "stablehlo-legalize-deprecated-ops{fail-on-unused=false}": ("broadcast dot unary_einsum"),
    "stablehlo-canonicalize-dynamism": (
        "dynamic_broadcast_in_dim dynamic_conv dynamic_gather dynamic_pad dynamic_reshape"
        " real_dynamic_slice"
    ),
}

hlo.register_stablehlo_passes()


def new_context() -> ir.Context:
    """Returns a single-threaded MLIR context with the dialects that a program may use."""
    registry, context = ir.DialectRegistry(), ir.Context()
    _jax_mlir_ext.register_dialects(registry)
    context.enable_multithreading(False)
    context.append_dialect_registry(registry)
    for dialect in (hlo, chlo, sdy):
        dialect.register_dialect(context)
    mhlo.register_mhlo_dialect(context)
    return context


def run_passes(module: ir.Module, passes: str) -> None:
    """Runs a comma-separated pipeline of MLIR passes on a module, in place."""
    PassManager.parse(f"builtin.module({passes})").run(module.operation)


def read(code: str | bytes) -> tuple[ir.Module, ir.Operation]:
    """Returns a module and its `main`, into which every call has been inlined."""
    try:
        module = ir.Module.parse(code)
        if any(op.name.startswith("vhlo.") for op in operations(module.body)):
            run_passes(module, _FROM_PORTABLE)
        main = _find_main(module)
        main.attributes["sym_visibility"] = ir.StringAttr.get("public")
        inline_calls(main, ir.SymbolTable(module.operation))
        present = {op.name.removeprefix("stablehlo.") for op in walk(main)}
        for name, replaced in _PASSES.items():
            if present.intersection(replaced.split()):
                run_passes(module, f"func.func({name})")
    except ir.MLIRError as error:
        raise EnzymeError(f"grad cannot read this program: {error}") from None
    for op in walk(main):
        _check(op)
        if op.name == "stablehlo.while":
            _bypass_constant_state(op)
        elif op.name == "stablehlo.get_tuple_element":
            _bypass_tuple(op)
    return module, main


def _find_main(module: ir.Module) -> ir.Operation:
    for op in operations(module.body):
        is_main = op.name == "func.func" and attribute(op, "sym_name") == "main"
        if is_main and len(op.regions[0].blocks):
            return op
    raise EnzymeError("the module has no function called main")


def _check(op: ir.Operation) -> None:
    if op.name.partition(".")[0] not in _DIALECTS:
        raise refusal(op, "it is not StableHLO. Convert the program to StableHLO first.")
    for value in (*op.operands, *op.results):
        if isinstance(value.type, ir.ShapedType) and not value.type.has_static_shape:
            raise refusal(
                op, f"{value.type} has a dynamic shape. Export the program for static shapes."
            )


def _bypass_constant_state(loop: ir.Operation) -> None:
    """Replaces the uses of state that a loop never changes with that state's initial value.

    The loop then reads it from outside, so no step has to record it.
    """
    condition, body = body_of(loop), body_of(loop, 1)
    for index, following in enumerate(returned(body)):
        if following in (body.arguments[index], loop.operands[index]):
            for value in (condition.arguments[index], body.arguments[index], loop.results[index]):
                value.replace_all_uses_with(loop.operands[index])


def _bypass_tuple(op: ir.Operation) -> None:
    if packed := producer(op.operands[0], "stablehlo.tuple"):
        op.result.replace_all_uses_with(packed.operands[attribute(op, "index")])
