"""The ways in which other libraries take an array that lies on a device."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _dlpack
from ._arrays import Array


class Lender(ABC):
    """The base class of arrays on a device, which NumPy can copy and DLPack can share."""

    _is_read_only = False

    @abstractmethod
    def numpy(self) -> Array:
        """Returns a copy on the host."""

    @abstractmethod
    def __dlpack_device__(self) -> tuple[int, int]: ...

    @abstractmethod
    def _place(self, stream: int | None = None) -> _dlpack.Memory:
        """Returns the array's memory, once it is ready for use in `stream`."""

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError(f"a {type(self).__name__} becomes a NumPy array only by being copied")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Shares the array, which is then ready for use in `stream`."""
        device = self.__dlpack_device__()
        if _dlpack.must_copy(device, dl_device, copy):
            return _dlpack.lend(self._copy_on(dl_device or device), max_version, is_copy=True)
        return _dlpack.lend(self._place(stream), max_version, is_read_only=self._is_read_only)

    def _copy_on(self, device: tuple[int, int]) -> _dlpack.Memory:
        from . import cuda  # It imports this module.

        if device[0] == _dlpack.CPU:
            return _dlpack.of_array(self.numpy())
        return cuda.put(self.numpy(), device[1])._place()
