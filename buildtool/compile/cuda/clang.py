"""Builds the commands with which zig's clang compiles CUDA C++.

A source is compiled once for each GPU architecture, to PTX, and once for the host. These are its
device half and its host half. NVIDIA's `ptxas` and `fatbinary` turn the PTX into the fat binary
that the host's object embeds.

The shims import this module, so it must be quick to load. `support.clang_cuda` creates the
`ClangCuda` for a job.
"""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from buildtool.compile.cuda.gpu_codes import GpuCode, cuda_arch
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Compiler, Words
from buildtool.toolchain.flags import Argument

ARITHMETIC_FLAGS = (
    *("-ffast-math", "-ffp-contract", "-ffinite-math", "-funsafe-math", "-fassociative-math"),
    *("-freciprocal-math", "-fno-signed-zeros", "-fapprox-func", "-fcx-limited-range"),
)
"""How the flags begin that change floating-point results, and that a GPU can honour."""

# nvcc gives these to the host compiler alone, so they never change device code.
_ONLY_FOR_HOST = (
    *("-O", "-g", "-M", "-pg", "--coverage", "-flto", "-fsanitize", "-fprofile", "-fstack-"),
    *(*ARITHMETIC_FLAGS, "-ffp-", "-fdenormal-", "-frounding-math", "-ftrapping-math"),
    *("-fcf-protection", "-finstrument-", "-fno-inline", "-fopenmp"),
)
# Code that tests this macro must declare the same things in both halves. The value is gcc's. With
# a later one, omp.h would use pragmas that the device half ignores.
_OPENMP_MACRO = "-D_OPENMP=201511"
_FOR_DEVICE = (
    "-O3",
    # nvcc does no type-based alias analysis, and kernels cast pointers freely.
    "-fno-strict-aliasing",
    # Kernels pass unset variables to `__shfl_sync`, when only one thread's value is read. clang
    # would conclude that every thread takes the branch that sets it.
    *("-Xclang", "-no-enable-noundef-analysis"),
    # The host half reports the same warnings.
    "-Wno-everything",
    "-Werror=return-type",
)


class ClangCuda(NamedTuple):
    """A clang that is set up for CUDA, with the toolkit whose headers and programs it uses."""

    cxx: Compiler
    """The toolchain's C++ compiler."""
    root: str
    """The toolkit's folder, whose `bin` has NVIDIA's programs."""
    common: Words
    """The flags for headers and macros that both halves get."""
    layout: Words
    """The flags that give the device half the host's type layout. The last sets the PTX version."""
    architectures: Words = ()
    """Every architecture that a source is compiled for, which becomes `__CUDA_ARCH_LIST__`."""

    def device_command(
        self, architecture: str, given: Iterable[Argument], last: Sequence[str]
    ) -> tuple[Words, list[str]]:
        """Returns the program and arguments that compile the device half for one architecture.

        Flags in `given` that are only for the host are dropped. `last` names the source and the
        output, as in `-S a.cu -o a.ptx`. It is appended unchanged, so adding `-emit-llvm` gives IR.
        To get nvcc's floating-point defaults, add `translation.translate([]).device` to it.
        """
        given = list(given)
        kept = [each for each in given if not each.words[0].startswith(_ONLY_FOR_HOST)]
        own = ["--cuda-device-only", f"--cuda-gpu-arch=sm_{architecture}", *self.layout]
        if any(each.words[0].partition("=")[0] == "-fopenmp" for each in given):
            own.append(_OPENMP_MACRO)
        return self._command(kept, (*own, *_FOR_DEVICE), last)

    def host_command(
        self, fat_binary: str | None, given: Iterable[Argument], last: Sequence[str]
    ) -> tuple[Words, list[str]]:
        """Returns the program and arguments that compile the host half.

        If `fat_binary` is given, the object embeds it and registers it with CUDA's runtime when it
        is loaded.
        """
        embed = ("-Xclang", "-fcuda-include-gpubinary", "-Xclang", fat_binary or "")
        targets = (f"--cuda-gpu-arch=sm_{each}" for each in self.architectures[:1])
        own = ("--cuda-host-only", *targets, *(embed if fat_binary else ()))
        return self._command(list(given), own, last)

    def ptxas_command(self, ptx: str, architecture: str, output: str) -> list[str]:
        """Returns the command that assembles PTX into machine code for one architecture."""
        return [self.tool("ptxas"), f"-arch=sm_{architecture}", "-m64", ptx, "-o", output]

    def fatbinary_command(self, images: Mapping[GpuCode, str], output: str) -> list[str]:
        """Returns the command that packs PTX and machine code into a fat binary.

        `images` maps each piece of code to its file. No file's name may contain a comma.
        """
        return [
            *(self.tool("fatbinary"), "-64", f"--create={output}"),
            *(
                f"--image3=kind={'elf' if code.real else 'ptx'},sm={code.real or code.virtual}"
                f",file={file}"
                for code, file in images.items()
            ),
        ]

    def supported_architectures(self) -> list[int]:
        """Returns the numbers of the GPU architectures that the toolkit's nvcc supports."""
        listed = subprocess.check_output([self.tool("nvcc-real"), "--list-gpu-code"], text=True)
        return [int(name.removeprefix("sm_")) for name in listed.split()]

    def tool(self, name: str) -> str:
        """Returns the path of one of the toolkit's programs."""
        return os.path.join(self.root, "bin", name)

    def _command(
        self, given: list[Argument], own: Sequence[str], last: Sequence[str]
    ) -> tuple[Words, list[str]]:
        listed = ",".join(map(str, sorted(set(map(cuda_arch, self.architectures)))))
        first = [*self.common, *([f"-D__CUDA_ARCH_LIST__={listed}"] if listed else [])]
        # For nvcc this macro is enough to launch kernels on the per-thread stream. clang needs a
        # flag as well.
        if any(each.words[0].startswith("-DCUDA_API_PER_THREAD_DEFAULT_STREAM") for each in given):
            first.append("-fgpu-default-stream=per-thread")
        program, words = self.cxx.command([*flags.parse(first), *given])
        return program, [*words, *own, "-x", "cuda", *last]
