"""Element types, and checks that an argument has the shape and type that a function takes."""

import importlib
from ctypes import addressof, c_char
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# These are the values of the C API's `xla_extra_type`.
TYPE_NUMBERS = {
    "bool": 1,
    "int8": 2,
    "int16": 3,
    "int32": 4,
    "int64": 5,
    "uint8": 6,
    "uint16": 7,
    "uint32": 8,
    "uint64": 9,
    "float16": 10,
    "float32": 11,
    "float64": 12,
    "complex64": 15,
    "bfloat16": 16,
    "complex128": 18,
    "float8_e5m2": 19,
    "float8_e4m3fn": 20,
}


class Spec(NamedTuple):
    """An array's shape and element type."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"

    def check(self, shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
        """Raises `TypeError` for another dtype, or `ValueError` for another shape."""
        if dtype != self.dtype or shape != self.shape:
            error = TypeError if dtype != self.dtype else ValueError
            raise error(f"{name} must be {self}, not {Spec(shape, dtype)}")

    def conform(self, value: Any, name: str) -> Array:
        """Returns the value as a dense array, after checking its shape and dtype.

        Arrays are never cast. A Python number is, if this dtype's kind can hold it: an int may
        become a float, but not the reverse. `name` names the argument in errors.
        """
        if type(value) is np.ndarray and value.flags.carray and (value.shape, value.dtype) == self:
            return value
        if type(value) in (int, float, complex) and np.result_type(self.dtype, value) == self.dtype:
            value = np.asarray(value, self.dtype)
        array = dense(value)
        self.check(array.shape, array.dtype, name)
        return array


def dense(value: Any) -> Array:
    """Returns the value as a row-major, aligned array, as C expects. It copies only if it must."""
    array = np.asarray(value, order="C")
    return array if array.flags.aligned else array.copy()


def address(array: Any) -> int:
    """Returns the address of a dense NumPy array's data."""
    try:
        # This takes a third of the time of `array.ctypes`, which matters in a small call.
        return addressof(c_char.from_buffer(array))
    except (TypeError, ValueError):  # read-only, empty, or of a type that Python's buffers lack
        return int(array.ctypes.data)


def type_number(dtype: np.dtype[Any]) -> int:
    """Returns the C API's number for a dtype, or raises `TypeError` if XLA lacks that type."""
    if dtype.name not in TYPE_NUMBERS or not dtype.isnative:
        raise TypeError(f"XLA takes no arrays of {dtype}; use one of {', '.join(TYPE_NUMBERS)}")
    return TYPE_NUMBERS[dtype.name]


def dtype_named(name: str) -> np.dtype[Any]:
    """Returns the dtype of this name. bfloat16 and the float8 types need `ml_dtypes`."""
    if name.startswith(("bfloat", "float8")):
        try:
            importlib.import_module("ml_dtypes")  # teaches NumPy these names
        except ImportError:
            raise ImportError(f"NumPy has no {name}: run `pip install ml-dtypes`") from None
    return np.dtype(name)
