"""An array on a client's device."""

from typing import Any

from ._arrays import Array, Spec
from ._backend import Backend
from ._dlpack import Memory
from ._lending import Lender


class Buffer(Lender):
    """An array on a client's device. It never changes."""

    _is_read_only = True

    def __init__(self, backend: Backend, handle: Any, spec: Spec) -> None:
        self._backend, self._handle = backend, handle
        self.shape, self.dtype = spec

    def numpy(self) -> Array:
        """Returns a copy on the host."""
        return self._backend.download(self._handle, Spec(self.shape, self.dtype))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._backend.platform != "cuda":
            raise AttributeError("this Buffer is not on a GPU")
        data = (self._backend.address(self._handle), True)
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": data}

    def __dlpack_device__(self) -> tuple[int, int]:
        if self._backend.dlpack_device is None:
            raise BufferError(
                f"a Buffer on {self._backend.platform} is not shared; use its numpy()"
            )
        return self._backend.dlpack_device

    def _place(self, stream: int | None = None) -> Memory:
        """Returns the buffer's memory. Its contents are complete, so no stream has to wait."""
        start = 0 if 0 in self.shape else self._backend.address(self._handle)
        return Memory(self, start, self.shape, self.dtype, self.__dlpack_device__())

    def __repr__(self) -> str:
        return f"<Buffer {Spec(self.shape, self.dtype)} on {self._backend.platform}>"
