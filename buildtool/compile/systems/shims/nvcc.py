"""The `nvcc` shim, which chooses the GPU architectures and then runs NVIDIA's compiler or clang."""

import os
import sys
from typing import NamedTuple

from buildtool.compile.cuda import gpu_codes, nvcc_options
from buildtool.compile.cuda.clang import ClangCuda
from buildtool.compile.cuda.nvcc_options import NvccError, Option
from buildtool.compile.systems.shims import system
from buildtool.compile.systems.shims.config import Config
from buildtool.compile.systems.shims.kept_objects import is_probe
from buildtool.compile.systems.shims.nvcc_tools import PATH_LABELS
from buildtool.toolchain.compiler import Words

_QUESTIONS = frozenset(("version", "help", "list-gpu-code", "list-gpu-arch"))
_FOR_ONE_ARCHITECTURE = frozenset(("preprocess", "ptx", "cubin", "optix-ir", "ltoir"))


class NvccSetup(NamedTuple):
    """The CUDA settings that are written into the `nvcc` shim."""

    real: str
    """The path of NVIDIA's nvcc."""
    library_dir: str
    architectures: Words
    """The recipe's GPU architectures, as nvcc's flags. They apply if a command names none."""
    cudaflags: Words
    """The recipe's flags. They follow the project's own flags, and so override them."""
    clang: ClangCuda | None
    """The clang that replaces NVIDIA's compiler, if any."""


def main(config: Config, setup: NvccSetup, cxx: str) -> int:
    """Runs one nvcc command. `cxx` is the C++ compiler's shim, which also links."""
    try:
        options = nvcc_options.parse(sys.argv[1:])
        if not _QUESTIONS.isdisjoint(each.name for each in options):
            return system.become([setup.real, *sys.argv[1:]])
        options = _completed(options, setup)
        if setup.clang is None:
            os.environ[PATH_LABELS] = "\n".join(config.cxxflags)
            words = [word for each in options for word in each.words]
            return system.become([setup.real, "-ccbin", cxx, *words])
        from buildtool.compile.systems.shims import nvcc_by_clang

        system.enter(config.environment)
        return nvcc_by_clang.run(config, setup.clang, setup.library_dir, cxx, options)
    except NvccError as error:
        sys.stderr.write(f"buildtool: error: {error}\n")
        return 1


def _completed(given: list[Option], setup: NvccSetup) -> list[Option]:
    """Returns the options with the recipe's flags added, and its architectures if none is named."""
    own = gpu_codes.without_native(nvcc_options.parse(setup.cudaflags))
    replaced = ("compiler-bindir", *(gpu_codes.OPTIONS if gpu_codes.is_chosen(own) else ()))
    options = [each for each in gpu_codes.without_native(given) if each.name not in replaced] + own
    if gpu_codes.is_chosen(options):
        return options
    wanted = nvcc_options.parse(setup.architectures)
    takes_one = is_probe("") or not _FOR_ONE_ARCHITECTURE.isdisjoint(each.name for each in options)
    if takes_one and wanted[0].name == "generate-code":
        wanted = nvcc_options.parse([f"-arch=sm_{gpu_codes.requested(wanted, list)[0].virtual}"])
    return options + wanted
