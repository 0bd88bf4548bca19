"""The public `grad`. It checks what is installed, and leaves the work to `_autodiff`."""

import importlib.util
import os
import sys
from collections.abc import Sequence

from . import UnsupportedPlatformError
from ._plugins import this_platform

_PLATFORMS = ("linux-x64", "linux-aarch64", "macos-arm64")


def grad(
    code: str | bytes, *, argnums: int | Sequence[int] | None = None, with_value: bool = False
) -> str:
    """Returns the reverse-mode derivative of a StableHLO module's `main`, as a StableHLO module.

    `code` is text or bytecode, and the result is text. The new `main` takes the original inputs,
    then a `dy` for each floating-point output. For the gradient of a scalar, pass 1 as its `dy`. It
    returns the gradient for each input in `argnums`, by default every floating-point one.
    `with_value` puts the original outputs first.
    """
    if not isinstance(code, str | bytes):
        raise TypeError(f"StableHLO must be str or bytes, not {type(code).__name__}")
    extension = _enzyme_extension()
    if importlib.util.find_spec("jaxlib") is None:
        raise ModuleNotFoundError(
            "xla_extra.grad needs the MLIR bindings of jaxlib: run `pip install jaxlib`",
            name="jaxlib",
        )
    from ._autodiff.worker import Worker

    # Enzyme's process loads while this one imports MLIR and reads the program.
    with Worker(extension) as worker:
        from ._autodiff.program import differentiate

        return differentiate(code, argnums, with_value, worker)


def _enzyme_extension() -> str:
    """Returns the path of Enzyme's extension module, or raises an error that says how to get it."""
    spec = importlib.util.find_spec("enzyme_ad")
    for folder in (spec and spec.submodule_search_locations) or ():
        if os.path.isfile(path := os.path.join(folder, "jax", "enzyme_call.so")):
            return path
    if (here := this_platform()) not in _PLATFORMS:
        raise UnsupportedPlatformError(
            f"xla_extra.grad cannot run on {here}.",
            why=f"It needs Enzyme at run time, which has builds only for {', '.join(_PLATFORMS)}.",
            hint="the built-in gradients still work here (xla_extra.kernels, xla_extra.jax). For"
            " your own, call grad on one of those or under WSL, and bring the StableHLO.",
        )
    command = '"xla-extra[enzyme]"'
    if sys.version_info[:2] != (3, 11):  # all that Enzyme's wheels admit to
        command = "--no-deps --ignore-requires-python enzyme-ad==0.0.16"
    raise ModuleNotFoundError(
        f"xla_extra.grad needs Enzyme: run `pip install {command}`", name="enzyme_ad"
    )
