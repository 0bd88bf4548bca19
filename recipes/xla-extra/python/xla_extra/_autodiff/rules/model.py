"""The type of a rule, which builds the gradient of one kind of operation."""

from collections.abc import Callable, Sequence

from ..tensors import Tensor

# A contribution is a tensor to add to a gradient, or None for nothing. It may also be a function
# that takes the gradient so far and returns it updated, which is cheaper if only a part changes.
Contribution = Tensor | Callable[[Tensor], Tensor] | None

# A rule takes an operation and the gradient of each result, and returns the contribution to each
# operand, or to the first few. Whatever it builds for an operand that is not active is removed.
# With complex numbers a rule applies the conjugate transpose of the derivative.
Rule = Callable[..., Sequence[Contribution]]
