"""The gradients of the operations for which Enzyme's rule is wrong or missing."""

from . import custom_calls, elementwise, indexing, linear_algebra, reductions, slopes
from .model import Rule

RULES: dict[str, Rule] = {
    **custom_calls.RULES,
    **elementwise.RULES,
    **indexing.RULES,
    **linear_algebra.RULES,
    **reductions.RULES,
    **slopes.RULES,
}
