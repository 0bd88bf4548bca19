"""Shares arrays with other libraries through DLPack, in both directions.

A DLPack deleter may run on any thread, while an exception is being raised, or as Python exits, and
a ctypes callback is safe in none of those. So this module has no deleter. NumPy makes the capsules
that we give out, and a capsule that we are given is kept as it is, until its destructor frees it.
"""

import ctypes
import math
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, address, dtype_named
from ._native import Owned, library

CPU, CUDA = 1, 2
HOST = (CPU, 0)
# DLPack's pinned memory (3) counts as the host's, and its managed memory (13) as a GPU's.
_DEVICE_KINDS = {CPU: CPU, CUDA: CUDA, 3: CPU, 13: CUDA}
_DEFAULT_STREAM = 1
_READ_ONLY, _IS_COPY = 1, 2

# DLPack's code for each type, and its bits.
_TYPES = {
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    **{f"complex{bits}": (5, bits) for bits in (64, 128)},
    "bfloat16": (4, 16),
    "bool": (6, 8),
    "float8_e4m3fn": (10, 8),
    "float8_e5m2": (12, 8),
}
_TYPE_NAMES = {code: name for name, code in _TYPES.items()}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("type", c_uint8 * 2),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("offset", c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("context", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


class Memory(NamedTuple):
    """An array's place in the memory of the host or of a GPU, which lasts as long as `owner`."""

    owner: object
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    device: tuple[int, int]
    strides: tuple[int, ...] | None = None  # in bytes

    @property
    def is_dense(self) -> bool:
        """Whether the elements are contiguous, in row-major order."""
        return 0 in self.shape or all(
            self.shape[axis] == 1
            or stride == math.prod(self.shape[axis + 1 :]) * self.dtype.itemsize
            for axis, stride in enumerate(self.strides or ())
        )

    def require_dense(self, name: str) -> None:
        """Raises `ValueError` unless the array is dense. `name` names it in the message."""
        if not self.is_dense:
            raise ValueError(
                f"{name} must be contiguous, in row-major order, to be used without a copy;"
                " pass a contiguous copy, such as torch's `.contiguous()` makes"
            )

    def require_usable_on(self, device: tuple[int, int] | None, name: str) -> None:
        """Raises `ValueError` unless XLA, on that device, can read the array where it is."""
        if self.device != device:
            where = "the host" if self.device == HOST else f"cuda:{self.device[1]}"
            raise ValueError(f"{name} is on {where}, and the client is not; move it there first")
        self.require_dense(name)
        alignment = 64 if device == HOST else 16
        if self.address % alignment and 0 not in self.shape:
            raise ValueError(
                f"{name} must start at a multiple of {alignment} bytes to be used without a copy;"
                " pass a copy, such as torch's `.clone()` makes"
            )

    def view(self) -> Array:
        """Returns a read-only NumPy array over the memory, which must be on the host."""
        array = np.asarray(_Interface(self)).view(self.dtype)
        array.flags.writeable = False
        return array


class _Interface:
    """Offers memory to NumPy, as a type of the right size that every NumPy can export."""

    def __init__(self, memory: Memory) -> None:
        self.owner, size = memory.owner, memory.dtype.itemsize
        self.__array_interface__ = {
            "version": 3,
            "shape": memory.shape,
            "strides": memory.strides,
            "typestr": np.dtype("c16" if size == 16 else f"u{size}").str,
            # An empty array may have no address, which NumPy would refuse.
            "data": (memory.address or size, False),
        }


def device_of(value: Any) -> tuple[int, int] | None:
    """Returns where an array is, or None unless it offers DLPack on the host or on one GPU."""
    try:
        kind, index = value.__dlpack_device__()
    except (AttributeError, BufferError):
        return None
    if kind not in _DEVICE_KINDS:
        return None
    return HOST if _DEVICE_KINDS[kind] == CPU else (CUDA, index)


def offered(value: Any, gpu: tuple[int, int] | None) -> Memory | None:
    """Borrows an array that offers DLPack on the host or on `gpu`.

    Returns `None` for any other value, and for NumPy's own arrays. The caller should then convert
    the value with NumPy.
    """
    device = None if isinstance(value, np.ndarray | np.generic) else device_of(value)
    if device is None or device not in (HOST, gpu):
        return None
    try:
        return borrow(value, device)
    except (BufferError, RuntimeError, TypeError):
        if device == HOST and hasattr(value, "__array__"):
            return None
        raise


def borrow(value: Any, device: tuple[int, int]) -> Memory:
    """Returns the memory of an array that is on `device`, without copying it.

    On a GPU, CUDA's default stream then waits until the array is ready.
    """
    if getattr(value, "is_neg", bool)():
        raise ValueError("DLPack would lose this tensor's sign; pass its `.resolve_neg()`")
    stream = {} if device == HOST else {"stream": _DEFAULT_STREAM}
    try:
        capsule = value.__dlpack__(max_version=(1, 1), **stream)
    except TypeError:  # a library from before DLPack 1.0
        capsule = value.__dlpack__(**stream)
    tensor, _ = _contents(capsule)
    code, bits = tensor.type
    if (code, bits) not in _TYPE_NAMES or tensor.lanes != 1:
        raise TypeError(
            f"XLA takes no arrays of DLPack's type {code}, with {tensor.lanes} x {bits} bits;"
            f" convert it to one of {', '.join(_TYPES)}"
        )
    if _DEVICE_KINDS.get(tensor.device[0]) != device[0]:
        raise BufferError("the array's __dlpack__ and __dlpack_device__ name different devices")
    dtype = dtype_named(_TYPE_NAMES[code, bits])
    strides = None
    if tensor.strides:
        strides = tuple(each * dtype.itemsize for each in tensor.strides[: tensor.rank])
    start = (tensor.data or 0) + tensor.offset
    return Memory(capsule, start, tuple(tensor.shape[: tensor.rank]), dtype, device, strides)


def lend(
    memory: Memory,
    max_version: tuple[int, int] | None = None,
    *,
    is_read_only: bool = False,
    is_copy: bool = False,
) -> Any:
    """Returns a capsule that keeps `memory.owner` alive for as long as the borrower needs it."""
    if memory.dtype.name not in _TYPES or not memory.dtype.isnative:
        raise BufferError(f"DLPack has no type for {memory.dtype}; use the array's numpy()")
    if memory.device != HOST:
        # The borrower may let go while its kernels are still queued, in streams that we don't know.
        waiter = Owned(memory.device[1], _wait_for_gpu, keeps=memory.owner)
        memory = memory._replace(owner=waiter)
    carrier = np.asarray(_Interface(memory))
    try:
        capsule = carrier.__dlpack__(max_version=max_version)
    except TypeError:  # NumPy before 2.1
        capsule = carrier.__dlpack__()
    tensor, versioned = _contents(capsule)
    tensor.data, tensor.offset = memory.address, 0
    tensor.device, tensor.type = memory.device, _TYPES[memory.dtype.name]
    if versioned:
        versioned.flags = _READ_ONLY * is_read_only | _IS_COPY * is_copy
    return capsule


def of_array(array: Array) -> Memory:
    """Describes a dense NumPy array."""
    return Memory(array, address(array), array.shape, array.dtype, HOST)


def must_copy(home: tuple[int, int], wanted: tuple[int, int] | None, copy: bool | None) -> bool:
    """Returns whether the `dl_device` and `copy` given to `__dlpack__` call for a copy.

    `home` is where the array is. Raises `BufferError` if the request cannot be met.
    """
    moves = wanted is not None and tuple(wanted) != home
    if moves and (copy is False or tuple(wanted or ()) != HOST):
        raise BufferError(
            f"an array on DLPack's device {home} cannot be shared with {wanted}; it can only be"
            " copied, to the CPU"
        )
    return moves or bool(copy)


def _wait_for_gpu(device: int) -> None:
    # An error that a kernel caused is reported by the next call that uses the GPU.
    library.error_free(library.cuda_synchronize(device))


# These prototypes are private, because the whole process shares those of ctypes.pythonapi.
_is_named = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _contents(capsule: object) -> tuple[_Tensor, _VersionedTensor | None]:
    """Returns the tensor in a DLPack capsule, and its versioned wrapper if it has one."""
    if _is_named(capsule, b"dltensor"):
        return _Tensor.from_address(_pointer_in(capsule, b"dltensor")), None
    if not _is_named(capsule, b"dltensor_versioned"):
        raise BufferError(f"__dlpack__ returned {capsule!r}, which is not an unused DLPack capsule")
    versioned = _VersionedTensor.from_address(_pointer_in(capsule, b"dltensor_versioned"))
    if (major := versioned.version[0]) != 1:
        raise BufferError(f"the array has version {major} of DLPack, and xla-extra reads 0 and 1")
    return versioned.tensor, versioned
