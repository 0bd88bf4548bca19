"""Completes the backend on jaxlib with the kernels, shared memory and saved executables."""

from typing import Any

import jax
import numpy as np
from jax.extend import backend
from jax.interpreters import mlir
from jaxlib.mlir import ir

from . import _dlpack, _jaxlib
from ._arrays import Spec
from ._dlpack import Memory
from .jax import _register


class Backend(_jaxlib.Backend):
    """The complete `_backend.Backend` on jaxlib. Creating one registers the kernels with JAX."""

    dlpack_device: tuple[int, int] | None = _dlpack.HOST
    version = _jaxlib.Backend.description

    def __init__(self, device: int) -> None:
        super().__init__(device)
        _register()

    def compile(self, code: bytes) -> tuple[Any, tuple[Spec, ...], tuple[Spec, ...]]:
        compiled = super().compile(code)
        if b"xla_extra" in code:
            with mlir.make_ir_context():
                _check_kernel_calls(ir.Module.parse(code).operation)
        return compiled

    def address(self, buffer: Any) -> int:
        return super().address(buffer.block_until_ready())

    def view(self, memory: Memory) -> Any:
        with jax.enable_x64(True):
            return jax.dlpack.from_dlpack(_Lender(memory, self._device), copy=False)

    def serialize(self, program: Any) -> bytes:
        with _jaxlib._as_xla_error():
            return bytes(program.client.serialize_executable(program))

    def deserialize(self, code: bytes) -> Any:
        device = self._devices[self._device]
        options = backend.get_compile_options(1, 1, np.array([[device.id]]))
        with _jaxlib._as_xla_error():
            return device.client.deserialize_executable(code, [device], options)


def _check_kernel_calls(operation: Any) -> None:
    """Raises `ValueError` if a call of a kernel states a layout that is not row-major.

    A call that states no layout is fine, because the CPU then uses row-major order.
    """
    attributes = operation.attributes
    is_stated = operation.name == "stablehlo.custom_call" and "operand_layouts" in attributes
    if is_stated and attributes["call_target_name"].value == "xla_extra":
        for layout in (*attributes["operand_layouts"], *attributes["result_layouts"]):
            if list(layout) != sorted(layout, reverse=True):
                raise ValueError(
                    "a call of @xla_extra would get arrays that are not in row-major order. Give it"
                    " operand_layouts and result_layouts, such as [dense<[1, 0]> :"
                    " tensor<2xindex>] for a matrix"
                )
    for region in operation.regions:
        for block in region:
            for inner in block:
                _check_kernel_calls(inner.operation)


class _Lender:
    """Offers the host's memory to one of JAX's CPU devices."""

    def __init__(self, memory: Memory, device: int) -> None:
        self._memory, self._device = memory, device

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CPU, self._device

    def __dlpack__(self, **_: object) -> Any:
        return _dlpack.lend(self._memory)
