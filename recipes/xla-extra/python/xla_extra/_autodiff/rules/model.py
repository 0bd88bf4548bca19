"""What a rule is."""

from collections.abc import Callable, Sequence

from ..tensors import Tensor

# A function adds to the gradient so far in place, which is cheaper where it touches only a part.
Contribution = Tensor | Callable[[Tensor], Tensor] | None

# A rule takes an operation and the gradient of each result, and returns the contribution to each
# operand, or to the first few. Whatever it builds for an operand that is not active is removed.
# With complex numbers a rule applies the conjugate transpose of the derivative.
Rule = Callable[..., Sequence[Contribution]]
