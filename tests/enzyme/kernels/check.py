"""Compares the kernels that case.h makes with finite differences of the function, in doubles.

`python check.py FILE.ptx...` does so on a GPU, and needs nothing but NumPy and the driver.
"""

import ctypes
import re
import sys
from pathlib import Path

import numpy as np

BLOCKS, THREADS, COUNT, DYNAMIC_BYTES = 2, 64, 128, 2048
TYPES = {"double": (np.float64, 1e-6), "float": (np.float32, 2e-4)}
STEP = 1e-6


class KernelFailedError(Exception):
    pass


class Emulator:
    def __init__(self, library):
        self.library, self.launches = ctypes.CDLL(str(library)), 0

    def launch(self, name, *arrays):
        self.launches += 1
        given = (ctypes.c_void_p * 4)(*(each.ctypes.data for each in arrays))
        if status := self.library.launch(
            self.library[name], BLOCKS, THREADS, given, self.launches % 2
        ):
            raise KernelFailedError({1: "an assertion failed", 2: "threads wait for ever"}[status])


class Gpu:
    def __init__(self, ptx):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.new("cuDevicePrimaryCtxRetain", 0))
        self.module = self.new("cuModuleLoadData", ptx.encode())
        self.memory = [self.new("cuMemAlloc_v2", ctypes.c_size_t(8 * COUNT)) for _ in range(4)]

    def call(self, name, *arguments):
        if status := self.driver[name](*arguments):
            raise KernelFailedError(f"{name} returned {status}")

    def new(self, name, *arguments):
        self.call(name, ctypes.byref(result := ctypes.c_void_p()), *arguments)
        return result

    def launch(self, name, *arrays):
        kernel = self.new("cuModuleGetFunction", self.module, name.encode())
        hosts = [
            (ctypes.c_void_p(each.ctypes.data), ctypes.c_size_t(each.nbytes)) for each in arrays
        ]
        for device, (host, size) in zip(self.memory, hosts, strict=True):
            self.call("cuMemcpyHtoD_v2", device, host, size)
        given = (ctypes.c_void_p * 4)(*map(ctypes.addressof, self.memory))
        self.call(
            "cuLaunchKernel", kernel, BLOCKS, 1, 1, THREADS, 1, 1, DYNAMIC_BYTES, None, given, None
        )
        for device, (host, size) in zip(self.memory, hosts, strict=True):
            self.call("cuMemcpyDtoH_v2", host, device, size)


def derivative_kernels(ptx):
    return re.findall(r"\.entry (\w+_(?:reverse|tangent))\(", ptx)


def mismatch(device, kernel):
    """Returns what is wrong with a derivative, or `None`. It is tried in several directions."""
    function, type_name, mode = kernel.rsplit("_", 2)
    dtype, tolerance = TYPES[type_name]
    random = np.random.default_rng(7)
    x, seed = (random.uniform(-1, 1, COUNT).astype(np.float32).astype(float) for _ in range(2))
    start = np.where(np.arange(COUNT) % 2, -7.0, 0.0) * ("sign" in function)

    def value(at, name=f"{function}_double_value", kind=np.float64):
        y = start.astype(kind)
        device.launch(name, at.astype(kind), np.zeros(COUNT, kind), y, np.zeros(COUNT, kind))
        return y

    for direction in random.uniform(-1, 1, (3, COUNT)):
        slope = (value(x + STEP * direction) - value(x - STEP * direction)) / (2 * STEP)
        y = start.astype(dtype)
        if function.startswith("extreme"):
            y = value(x, f"{function}_{type_name}_value", dtype)
        dx, dy = (direction, 0 * seed) if mode == "tangent" else (0 * direction, seed)
        dx, dy = dx.astype(dtype), dy.astype(dtype)
        device.launch(kernel, x.astype(dtype), dx, y, dy)
        actual, expected = (dy, slope) if mode == "tangent" else (dx @ direction, slope @ seed)
        scale = 1 + (np.abs(slope) if mode == "tangent" else np.abs(slope * seed).sum() / 10)
        if not slope.any():
            return "the function is constant, so this case shows nothing"
        if not np.allclose(y, value(x), rtol=tolerance, atol=tolerance):
            return "the derivative's kernel does not compute the function's own result"
        if not np.all(np.abs(actual - expected) <= tolerance * scale):
            worst = np.argmax(np.nan_to_num(np.abs(actual - expected), nan=np.inf))
            return f"{np.ravel(actual)[worst]}, where differences give {np.ravel(expected)[worst]}"
    return None


def mismatches(device, ptx):
    found = {}
    for kernel in derivative_kernels(ptx):
        try:
            found[kernel] = mismatch(device, kernel)
        except KernelFailedError as error:
            raise KernelFailedError(f"{kernel}: {error}") from None
    assert found
    return {kernel: told for kernel, told in found.items() if told}


if __name__ == "__main__":
    wrong = {}
    for text in (Path(name).read_text() for name in sys.argv[1:]):
        print(len(derivative_kernels(text)), "kernels", flush=True)
        wrong |= mismatches(Gpu(text), text)
    sys.exit("\n".join(f"{kernel}: {told}" for kernel, told in wrong.items()) or 0)
