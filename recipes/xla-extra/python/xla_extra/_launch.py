"""Runs a kernel on arrays, wherever they are."""

import ctypes
import functools
import re
from typing import Any

import numpy as np

from . import _dlpack, cuda
from ._arrays import TYPE_NUMBERS, Array, Spec, address, dense
from ._dlpack import CUDA, HOST, Memory
from ._native import api, check, library, shape_of
from .cuda import DeviceArray

# In the order of xla_extra_kernel.
_NAMES = ("sincos", "checked_sqrt", "atomic_add", "atomic_max", "reduce_sum", "reduce_mean")
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


class Borrowed:
    """Another library's array on a GPU.

    Its contents are ready once `stream` has finished, or the default stream if `stream` is `None`.
    """

    def __init__(self, memory: Memory, stream: int | None = None) -> None:
        memory.require_dense("an array on the GPU")
        self.owner, self.address, self.shape, self.dtype, (_, self.device), _ = memory
        self.stream = stream

    @classmethod
    def from_interface(cls, owner: Any, interface: dict[str, Any]) -> "Borrowed":
        """Takes an array through the CUDA array interface."""
        start, device = interface["data"][0], ctypes.c_int()
        if start:
            check(library.cuda_device_of(start, ctypes.byref(device)))
        spec = Spec(tuple(interface["shape"]), np.dtype(interface["typestr"]))
        memory = Memory(owner, start, *spec, (CUDA, device.value), interface.get("strides"))
        return cls(memory, interface.get("stream"))


Operand = Array | DeviceArray | Borrowed


def operand(value: Any) -> Operand:
    """Returns a kernel's argument as a dense NumPy array, or as an array that stays on its GPU."""
    if type(value) is np.ndarray:
        return dense(value)
    if isinstance(value, DeviceArray):
        return value
    try:
        # DLPack comes first, since torch's CUDA array interface does not say what to wait for.
        memory = _dlpack.offered(value, _dlpack.device_of(value))
    except BufferError:
        # torch offers DLPack only on its current GPU, so try the CUDA array interface. That one
        # raises its own error for an array that cannot be shared.
        if not hasattr(value, "__cuda_array_interface__"):
            raise
        memory = None
    if memory:
        return dense(memory.view()) if memory.device == HOST else Borrowed(memory)
    if found := getattr(value, "__cuda_array_interface__", None):
        return Borrowed.from_interface(value, found)
    return dense(value)


def seed(value: Any, x: Operand) -> Operand:
    """Returns `dy` as an operand. A Python number takes the dtype of `x`."""
    return operand(np.asarray(value, x.dtype) if type(value) in (int, float) else value)


@functools.lru_cache(maxsize=256)
def describe(name: str, shape: tuple[int, ...], dtype: np.dtype[Any], axes: int) -> object:
    """Returns the C API's `xla_extra_call` for a kernel, its input and a bit mask of axes.

    Raises `TypeError` unless the dtype is float32 or float64.
    """
    if dtype not in _FLOATS:
        raise TypeError(f"{name} takes float32 or float64, not {dtype}")
    return api.xla_extra_call(_NAMES.index(name), shape_of(TYPE_NUMBERS[dtype.name], shape), axes)


def run(
    call: object, inputs: list[Operand], shape: tuple[int, ...], device: str | None
) -> Array | DeviceArray:
    """Applies the kernel to `[x]`, or its gradient to `[x, dy]`, for a result of `shape`.

    The result is on the host if `x` is, and otherwise on the GPU.
    """
    x = inputs[0]
    gpu = _choose_gpu(device, inputs)
    if gpu is None:
        result = np.empty(shape, x.dtype)
        function = library.cpu_apply if len(inputs) == 1 else library.cpu_vjp
        addresses = [address(each) for each in inputs if isinstance(each, np.ndarray)]
        check(function(call, *addresses, address(result)))
        return result
    output = DeviceArray(shape, x.dtype, gpu)
    _run_on_gpu(call, inputs, output, gpu)
    return output.numpy() if isinstance(x, np.ndarray) else output


def run_into(call: object, x: Operand, out: Array | DeviceArray, device: str | None) -> None:
    """Applies the kernel to `x`, and stores the result in `out`."""
    Spec(out.shape, x.dtype).check(out.shape, out.dtype, "out")
    if isinstance(out, np.ndarray):
        out[...] = np.asarray(run(call, [x], out.shape, device))
    elif out is x:
        raise ValueError("out must not be x")
    else:
        gpu = _choose_gpu(device, [x, out])
        assert gpu is not None
        _run_on_gpu(call, [x], out, gpu)


def _run_on_gpu(call: object, inputs: list[Operand], output: DeviceArray, device: int) -> None:
    gpu = cuda._gpu(device)
    held = [cuda.put(each, device) if isinstance(each, np.ndarray) else each for each in inputs]
    for each in held:
        if isinstance(each, Borrowed) and each.stream:
            check(library.gpu_wait(gpu, each.stream))
    addresses = [each.address if isinstance(each, Borrowed) else each._memory for each in held]
    function = library.gpu_apply if len(inputs) == 1 else library.gpu_vjp
    check(function(gpu, None, call, *addresses, output._memory))
    check(library.gpu_wait(gpu, None))


def _choose_gpu(device: str | None, operands: list[Operand]) -> int | None:
    """Returns the index of the GPU that `device` and the operands call for, or None for the CPU."""
    homes = {each.device for each in operands if not isinstance(each, np.ndarray)}
    if device not in (None, "cpu", "cuda"):
        named = re.fullmatch(r"cuda:([0-9]{1,4})", device) if isinstance(device, str) else None
        if not named:
            raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
        homes.add(int(named[1]))
    if len(homes) > 1:
        raise ValueError(f"the arrays and `device` must agree on one GPU, not {sorted(homes)}")
    if homes and device == "cpu":
        raise ValueError("device is 'cpu', but an array is on a GPU; copy it to NumPy first")
    if homes:
        return homes.pop()
    return 0 if device == "cuda" else None
