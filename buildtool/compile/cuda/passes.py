"""Compiles one CUDA source: clang's device passes, `ptxas`, `fatbinary`, then clang's host pass."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.compile.cuda.clang import ClangCuda
from buildtool.compile.cuda.gpu_codes import FROM_DRIVER, GpuCode
from buildtool.compile.cuda.nvcc_options import NvccError
from buildtool.compile.cuda.translation import Translation
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument

MODULE_ID = re.compile(rb"__cudaRegisterLinkedBinary(__nv_[0-9a-f]+)")
"""Matches the module id under which a relocatable object registers its device code."""

_RELOCATABLE = ("-fgpu-rdc",)
_EXTERNAL = re.compile(r"^\.extern \.(?:func|global|const)\b[^;]*?([\w$]+)\s*[(\[;]", re.MULTILINE)
_OF_DEVICE_RUNTIME = re.compile(r"(__)?cuda[A-Z]\w+")
_NO_DEVICE_RUNTIME = (
    "{source} calls {name} in device code. clang cannot build that, nor a kernel that launches"
    " another (dynamic parallelism). Move the call to the host. On Linux, nvcc can build it."
)


def call(
    program: Sequence[str], words: Sequence[str], cwd: Path | None = None, text: str | None = None
) -> None:
    """Runs a tool, with `text` as its standard input, and raises `CalledProcessError` if it fails.

    The tool's output is not captured, so it reports its own errors.
    """
    given = None if text is None else os.fsencode(text)
    subprocess.run([*program, *words], check=True, cwd=cwd, input=given)


def undefined_names(ptx: str) -> list[str]:
    """Returns the symbols that the PTX uses, and that neither it nor the driver defines."""
    return [name for name in _EXTERNAL.findall(ptx) if name not in FROM_DRIVER]


@dataclass(frozen=True)
class Passes:
    """Runs the tools that turn CUDA sources into objects or GPU code, for one nvcc command."""

    clang: ClangCuda
    words: Translation
    codes: Sequence[GpuCode]
    is_relocatable: bool
    work: Path
    """The folder for intermediate files.

    NVIDIA's tools run in it and get bare file names, because they record the paths that they are
    given in their output.
    """

    def object_file(self, source: str, given: Sequence[Argument], output: str) -> None:
        """Compiles a source to a host object that embeds its GPU code."""
        if not self.is_relocatable:
            embedded = str(self._fat_binary(source, given))
            call(*self.clang.host_command(embedded, given, ["-c", source, "-o", output]))
            return
        given = [*given, *flags.parse([f"-cuid={self._unit_id(source, given)}"])]
        fat_binary = self._fat_binary(source, given)
        # clang derives the module id from the source's path, which differs between machines.
        # Compiling from standard input gives the same id everywhere. That id is then replaced with
        # a hash of the GPU code and the file's name, cut to the same length.
        last = [*_RELOCATABLE, "-fno-lto", "-c", "-", "-o", output]
        line = f'#include "{Path(source).absolute().as_posix()}"\n'
        call(*self.clang.host_command(str(fat_binary), given, last), text=line)
        content = Path(output).read_bytes()
        if found := MODULE_ID.search(content):
            digest = hashlib.sha256(fat_binary.read_bytes() + os.fsencode(Path(source).name))
            own = f"__nv_{digest.hexdigest()}".encode()[: len(found[1])]
            Path(output).write_bytes(content.replace(found[1], own))

    def gpu_file(self, kind: str, source: str, given: Sequence[Argument], output: str) -> None:
        """Writes only a source's GPU code. `kind` is "ptx", "cubin" or "fatbin"."""
        if kind == "fatbin":
            made = self._fat_binary(source, given)
        else:
            codes = {code._replace(real=None) for code in self.codes}
            codes = codes if kind == "ptx" else {code for code in self.codes if code.real}
            if len(codes) != 1:
                raise NvccError(f"-{kind} makes code for one GPU architecture. Name it with -arch.")
            (name,) = self._images(source, given, list(codes)).values()
            made = self.work / name
        shutil.copyfile(made, output)
        if any(each.option in ("-MD", "-MMD") for each in given):
            call(*self.clang.host_command(None, given, ["-fsyntax-only", source]))

    def pack(self, images: Mapping[GpuCode, str], *words: str) -> Path:
        """Packs files of the work folder into a fat binary, and returns its path."""
        command = self.clang.fatbinary_command(images, "code.fatbin")
        call(command, [*self.words.fatbinary, *words], self.work)
        return self.work / "code.fatbin"

    def _unit_id(self, source: str, given: Sequence[Argument]) -> str:
        """Returns a hash for `-cuid`, which keeps the static kernels of different sources apart.

        By default clang would use the file's inode, which is not reproducible.
        """
        text = self.work / "unit.ii"
        call(*self.clang.host_command(None, given, ["-w", "-E", "-P", source, "-o", str(text)]))
        return hashlib.sha256(text.read_bytes() + os.fsencode(Path(source).name)).hexdigest()

    def _fat_binary(self, source: str, given: Sequence[Argument]) -> Path:
        relocatable = ["--device-c", "--cmdline=--compile-only"] * self.is_relocatable
        return self.pack(self._images(source, given, self.codes), *relocatable)

    def _images(
        self, source: str, given: Sequence[Argument], codes: Sequence[GpuCode]
    ) -> dict[GpuCode, str]:
        """Compiles and assembles each piece of code, and returns its file's name in `work`."""
        own = [*self.words.device, *(_RELOCATABLE if self.is_relocatable else ())]
        for virtual in dict.fromkeys(code.virtual for code in codes):
            ptx = self.work / f"{virtual}.ptx"
            call(*self.clang.device_command(virtual, given, [*own, "-S", source, "-o", str(ptx)]))
            self._check_calls(ptx.read_text("utf-8", "replace"), source)
        images = {}
        for code in codes:
            images[code] = f"{code.virtual}.ptx"
            if code.real:
                cubin = f"{code.virtual}-{code.real}.cubin"
                words = [*self.words.ptxas, *["--compile-only"] * self.is_relocatable]
                call(self.clang.ptxas_command(images[code], code.real, cubin), words, self.work)
                images[code] = cubin
        return images

    def _check_calls(self, ptx: str, source: str) -> None:
        """Raises `NvccError` if the PTX uses CUDA's device runtime, or a symbol it cannot get.

        Relocatable code may get other symbols from the device link. In a build that makes no
        machine code, nothing else would notice these faults before a user's driver loads the PTX.
        """
        for name in undefined_names(ptx):
            if _OF_DEVICE_RUNTIME.fullmatch(name):
                raise NvccError(_NO_DEVICE_RUNTIME.format(source=source, name=name))
            if not self.is_relocatable:
                raise NvccError(
                    f"the device code of {source} uses {name}, which that file does not define."
                    " If another file does, add -rdc=true to nvcc's flags."
                )
