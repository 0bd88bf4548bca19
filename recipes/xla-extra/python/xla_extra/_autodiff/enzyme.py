"""Has Enzyme differentiate a run of operations, and splices the result into the program.

Enzyme sees only the operations that the differential tests show it to get right.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from .._errors import EnzymeError
from .activity import Active
from .inspection import attribute, body_of, combiner, is_small_float, operations, returned, splat
from .regions import clone
from .tensors import Tensor
from .worker import Worker

_TIDY = "canonicalize,cse,remove-unnecessary-enzyme-ops,enzyme-simplify-math,canonicalize,cse"
_RAISE = "arith-raise{stablehlo=true}"
_PIPELINE = (
    f'enzyme{{postpasses="{_RAISE},{_TIDY}"}},inline,canonicalize,{_RAISE},'
    "drop-unsupported-attributes,symbol-dce,strip-debuginfo"
)


def _always(op: ir.Operation) -> bool:
    return True


def _has_one_type(op: ir.Operation) -> bool:
    return all(Tensor(value).dtype == Tensor(op.result).dtype for value in op.operands)


def _adds_constant_border(op: ir.Operation) -> bool:
    edges = attribute(op, "edge_padding_low") + attribute(op, "edge_padding_high")
    return min(edges, default=0) >= 0 and splat(op.operands[1]) is not None


_ALWAYS_RIGHT = """add atan2 broadcast_in_dim cbrt complex concatenate convolution cosine
    divide exponential exponential_minus_one imag log log_plus_one logistic multiply negate real
    remainder reshape reverse rsqrt select sine slice subtract tanh transpose"""
RIGHT_WHEN: dict[str, Callable[[ir.Operation], bool]] = {
    **{f"stablehlo.{name}": _always for name in _ALWAYS_RIGHT.split()},
    "stablehlo.convert": lambda op: not any(map(is_small_float, (*op.operands, op.result))),
    "stablehlo.dot_general": _has_one_type,
    "stablehlo.pad": _adds_constant_border,
    "stablehlo.reduce": lambda op: combiner(op) == "add",
}


def is_right_for(op: ir.Operation) -> bool:
    """Says whether Enzyme is known to differentiate this operation correctly."""
    return op.name in RIGHT_WHEN and RIGHT_WHEN[op.name](op)


class Enzyme:
    """Differentiates runs, which are sequences of operations, in the worker's process."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        # Derivatives are cached by request, because the layers of a network repeat the same runs.
        self._derivatives: dict[str, ir.Module] = {}

    def pull_back(
        self, run: Sequence[ir.Operation], seeds: Mapping[ir.Value, Tensor], active: Active
    ) -> dict[ir.Value, Tensor]:
        """Builds the gradients of a run's active inputs from `seeds`, those of its results."""
        results = {op.result for op in run}
        operands = dict.fromkeys(value for op in run for value in op.operands)
        inputs = [value for value in operands if value not in results]
        request = _as_function(run, inputs, list(seeds)) + _caller(inputs, list(seeds), active)
        if request not in self._derivatives:
            self._derivatives[request] = ir.Module.parse(self._worker.run(request, _PIPELINE))
        derivative = body_of(ir.SymbolTable(self._derivatives[request].operation)["main"])
        gradients = _splice(derivative, [*inputs, *seeds.values()], run)
        return dict(zip((value for value in inputs if value in active), gradients, strict=True))


def _as_function(
    run: Sequence[ir.Operation], inputs: Sequence[ir.Value], outputs: Sequence[ir.Value]
) -> str:
    """Returns the text of a function called `run` that holds a copy of the operations."""
    module = ir.Module.create()
    signature = [value.type for value in inputs], [value.type for value in outputs]
    function = func.FuncOp(
        "run", signature, visibility="private", ip=ir.InsertionPoint(module.body)
    )
    with ir.InsertionPoint(function.add_entry_block()):
        new = dict(zip(inputs, function.arguments, strict=True))
        for op in run:
            new[op.result] = clone(op, new).result
        func.return_([new[value] for value in outputs])
    return str(function)


def _caller(inputs: Sequence[ir.Value], outputs: Sequence[ir.Value], active: Active) -> str:
    """Writes the function that asks for the derivative, as text: jaxlib lacks Enzyme's dialect."""
    takes = [str(value.type) for value in (*inputs, *outputs)]
    gives = [str(value.type) for value in inputs if value in active]
    names = [f"%a{index}" for index in range(len(takes))]
    roles = ("active" if value in active else "const" for value in inputs)
    return f"""
      func.func @main({", ".join(map("{}: {}".format, names, takes))}) -> ({", ".join(gives)}) {{
        %r:{len(gives)} = "enzyme.autodiff"({", ".join(names)}) <{{fn = @run,
          activity = [{", ".join(f"#enzyme.activity<enzyme_{role}>" for role in roles)}],
          ret_activity = [{", ".join(["#enzyme.activity<enzyme_activenoneed>"] * len(outputs))}]
        }}> : ({", ".join(takes)}) -> ({", ".join(gives)})
        return {", ".join(f"%r#{index}" for index in range(len(gives)))} : {", ".join(gives)}
      }}
    """


def _splice(
    derivative: ir.Block, arguments: Sequence[ir.Value], run: Sequence[ir.Operation]
) -> list[Tensor]:
    """Copies Enzyme's derivative to the insertion point, and returns its results.

    Where the derivative repeats an operation of the run, the run's own result is used.
    """
    computed = {_identity(op, {}): op for op in run}
    new = dict(zip(derivative.arguments, arguments, strict=True))
    for op in operations(derivative)[:-1]:
        if not op.name.startswith(("stablehlo.", "chlo.")):
            raise EnzymeError(f"Enzyme's derivative needs {op.name}, which is not StableHLO")
        same = (len(op.operands) and computed.get(_identity(op, new))) or clone(op, new)
        new.update(zip(op.results, same.results, strict=True))
    return [Tensor(new[value]) for value in returned(derivative)]


def _identity(op: ir.Operation, new: Mapping[ir.Value, ir.Value]) -> Hashable:
    """Returns a key that is equal for operations that compute the same thing."""
    operands = tuple(new.get(value, value) for value in op.operands)
    region = combiner(op) if len(op.regions) else None
    return op.name, operands, op.results[0].type, frozenset(op.attributes.items()), region
