"""Runs clang's passes over one CUDA source, with NVIDIA's assembler and packer between them."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.compile.cuda.clang import ClangCuda
from buildtool.compile.cuda.gpu_codes import GpuCode
from buildtool.compile.cuda.nvcc_options import NvccError
from buildtool.compile.cuda.translation import Translation
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument

MODULE_ID = re.compile(rb"__cudaRegisterLinkedBinary(__nv_[0-9a-f]+)")
"""Finds the name under which a relocatable object asks to be registered."""

# Thrust and CUB would otherwise launch kernels from the device.
_RELOCATABLE = ("-fgpu-rdc", "-D__CUDACC_RDC__", "-DCUB_DISABLE_CDP")
_EXTERNAL = re.compile(r"^\.extern \.(?:func|global|const)\b[^;]*?([\w$]+)\s*[(\[;]", re.MULTILINE)
_FROM_DRIVER = ("__assertfail", "free", "malloc", "vprintf")
_OF_DEVICE_RUNTIME = re.compile(r"(__)?cuda[A-Z]\w+")
_NO_DEVICE_RUNTIME = (
    "{source} calls {name} in device code. clang cannot build that, nor a kernel that launches"
    " another (dynamic parallelism). Move the call to the host, or build this platform with nvcc."
)


def call(
    program: Sequence[str], words: Sequence[str], cwd: Path | None = None, text: str | None = None
) -> None:
    """Runs a tool, which reports its own errors. `text` is its standard input."""
    given = None if text is None else os.fsencode(text)
    subprocess.run([*program, *words], check=True, cwd=cwd, input=given)


def undefined_names(ptx: str) -> list[str]:
    """What PTX uses that neither it nor the driver defines."""
    return [name for name in _EXTERNAL.findall(ptx) if name not in _FROM_DRIVER]


@dataclass(frozen=True)
class Passes:
    clang: ClangCuda
    words: Translation
    codes: Sequence[GpuCode]
    is_relocatable: bool
    work: Path
    """NVIDIA's tools run here and are given bare names, because they record what they are given."""

    def object_file(self, source: str, given: Sequence[Argument], output: str) -> None:
        if not self.is_relocatable:
            embedded = str(self._fat_binary(source, given))
            call(*self.clang.host_command(embedded, given, ["-c", source, "-o", output]))
            return
        given = [*given, *flags.parse([f"-cuid={self._unit_id(source, given)}"])]
        fat_binary = self._fat_binary(source, given)
        # clang derives the module's id from the source's path. Standard input has the same one
        # everywhere, so the id can be replaced with one of the same length.
        last = [*_RELOCATABLE, "-fno-lto", "-c", "-", "-o", output]
        line = f'#include "{Path(source).absolute().as_posix()}"\n'
        call(*self.clang.host_command(str(fat_binary), given, last), text=line)
        content = Path(output).read_bytes()
        if found := MODULE_ID.search(content):
            digest = hashlib.sha256(fat_binary.read_bytes() + os.fsencode(Path(source).name))
            own = f"__nv_{digest.hexdigest()}".encode()[: len(found[1])]
            Path(output).write_bytes(content.replace(found[1], own))

    def gpu_file(self, kind: str, source: str, given: Sequence[Argument], output: str) -> None:
        """Writes the "ptx", the "cubin" or the "fatbin" alone."""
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
        """Returns a fat binary that holds these files of the work folder."""
        command = self.clang.fatbinary_command(images, "code.fatbin")
        call(command, [*self.words.fatbinary, *words], self.work)
        return self.work / "code.fatbin"

    def _unit_id(self, source: str, given: Sequence[Argument]) -> str:
        """Tells the static kernels of sources apart. By itself, clang would use the inode."""
        text = self.work / "unit.ii"
        call(*self.clang.host_command(None, given, ["-w", "-E", "-P", source, "-o", str(text)]))
        return hashlib.sha256(text.read_bytes() + os.fsencode(Path(source).name)).hexdigest()

    def _fat_binary(self, source: str, given: Sequence[Argument]) -> Path:
        relocatable = ["--device-c", "--cmdline=--compile-only"] * self.is_relocatable
        return self.pack(self._images(source, given, self.codes), *relocatable)

    def _images(
        self, source: str, given: Sequence[Argument], codes: Sequence[GpuCode]
    ) -> dict[GpuCode, str]:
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
        """Without machine code in the build, only a user's driver would notice these."""
        for name in undefined_names(ptx):
            if _OF_DEVICE_RUNTIME.fullmatch(name):
                raise NvccError(_NO_DEVICE_RUNTIME.format(source=source, name=name))
            if not self.is_relocatable:
                raise NvccError(
                    f"the device code of {source} uses {name}, which that file does not define."
                    " If another file does, add -rdc=true to nvcc's flags."
                )
