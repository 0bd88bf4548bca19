"""What a client needs from XLA, whether that is a PJRT plugin or jaxlib."""

from collections.abc import Sequence
from typing import Any, Protocol

from ._arrays import Array, Spec
from ._dlpack import Memory


class Backend(Protocol):
    """XLA on one device. Programs and buffers are handles that only their backend understands."""

    description: str
    platform: str
    devices: tuple[str, ...]
    version: str
    dlpack_device: tuple[int, int] | None

    def compile(self, code: bytes) -> tuple[Any, tuple[Spec, ...], tuple[Spec, ...]]:
        """Compiles StableHLO, and returns the program with its inputs' and outputs' specs."""

    def serialize(self, program: Any) -> bytes:
        """Returns a compiled program as bytes."""

    def deserialize(self, code: bytes) -> Any:
        """Loads a program from the bytes that `serialize` returned."""

    def view(self, memory: Memory) -> Any:
        """Returns a buffer that uses the memory in place, and keeps its owner alive."""

    def upload(self, array: Array) -> Any:
        """Copies a dense array into a new buffer on the device."""

    def download(self, buffer: Any, spec: Spec) -> Array:
        """Copies a buffer into a new NumPy array."""

    def address(self, buffer: Any) -> int:
        """Returns the address of a buffer's data on the device."""

    def run(self, program: Any, buffers: list[Any], output_count: int) -> list[Any]:
        """Runs a program on buffers, and returns its results as buffers."""

    def run_on_host(
        self, program: Any, arrays: list[Array], outputs: Sequence[Spec]
    ) -> list[Array]:
        """Runs a program on dense NumPy arrays, and returns its results as NumPy arrays."""
