"""A client's backend: the C library over a PJRT plugin."""

import os
import zlib
from collections.abc import Mapping, Sequence
from ctypes import byref, c_size_t, c_void_p
from itertools import starmap
from typing import Any

import numpy as np

from ._arrays import TYPE_NUMBERS, Array, Spec, address, dtype_named, type_number
from ._dlpack import CUDA, HOST, Memory
from ._native import Owned, api, check, library, result_of, shape_of

_TYPE_NAMES = {number: name for name, number in TYPE_NUMBERS.items()}


class Backend:
    """The `_backend.Backend` that drives one device of a PJRT plugin, through the C library."""

    def __init__(self, plugin: str, device: int, options: Mapping[str, object]) -> None:
        # Otherwise XLA prints a page about its own start.
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")
        settings = (api.xla_extra_option * len(options))(
            *(_option(*each) for each in options.items())
        )
        opened = result_of(library.client_open, os.fsencode(plugin), settings, len(settings))
        self._client, self._device = Owned(opened, library.client_free), device
        self.description = os.path.basename(plugin)
        self.platform: str = library.client_platform(opened).decode()
        self.devices: tuple[str, ...] = tuple(
            library.client_device_kind(opened, index).decode()
            for index in range(library.client_device_count(opened))
        )
        self.version = _build_of(plugin)
        index = library.client_hardware_id(opened, device)
        self.dlpack_device = {"cpu": HOST, "cuda": (CUDA, index)}.get(self.platform)

    def compile(self, code: bytes) -> tuple[Owned, tuple[Spec, ...], tuple[Spec, ...]]:
        compiled = result_of(library.compile, self._client, self._device, code, len(code))
        program = Owned(compiled, library.executable_free)
        inputs = _specs(library.executable_inputs, program)
        return program, inputs, _specs(library.executable_outputs, program)

    def serialize(self, program: Owned) -> bytes:
        received: list[bytes] = []
        receive = api.xla_extra_serialize_receive(lambda _, at, size: received.append(at[:size]))
        check(library.serialize(program, receive, None))
        if not received:
            raise MemoryError("there is no room for a copy of the executable")
        return received[0]

    def deserialize(self, code: bytes) -> Owned:
        loaded = result_of(library.deserialize, self._client, self._device, code, len(code))
        return Owned(loaded, library.executable_free)

    def view(self, memory: Memory) -> Owned:
        shape = shape_of(type_number(memory.dtype), memory.shape)
        buffer = result_of(library.buffer_view, self._client, self._device, shape, memory.address)
        return Owned(buffer, library.buffer_free, keeps=memory.owner)

    def upload(self, array: Array) -> Owned:
        shape = shape_of(type_number(array.dtype), array.shape)
        arguments = (self._client, self._device, shape, address(array))
        return Owned(result_of(library.buffer_from_host, *arguments), library.buffer_free)

    def download(self, buffer: Owned, spec: Spec) -> Array:
        array = np.empty(*spec)
        check(library.buffer_to_host(buffer, address(array), array.nbytes))
        return array

    def address(self, buffer: Owned) -> int:
        return result_of(library.buffer_address, buffer)

    def run(self, program: Owned, buffers: list[Owned], output_count: int) -> list[Owned]:
        inputs = (c_void_p * len(buffers))(*[buffer.pointer for buffer in buffers])
        outputs = (c_void_p * output_count)()
        check(library.run(program, inputs, len(inputs), outputs, output_count))
        return [Owned(pointer or 0, library.buffer_free) for pointer in outputs]

    def run_on_host(
        self, program: Owned, arrays: list[Array], outputs: Sequence[Spec]
    ) -> list[Array]:
        results = list(starmap(np.empty, outputs))
        check(library.run_on_host_arrays(program, _addresses(arrays), _addresses(results)))
        return results


def _build_of(plugin: str) -> str:
    """Returns text that identifies a build of a plugin, which PJRT itself cannot do.

    It has the file's size and a checksum of its start, where a library's headers hold its build ID.
    """
    name = os.path.basename(plugin)
    try:
        with open(plugin, "rb") as file:
            return (
                f"{name} (build {zlib.crc32(file.read(1 << 16)):08x}-{file.seek(0, os.SEEK_END):x})"
            )
    except OSError:  # a bare name, which the system's loader found
        return name


def _addresses(arrays: list[Array]) -> object:
    return (c_void_p * len(arrays))(*map(address, arrays))


def _specs(read: Any, program: Owned) -> tuple[Spec, ...]:
    count = c_size_t()
    shapes = read(program, byref(count))
    return tuple(
        Spec(tuple(shape.dims[: shape.rank]), dtype_named(_TYPE_NAMES[shape.type]))
        for shape in shapes[: count.value]
    )


def _option(name: str, value: object) -> Any:
    """Returns a plugin's option as a C structure. The numbers are `xla_extra_option_kind`'s."""
    if isinstance(value, str):
        return api.xla_extra_option(name.encode(), 0, text=value.encode())
    if isinstance(value, int):
        return api.xla_extra_option(
            name.encode(), 2 if isinstance(value, bool) else 1, integer=value
        )
    if isinstance(value, float):
        return api.xla_extra_option(name.encode(), 3, real=value)
    raise TypeError(f"the option {name!r} must be a str, int, bool or float, not {value!r}")
