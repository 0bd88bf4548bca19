"""The type of a rewrite."""

from collections.abc import Callable, Sequence

from jaxlib.mlir import ir

from ..activity import Active

# A rewrite builds new values for an operation's results, or returns None to leave it as it is.
Replacement = Sequence[ir.Value] | None
Rewrite = Callable[[ir.Operation, Active], Replacement]
