"""Makes operations on floats of 8 bits or fewer compute in float32. Enzyme crashes on them."""

from jaxlib.mlir import ir

from ..activity import Active
from ..enzyme import RIGHT_WHEN
from ..inspection import is_small_float
from ..regions import rebuild
from ..tensors import Tensor, convert, tensor_type, tensors, widen
from .model import Replacement, Rewrite


def _in_float32(op: ir.Operation, active: Active) -> Replacement:
    y = Tensor(op.result)
    if not is_small_float(y):
        return None
    operands = list(map(widen, tensors(op.operands)))
    wide = rebuild(op, operands, [tensor_type(y.shape, ir.F32Type.get())])
    return [convert(Tensor(wide.result), y.dtype)]


# Two operations are left out. `convert` has its own rule for these types, and `reductions` takes a
# sum of them apart.
REWRITES: dict[str, Rewrite] = dict.fromkeys(
    RIGHT_WHEN.keys() - {"stablehlo.convert", "stablehlo.reduce"}, _in_float32
)
