"""Turns a module's `main` into its gradient."""

from collections.abc import Sequence

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from .._errors import EnzymeError
from .backward import Backward
from .enzyme import Enzyme
from .inspection import body_of, is_float, operations, returned, terminator
from .reading import new_context, read, run_passes
from .rewrites import rewrite, straighten_convolutions
from .support import check_supported
from .tensors import Tensor
from .worker import Worker


def differentiate(
    code: str | bytes, argnums: int | Sequence[int] | None, with_value: bool, worker: Worker
) -> str:
    """Returns the text of the gradient's module. `xla_extra.grad` describes the arguments."""
    with new_context(), ir.Location.unknown():
        module, main = read(code)
        block = body_of(main)
        chosen = _chosen_inputs(block, argnums)
        active = rewrite(main, chosen)
        check_supported(main, active)

        backward = Backward(main, active, Enzyme(worker))
        forward, end = operations(block)[:-1], terminator(block)
        with ir.InsertionPoint(end):
            for output in returned(block):
                if is_float(output.type):
                    backward.add(output, Tensor(block.add_argument(output.type, end.location)))
            backward.through(forward)
            values = list(end.operands) if with_value else []
            func.return_([*values, *map(backward.gradient, chosen)])
        end.erase()
        backward.erase_replaced()
        straighten_convolutions(main)
        return _finish(module, main)


def _chosen_inputs(block: ir.Block, argnums: int | Sequence[int] | None) -> list[ir.Value]:
    inputs = [each.type for each in block.arguments]
    outputs = [each.type for each in returned(block)]
    if not all(isinstance(kind, ir.RankedTensorType) for kind in (*inputs, *outputs)):
        raise ValueError("grad takes a main whose inputs and outputs are all tensors")
    if argnums is None:
        argnums = [index for index, kind in enumerate(inputs) if is_float(kind)]
    chosen = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    for index in chosen:
        if not 0 <= index < len(inputs) or not is_float(inputs[index]):
            names = list(map(str, inputs))
            raise ValueError(f"argnums: {index} is not a floating-point input of main{names}")
    if not chosen or not any(map(is_float, outputs)):
        raise ValueError("main needs a floating-point input and output to have a gradient")
    return [block.arguments[index] for index in chosen]


def _finish(module: ir.Module, main: ir.Operation) -> str:
    """Gives `main` its new signature, verifies the module, and prints it."""
    block = body_of(main)
    inputs, outputs = ([each.type for each in side] for side in (block.arguments, returned(block)))
    main.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, outputs))
    for name in ("arg_attrs", "res_attrs", "sym_visibility"):
        if name in main.attributes:
            del main.attributes[name]
    try:
        module.operation.verify()
        run_passes(module, "trivial-dce,symbol-dce")
    except ir.MLIRError as error:
        raise EnzymeError(
            f"grad made an invalid program, which is a bug in xla-extra; please report it: {error}"
        ) from None
    text = str(module)
    try:
        ir.Module.parse(text)
    except ir.MLIRError:  # StableHLO cannot read its own short form of a scalar's dynamic_slice.
        return str(module.operation.get_asm(print_generic_op_form=True))
    return text
