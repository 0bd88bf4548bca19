"""Compiles and runs StableHLO. This module checks the arguments, and a backend does the work."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _dlpack, _pjrt, _plugins, _saved
from ._arrays import Array, Spec, dense, type_number
from ._backend import Backend
from ._buffer import Buffer
from ._dlpack import HOST, Memory
from ._native import check, library

# Arguments of these types are on the host, so a call with no others can skip making buffers.
_PLAIN = frozenset((np.ndarray, int, float, complex, *np.sctypeDict.values()))


class Client:
    """XLA on one device. Threads may share a client.

    It is freed once every executable and buffer made from it is gone too. `platform` is "cpu" or
    "cuda". `plugin` is the file of a PJRT plugin to use instead of the installed one, and `options`
    are its settings.
    """

    def __init__(
        self,
        platform: str = "cpu",
        *,
        device: int = 0,
        plugin: str | os.PathLike[str] | None = None,
        options: Mapping[str, str | int | bool | float] | None = None,
    ) -> None:
        path = _plugins.find(platform) if plugin is None else os.fspath(plugin)
        self._backend: Backend
        if path is not None:
            self._backend = _pjrt.Backend(path, device, options or {})
        elif options:
            raise ValueError("options are for a PJRT plugin, and this client would run on jaxlib")
        else:
            from . import _jaxlib_client

            self._backend = _jaxlib_client.Backend(device)
        if not 0 <= device < len(self.devices):
            raise ValueError(f"there is no device {device}: this client has {len(self.devices)}")
        self._device = device

    @property
    def platform(self) -> str:
        """The platform's name as XLA reports it, such as "cpu" or "cuda"."""
        return self._backend.platform

    @property
    def devices(self) -> tuple[str, ...]:
        """The kind of each of the platform's devices. The `device` argument indexes this."""
        return self._backend.devices

    def compile(self, code: str | bytes) -> "Executable":
        """Compiles the function `main` of a StableHLO module, in text or bytecode."""
        if not isinstance(code, str | bytes):
            raise TypeError(f"StableHLO must be str or bytes, not {type(code).__name__}")
        return Executable(
            self, *self._backend.compile(code.encode() if isinstance(code, str) else code)
        )

    def load(self, path: str | os.PathLike[str]) -> "Executable":
        """Loads what `Executable.save` wrote. It is machine code, so it must be trusted."""
        saved = _saved.read(Path(path), self._origin())
        program = self._backend.deserialize(saved.code)
        return Executable(self, program, saved.inputs, saved.outputs, saved.code)

    def put(self, array: ArrayLike) -> Buffer:
        """Copies an array to the device."""
        array = dense(array)
        type_number(array.dtype)
        return Buffer(self._backend, self._backend.upload(array), Spec(array.shape, array.dtype))

    def from_dlpack(self, array: Any, *, copy: bool | None = None) -> Buffer:
        """Makes a buffer that shares the memory of another library's array, which must not change.

        An array on the host is copied if it has to be, unless `copy` is False, and any array is
        copied if it is True.
        """
        device = _dlpack.device_of(array)
        if device is None:
            raise TypeError(
                f"this {type(array).__name__} does not offer DLPack on the CPU or on one NVIDIA"
                " GPU; use Client.put to copy it"
            )
        buffer = self._share(_dlpack.borrow(array, device), "the array", may_copy=copy is not False)
        return self.put(buffer.numpy()) if copy else buffer

    def _share(self, memory: Memory, name: str, *, may_copy: bool) -> Buffer:
        """Returns a buffer that uses the memory in place.

        If XLA cannot use it there, host memory is copied when `may_copy` is set. Otherwise this
        raises `ValueError`.
        """
        spec = Spec(memory.shape, memory.dtype)
        try:
            memory.require_usable_on(self._backend.dlpack_device, name)
        except ValueError:
            if memory.device == HOST and may_copy:
                return self.put(memory.view())
            raise
        if 0 in memory.shape:
            return self.put(np.empty(*spec))
        if memory.device != HOST:
            # XLA's own streams wait for no others, so the array's pending work must finish first.
            check(library.cuda_synchronize(memory.device[1]))
        return Buffer(self._backend, self._backend.view(memory), spec)

    def _origin(self) -> _saved.Origin:
        return _saved.Origin.here(self.platform, self.devices[self._device], self._backend.version)

    def __repr__(self) -> str:
        return f"<Client {self.platform} on {self._backend.description}>"


class Executable:
    """A compiled program. `inputs` and `outputs` hold the `shape` and `dtype` of each."""

    def __init__(
        self,
        client: Client,
        program: Any,
        inputs: tuple[Spec, ...],
        outputs: tuple[Spec, ...],
        serialized: bytes | None = None,
    ) -> None:
        self._client, self._backend = client, client._backend
        self._program, self.inputs, self.outputs = program, inputs, outputs
        # XLA cannot serialize what it has loaded, so those bytes are kept for `save`.
        self._serialized = serialized
        self._names = [f"input {index}" for index in range(len(self.inputs))]

    def __call__(self, *arguments: ArrayLike | Buffer) -> list[Array]:
        """Runs on buffers or on any library's arrays, and returns NumPy arrays."""
        if len(arguments) != len(self.inputs) or not _PLAIN.issuperset(map(type, arguments)):
            return [buffer.numpy() for buffer in self.on_device(*arguments)]
        arrays = list(map(Spec.conform, self.inputs, arguments, self._names))
        return self._backend.run_on_host(self._program, arrays, self.outputs)

    def on_device(self, *arguments: ArrayLike | Buffer) -> list[Buffer]:
        """Runs the program as a call does, but returns buffers that stay on the device."""
        if len(arguments) != len(self.inputs):
            raise TypeError(
                f"main takes {len(self.inputs)} inputs, {list(self.inputs)}, not {len(arguments)}"
            )
        buffers = list(map(self._handle_for, self.inputs, arguments, self._names))
        results = self._backend.run(self._program, buffers, len(self.outputs))
        return [Buffer(self._backend, *each) for each in zip(results, self.outputs, strict=True)]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that `Client.load` opens without compiling.

        The file loads only with the same XLA, on a processor like this one.
        """
        code = self._serialized or self._backend.serialize(self._program)
        saved = _saved.Saved(code, self.inputs, self.outputs)
        _saved.write(Path(path), self._client._origin(), saved)

    def _handle_for(self, spec: Spec, argument: ArrayLike | Buffer, name: str) -> Any:
        """Checks an argument and returns the backend's buffer for it, shared or uploaded."""
        if not isinstance(argument, Buffer):
            memory = _dlpack.offered(argument, self._backend.dlpack_device)
            if memory is None:
                return self._backend.upload(spec.conform(argument, name))
            argument = self._client._share(memory, name, may_copy=True)
        if argument._backend is not self._backend:
            raise ValueError(f"{name} belongs to another client; pass its .numpy() instead")
        spec.check(argument.shape, argument.dtype, name)
        return argument._handle

    def __repr__(self) -> str:
        return f"<Executable {list(self.inputs)} -> {list(self.outputs)}>"
