"""NVIDIA GPUs through the driver alone: which there are, and arrays that stay on one."""

import ctypes
import math
import threading
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _dlpack
from ._arrays import Array, Spec, address, dense, type_number
from ._lending import Lender
from ._native import Owned, api, check, library, result_of

__all__ = ["Device", "DeviceArray", "devices", "put"]


class Device(NamedTuple):
    """A GPU's name, its compute capability as (major, minor), and the size of its memory."""

    name: str
    capability: tuple[int, int]
    memory_bytes: int


def devices() -> list[Device]:
    """Returns the GPUs, in the driver's order. Raises `CudaError` if there is no driver."""
    count, each, found = ctypes.c_int(), api.xla_extra_cuda_device(), []
    check(library.cuda_device_count(ctypes.byref(count)))
    for index in range(count.value):
        check(library.cuda_describe(index, ctypes.byref(each)))
        name = each.name.decode(errors="replace")
        found.append(
            Device(name, (each.capability_major, each.capability_minor), each.memory_bytes)
        )
    return found


class DeviceArray(Lender):
    """A dense array in a GPU's memory, uninitialized at first. `put` makes one from NumPy's.

    A CUDA client, PyTorch, JAX, CuPy and Numba take it without a copy.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, device: int = 0) -> None:
        self.shape, self.dtype, self.device = tuple(shape), np.dtype(dtype), device
        size = math.prod(self.shape) * self.dtype.itemsize
        if min(self.shape, default=0) < 0 or size >> 63 or self.dtype.hasobject:
            raise ValueError(f"a GPU cannot hold {Spec(self.shape, self.dtype)}")
        gpu = _gpu(device)
        pointer = _spares.pop((gpu, size), 0) or result_of(library.gpu_allocate, gpu, size)
        self._memory = Owned(pointer, partial(_release, gpu, size))

    def numpy(self) -> Array:
        """Returns a copy on the host."""
        array = np.empty(self.shape, self.dtype)
        gpu = _gpu(self.device)
        check(library.gpu_download(gpu, address(array), self._memory, array.nbytes))
        return array

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self._memory.pointer, False),
            "stream": 1,  # CUDA's default stream, in which it was allocated
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CUDA, self.device

    def _place(self, stream: int | None = None) -> _dlpack.Memory:
        if stream not in (None, -1, 1):  # the default stream, or a request not to wait
            check(library.gpu_wait(_gpu(self.device), None))
        device = self.__dlpack_device__()
        return _dlpack.Memory(self, self._memory.pointer, self.shape, self.dtype, device)

    def __repr__(self) -> str:
        return f"<DeviceArray {Spec(self.shape, self.dtype)} on cuda:{self.device}>"


def put(array: ArrayLike, device: int = 0) -> DeviceArray:
    """Copies an array to a GPU."""
    array = dense(array)
    type_number(array.dtype)
    copy = DeviceArray(array.shape, array.dtype, device)
    check(library.gpu_upload(_gpu(device), copy._memory, address(array), array.nbytes))
    return copy


# Allocating and freeing a small result takes the driver longer than launching its kernel. So one
# freed block of each size is kept for the next array. Both are ordered by the default stream.
_spares: dict[tuple[int, int], int] = {}
_MAX_SPARES, _MAX_SPARE_BYTES = 32, 1 << 18


def _release(gpu: int, size: int, pointer: int) -> None:
    may_stay = size <= _MAX_SPARE_BYTES and len(_spares) < _MAX_SPARES
    if not may_stay or _spares.setdefault((gpu, size), pointer) != pointer:
        library.gpu_release(gpu, pointer)


_opened: dict[int, int] = {}
_opening = threading.Lock()


def _gpu(device: int) -> int:
    """Returns the device's `xla_extra_gpu`. It stays open, because loading the kernels is slow."""
    if device not in _opened:
        with _opening:
            if device not in _opened:
                _opened[device] = result_of(library.gpu_open, device)
    return _opened[device]
