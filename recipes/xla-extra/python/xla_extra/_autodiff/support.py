"""Refuses a program that has an active operation with no derivative, and says what to do."""

from jaxlib.mlir import ir

from . import enzyme
from .activity import Active
from .control_flow import CONTROL_FLOW
from .inspection import is_float, kind_of, refusal, walk
from .rules import RULES

_AVOID = "Compute it outside this program, or leave the inputs that it depends on out of argnums."
_REASONS = {
    "stablehlo.bitcast_convert": "it makes a float from the bits of another, which have no"
    " derivative. Use arithmetic on the float instead.",
    "stablehlo.rng": "its bounds need a gradient. Draw between constants, then scale and shift.",
    "func.call": "the function is recursive or has no body. Define it, and use a loop to repeat.",
}
_CUSTOM_CALL = (
    "what it computes is not in the program. Write it in StableHLO operations, or leave the inputs"
    " that it depends on out of argnums."
)
# These functions have no derivative in closed form with respect to their first operand.
_FIXED_ORDER = ("chlo.polygamma", "chlo.zeta")


def check_supported(main: ir.Operation, active: Active) -> None:
    """Raises `EnzymeError` for the first active operation that cannot be differentiated."""
    for op in walk(main):
        kind = kind_of(op)
        results = [result for result in op.results if result in active]
        if not any(is_float(each.type) or isinstance(each.type, ir.TupleType) for each in results):
            continue
        if kind in _FIXED_ORDER and op.operands[0] in active:
            raise refusal(op, f"its first operand needs a gradient. {_AVOID}")
        if kind not in RULES and kind not in CONTROL_FLOW and not enzyme.is_right_for(op):
            usual = _CUSTOM_CALL if kind.startswith("@") else f"it has no rule. {_AVOID}"
            raise refusal(op, _REASONS.get(kind, usual))
