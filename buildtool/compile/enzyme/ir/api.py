"""Calls LLVM's C API through ctypes. Every handle is an integer, and the null pointer is 0.

Functions are named without their `LLVM` prefix. The caller picks the wrapper that fits the
function's return type.
"""

import ctypes
import functools
from collections.abc import Iterator, Sequence
from typing import Any

_loaded: list[ctypes.CDLL] = []


def load(path: str) -> None:
    """Loads LLVM's shared library. This must come before any other call."""
    _loaded.append(ctypes.CDLL(path))


def handle(name: str, *arguments: object) -> int:
    """Calls `LLVM<name>`, which returns a pointer or a 64-bit integer."""
    return int(_call(name, ctypes.c_uint64, arguments))


def number(name: str, *arguments: object) -> int:
    """Calls a function that returns an `int`, an enumerator or a truth value."""
    return int(_call(name, ctypes.c_int, arguments))


def real(name: str, *arguments: object) -> float:
    """Calls a function that returns a `double`."""
    return float(_call(name, ctypes.c_double, arguments))


def do(name: str, *arguments: object) -> None:
    """Calls a function that returns nothing."""
    _call(name, None, arguments)


def text(name: str, *arguments: object) -> str:
    """Calls a function that returns a string, and stores its length through a last parameter."""
    length = ctypes.c_size_t()
    start = handle(name, *arguments, ctypes.byref(length))
    return ctypes.string_at(start, length.value).decode(errors="replace") if start else ""


def c_string(start: int) -> str:
    """Returns the zero-terminated string at an address."""
    return ctypes.string_at(start).decode(errors="replace")


def array(handles: Sequence[int]) -> object:
    """Returns a C array of the handles, to pass as an argument."""
    return (ctypes.c_void_p * len(handles))(*handles)


def filled(name: str, count: int, *arguments: object) -> list[int]:
    """Calls a function that stores `count` handles through its last parameter, and returns them."""
    found = (ctypes.c_uint64 * count)()
    do(name, *arguments, found)
    return list(found)


def chain(first: str, following: str, parent: int) -> Iterator[int]:
    """Yields the items of one of LLVM's linked lists.

    `first` and `following` name the functions that return the first item of `parent`, and the item
    after a given one.
    """
    each = handle(first, parent)
    while each:
        yield each
        each = handle(following, each)


@functools.cache
def context() -> int:
    """Returns the one LLVM context that this process uses."""
    return handle("ContextCreate")


@functools.cache
def _function(name: str, result: Any, count: int) -> Any:
    function = _loaded[0][f"LLVM{name}"]
    # Every parameter can be declared as a pointer, because integers of every width are passed in
    # the same registers as pointers.
    function.restype, function.argtypes = result, [ctypes.c_void_p] * count
    return function


def _call(name: str, result: Any, arguments: Sequence[object]) -> Any:
    if len(arguments) > 1:
        arguments = [each.encode() if type(each) is str else each for each in arguments]
    return _function(name, result, len(arguments))(*arguments)
