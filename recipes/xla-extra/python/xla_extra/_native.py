"""The C API of xla_extra.h, through the bindings of the wheel."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NoReturn

from . import load
from ._errors import CudaError, KernelAssertionError, PluginError, XlaError

api: Any = import_module(f"{__package__}.api")
"""The header's types, which buildtool generates."""

# In the order of xla_extra_error_kind.
_EXCEPTIONS = (ValueError, MemoryError, PluginError, XlaError, CudaError, KernelAssertionError)


class _Library:
    """The C functions without their prefix: `library.run` is `xla_extra_run`.

    The first use loads the library.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        # Indexing makes a new function object, which other users of load() cannot change.
        function = load()[f"xla_extra_{name}"]
        setattr(self, name, function)
        return function


library = _Library()


def shape_of(type_number: int, dims: Sequence[int]) -> Any:
    """Returns the C API's `xla_extra_shape` for an element type and dimensions."""
    return api.xla_extra_shape(type_number, len(dims), (ctypes.c_int64 * len(dims))(*dims))


def check(error: object) -> None:
    """Frees an error that a C function returned, and raises it as an exception. Null is success."""
    if error:
        exception = _EXCEPTIONS[library.error_get_kind(error) - 1]
        message = library.error_message(error).decode(errors="replace")
        library.error_free(error)
        raise exception(message)


def result_of(function: Callable[..., object], *arguments: object) -> int:
    """Calls a C function whose last parameter receives a pointer, and returns that pointer."""
    result = ctypes.c_void_p()
    check(function(*arguments, ctypes.byref(result)))
    return result.value or 0


class Owned:
    """A pointer that is freed with this object. ctypes accepts the object as the pointer.

    `keeps` stays alive until the pointer has been freed.
    """

    __slots__ = ("_as_parameter_", "_free", "_keeps", "pointer")

    def __init__(self, pointer: int, free: Callable[[int], None], keeps: object = None) -> None:
        self.pointer = pointer
        self._as_parameter_ = ctypes.c_void_p(pointer)
        self._free, self._keeps = free, keeps

    def __reduce__(self) -> NoReturn:
        raise TypeError("XLA's objects cannot be pickled or deep-copied; use a buffer's numpy()")

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # At exit, the driver or XLA may already be going away, and the system frees everything.
        if not is_finalizing():
            self._free(self.pointer)
