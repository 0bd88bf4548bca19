"""A client's backend where XLA publishes no PJRT plugin: the XLA inside jaxlib, on the CPU."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.extend import backend
from jax.interpreters import mlir
from jaxlib.mlir import ir

from ._arrays import TYPE_NUMBERS, Array, Spec, dtype_named
from ._errors import XlaError


class Backend:
    """Compiles and runs programs on one of JAX's CPU devices. `_jaxlib_client` adds the rest."""

    description = f"jaxlib {jax.lib.__version__}"
    platform = "cpu"

    def __init__(self, device: int) -> None:
        self._devices = jax.local_devices(backend="cpu")
        self._device = device
        self.devices: tuple[str, ...] = tuple(each.device_kind for each in self._devices)

    def compile(self, code: bytes) -> tuple[Any, tuple[Spec, ...], tuple[Spec, ...]]:
        device = self._devices[self._device]
        options = backend.get_compile_options(1, 1, np.array([[device.id]]))
        with _as_xla_error(), mlir.make_ir_context():
            module = ir.Module.parse(code)
            symbols = ir.SymbolTable(module.operation)
            if "main" not in symbols:
                raise XlaError("the module has no function called main")
            main = symbols["main"]
            inputs, outputs = _specs(main.type.inputs, "input"), _specs(main.type.results, "output")
            # Argument attributes can let XLA overwrite an input, but a Buffer must never change.
            if "arg_attrs" in main.attributes:
                del main.attributes["arg_attrs"]
            return device.client.compile_and_load(str(module), [device], options), inputs, outputs

    def upload(self, array: Array) -> Any:
        # JAX would otherwise narrow 64-bit types, and might keep using the caller's memory.
        with jax.enable_x64(True):
            return jax.device_put(array.copy(), self._devices[self._device])

    def download(self, buffer: Any, spec: Spec) -> Array:
        return np.array(buffer)

    def address(self, buffer: Any) -> int:
        return int(buffer.unsafe_buffer_pointer())

    def run(self, program: Any, buffers: list[Any], output_count: int) -> list[Any]:
        with _as_xla_error():
            return [result.block_until_ready() for result in program.execute(buffers)]

    def run_on_host(
        self, program: Any, arrays: list[Array], outputs: Sequence[Spec]
    ) -> list[Array]:
        results = self.run(program, list(map(self.upload, arrays)), len(outputs))
        return list(map(self.download, results, outputs))


@contextmanager
def _as_xla_error() -> Iterator[None]:
    """Raises the errors of JAX's runtime and of MLIR as `XlaError`."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ir.MLIRError) as error:
        raise XlaError(str(error)) from None


def _specs(types: Iterable[Any], role: str) -> tuple[Spec, ...]:
    dtypes = {mlir.dtype_to_ir_type(dtype): dtype for dtype in map(dtype_named, TYPE_NUMBERS)}
    specs = []
    for index, each in enumerate(types):
        if not isinstance(each, ir.RankedTensorType) or each.element_type not in dtypes:
            raise ValueError(f"{role} {index} of main is not an array of a supported type")
        if not each.has_static_shape:
            raise ValueError(f"{role} {index} of main has a dynamic shape")
        specs.append(Spec(tuple(each.shape), dtypes[each.element_type]))
    return tuple(specs)
