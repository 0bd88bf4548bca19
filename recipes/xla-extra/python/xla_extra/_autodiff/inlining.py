"""Replaces calls by the functions that they call. jaxlib's build of MLIR's inliner skips them."""

from jaxlib.mlir import ir

from .inspection import attribute, body_of, operations, returned, walk

_CALLEES = {"func.call": "callee", "stablehlo.composite": "decomposition"}


def inline_calls(
    function: ir.Operation, symbols: ir.SymbolTable, callers: tuple[ir.Operation, ...] = ()
) -> None:
    """Inlines every call in a function, except those that are recursive or have no body."""
    callers = (*callers, function)
    for op in [each for each in walk(function) if each.name in _CALLEES]:
        if attribute(op, "name", "").startswith("chlo."):
            _replace(op, _as_chlo(op))
            continue
        callee = symbols[attribute(op, _CALLEES[op.name])].operation
        if callee in callers or not len(callee.regions[0].blocks):
            continue
        inline_calls(callee, symbols, callers)
        copy = callee.clone(ir.InsertionPoint(op)).operation
        block = body_of(copy)
        for argument, operand in zip(block.arguments, op.operands, strict=True):
            argument.replace_all_uses_with(operand)
        for inner in operations(block)[:-1]:
            inner.move_before(op)
        _replace(op, returned(block))
        copy.erase()


def _as_chlo(op: ir.Operation) -> list[ir.Value]:
    """Builds the CHLO operation that a composite stands for, and returns its results.

    JAX exports functions such as `erf` with an approximation, whose derivative is less exact.
    """
    attributes = {each.name: each.attr for each in attribute(op, "composite_attributes", ())}
    types = [result.type for result in op.results]
    with ir.InsertionPoint(op), op.location:
        new = ir.Operation.create(attribute(op, "name"), types, list(op.operands), attributes)
    return list(new.results)


def _replace(op: ir.Operation, results: list[ir.Value]) -> None:
    for old, new in zip(op.results, results, strict=True):
        old.replace_all_uses_with(new)
    op.erase()
