"""The `[enzyme.NAME]` table of a recipe."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Enzyme:
    source: str
    """A C++ file, or a CUDA file (.cu), that calls `__enzyme_autodiff`."""
    include_dirs: tuple[str, ...] = ()
    """Folders searched for headers."""
    cflags: tuple[str, ...] = ()
    """Flags for compiling the source, for the CPU and for the GPU."""
    ptx: bool = False
    """Also compile a C++ source for NVIDIA GPUs, into the C string `NAME_ptx`."""
    ptx_architecture: int = 60
    """The oldest compute capability that the PTX runs on: 60 is 6.0."""

    @property
    def is_cuda(self) -> bool:
        return self.source.endswith(".cu")
