"""Compiles differentiated IR to self-contained PTX, with NVIDIA's math library linked in."""

import re
from pathlib import Path
from typing import NamedTuple

from buildtool.base import cache, files
from buildtool.base.components import Component
from buildtool.base.errors import CompileError
from buildtool.compile.cuda import passes
from buildtool.compile.enzyme import clang
from buildtool.compile.enzyme.ir.library import LIBDEVICE_PREFIX
from buildtool.inputs import pypi
from buildtool.toolchain.zig import install

# Maps each compute capability to the oldest PTX version that supports it, so that old drivers can
# load the code.
PTX_VERSIONS = {60: 63, 61: 63, 70: 63, 75: 63, 80: 70, 86: 71, 89: 78, 90: 78, 100: 86, 120: 87}

# The wheel that has libdevice, NVIDIA's math library. It is a Linux wheel, but the only code taken
# from it is LLVM bitcode, which is the same for every host.
LIBDEVICE = pypi.Pin(
    "nvidia-cuda-nvcc-cu12",
    "12.9.86",
    "nvidia_cuda_nvcc_cu12-12.9.86-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
    "5d6a0d32fdc7ea39917c20065614ae93add6f577d840233237ff08e9a38f58f0",
)
_BITCODE = "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc"
_LICENSE = "nvidia_cuda_nvcc_cu12-12.9.86.dist-info/licenses/License.txt"

# Without these settings, libdevice would use approximate square roots and division.
_EXACT = ("-nvvm-reflect-add=__CUDA_PREC_SQRT=1", "-nvvm-reflect-add=__CUDA_PREC_DIV=1")


class PtxTarget(NamedTuple):
    """The kind of PTX to generate, and the libdevice bitcode to link into it."""

    flags: tuple[str, ...]
    """clang's flags for the GPU architecture and the PTX version."""
    libdevice: Path

    @classmethod
    def oldest_for(cls, architecture: int) -> "PtxTarget":
        """Returns the target for a compute capability, with the oldest PTX version that has it."""
        version = f"--cuda-feature=+ptx{PTX_VERSIONS[architecture]}"
        return cls((f"-march=sm_{architecture}", version), _libdevice() / _BITCODE)


def emit(ir: str, target: PtxTarget, source: Path) -> bytes:
    """Links libdevice into the IR and returns its PTX.

    Raises `CompileError` if the PTX uses a symbol that does not exist on a GPU.
    """
    with cache.scratch() as folder:
        files.write_file(folder / "module.ll", ir)
        link = ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", target.libdevice)
        exact = (word for each in _EXACT for word in ("-mllvm", each))
        install.run(
            [*clang.gpu_clang(target.flags), *link, *exact, "-O3", "-S", "module.ll", "-o", "out"],
            what=f"compiling {source.name} to PTX",
            cwd=folder,
        )
        code = (folder / "out").read_bytes()
    # Without this check, an undefined symbol would show only when a user's driver loads the PTX.
    if missing := passes.undefined_names(code.decode(errors="replace")):
        raise CompileError(
            f"{source} calls what does not exist on a GPU:"
            f" {', '.join(name.removeprefix(LIBDEVICE_PREFIX) for name in missing)}",
            hint="define it in that file, or keep it out of the GPU's code, where `__NVPTX__` is"
            " defined.",
        )
    return code


def as_constant(symbol: str, code: bytes) -> str:
    """Returns IR that defines `const char symbol[]`, holding `code` and a terminating zero."""
    text = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%02X" % found[0][0], code + b"\0").decode()
    return f'@{symbol} = hidden constant [{len(code) + 1} x i8] c"{text}"\n'


def libdevice_component() -> Component:
    """Returns the record of libdevice and its licence, for a wheel whose PTX has it linked in."""
    return Component(
        "libdevice",
        LIBDEVICE.version,
        "static",
        LIBDEVICE.purl,
        LIBDEVICE.sha256,
        "LicenseRef-NVIDIA-Proprietary",
        (_libdevice() / _LICENSE,),
    )


def _libdevice() -> Path:
    return pypi.unpacked(LIBDEVICE, only=(_BITCODE, _LICENSE))
