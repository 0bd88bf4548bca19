"""Replaces JAX's calls to LAPACK and other CPU code with operations that compute the same."""

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo as hlo

from ..activity import Active
from ..tensors import Tensor, apply, tensors
from .model import Replacement, Rewrite

_TRANSPOSES = {"N": "NO_TRANSPOSE", "T": "TRANSPOSE", "C": "ADJOINT"}


def _option(op: ir.Operation, name: str) -> str:
    """Returns one of a LAPACK call's options, each of which is a letter."""
    options = op.attributes.get("mhlo.backend_config") or op.attributes["backend_config"]
    return chr(options[name].value)


def _triangular_solve(op: ir.Operation, active: Active) -> Replacement:
    if len(op.operands) != 2:  # An older form also takes a factor.
        return None
    flags = _option(op, "side") == "L", _option(op, "uplo") == "L", _option(op, "diag") == "U"
    how = hlo.TransposeAttr.get(_TRANSPOSES[_option(op, "trans_x")])
    return [hlo.triangular_solve(*op.operands, *flags, how)]


def _cholesky(op: ir.Operation, active: Active) -> Replacement:
    """Replaces a call of `potrf` with `cholesky`.

    The status is always success, because XLA reports a failure with NaNs in the factor.
    """
    factor = hlo.cholesky(op.operands[0], lower=_option(op, "uplo") == "L")
    return [factor, Tensor(op.results[1]).like(0)]


REWRITES: dict[str, Rewrite] = {
    "@cpu_digamma_ffi": lambda op, active: [apply("chlo.digamma", *tensors(op.operands))],
    "@cpu_lgamma_ffi": lambda op, active: [apply("chlo.lgamma", *tensors(op.operands))],
    **{f"@lapack_{letter}trsm_ffi": _triangular_solve for letter in "sdcz"},
    **{f"@lapack_{letter}potrf_ffi": _cholesky for letter in "sdcz"},
}
