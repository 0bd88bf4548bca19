"""Defines the messages about code that cannot be differentiated correctly, or needs care."""

from typing import NamedTuple

_OWN_RULE = "put it in a function and register a rule for that function (see docs/enzyme.md)"
_INACTIVE = (
    "move it out of the differentiated function. If no derivative passes through it, you can"
    " also put it in a function `f` and declare `void *__enzyme_inactivefn_f = (void *)f;`."
)


class Problem(NamedTuple):
    """A message and a next step for the user. It is a warning if `is_error` is false."""

    message: str
    hint: str
    is_error: bool = True


class SourceFinding(NamedTuple):
    """A problem that was found at one place in the source."""

    place: str
    """FILE:LINE in the user's source."""
    problem: Problem
    marks: tuple[int, ...] = ()
    """The finding counts only if Enzyme finds all of these marks active, or if there are none."""


NEEDS_FORWARD_LAUNCH = Problem(
    "the derivative of this maximum or minimum over many threads needs a forward launch first",
    "launch a kernel that only runs the function, so that the output holds the finished result,"
    " and do not reset the output before you launch the derivative.",
    is_error=False,
)
UNKNOWN_SWAP = Problem(
    "this compare-and-swap is not a loop that retries a sum, a maximum or a minimum",
    f"{_OWN_RULE}.",
)
UNKNOWN_ATOMIC = Problem(
    "this atomic operation has no derivative, because its result depends on the threads' order",
    f"use atomicAdd, a maximum or a minimum, or {_OWN_RULE}.",
)
OLD_VALUE_USED = Problem(
    "the value that this atomic operation returns is used, and it depends on the threads' order",
    "read the finished result after a barrier, or in a later kernel.",
)
EXTREME_OVERWRITTEN = Problem(
    "the place of this atomic maximum or minimum is written again later, and the derivative needs"
    " the finished result to stay there",
    "give each maximum or minimum a place of its own.",
)
EXTREME_IN_FORWARD_MODE = Problem(
    "forward mode cannot update an atomic maximum or minimum in shared memory together with its"
    " derivative",
    "reduce with barriers or with warp shuffles, or use reverse mode.",
)
CANNOT_BE_MIRRORED = Problem(
    "threads wait for each other here with a lock, a fence or a kind of barrier that the"
    " derivative cannot run backwards",
    f"use __syncthreads, __syncwarp and atomicAdd, or split the kernel in two. Or {_INACTIVE}",
)
NO_BARRIER = Problem(
    "this reads what another thread has just written to volatile memory, with no barrier between"
    " them that the derivative could mirror",
    "call __syncwarp() between each write and the next read, or use warp shuffles.",
)
OPAQUE_INSTRUCTION = Problem(
    "a derivative passes through inline assembly or a GPU instruction that has no rule, as it does"
    " with half types and tensor cores",
    f"compute in float or double, or {_OWN_RULE}.",
)
NUMBER_AS_BITS = Problem(
    "a floating-point number travels as integer bits here, and its derivative would be lost",
    f"read, copy and shuffle it as a float, a double or a structure of them, or {_OWN_RULE}.",
)
UNTYPED_COPY = Problem(
    "this copies memory that has a derivative as plain bytes, so threads that share it would race",
    "copy it with a loop over its numbers.",
)
GLOBAL_VARIABLE = Problem(
    "a number that has a derivative is stored in a global variable, which has no place for one",
    "pass the variable's address as an argument, with enzyme_dup and an array for derivatives.",
)
SHARED_ESCAPES = Problem(
    "the address of shared memory is stored, or mixed with other addresses, so its derivative"
    " cannot be cleared",
    "index the __shared__ array directly, or pass it as an argument, with enzyme_dup and a"
    " second, zeroed array.",
)
SHARED_WITH_CALLER = Problem(
    "forward mode has no derivative for what code outside the function puts in this shared memory",
    "give the function shared memory of its own, or pass it as an argument, with enzyme_dup.",
)
NESTED_SHARED = Problem(
    "a derivative of a derivative cannot use shared memory of its own",
    "pass the shared memory as an argument, with enzyme_dup and a second, zeroed array.",
)
INDIRECT_CALL = Problem(
    "this calls a function that is only known at run time, which cannot be differentiated on a GPU",
    "call the function by its name, or make it a template argument.",
)
UNKNOWN_FUNCTION = Problem(
    "the function to differentiate is not known when this is compiled, or has no body in this file",
    "name a function that this file defines, directly or as a template argument.",
)
COMPLEX_QUOTIENT = Problem(
    "a flag or a pragma makes this complex division a call that has no right derivative",
    "leave out -fno-cx-limited-range, -fcomplex-arithmetic or CX_LIMITED_RANGE.",
)
