"""Provides the CUDA paths and settings for `sources` builds, CMake, Meson, Bazel and scripts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import platforms
from buildtool.base.components import Component
from buildtool.base.dependency import Dependency
from buildtool.compile.cuda import clang_headers, toolkit
from buildtool.compile.cuda.architectures import architectures, nvcc_flags
from buildtool.compile.cuda.clang import ClangCuda
from buildtool.compile.cuda.device_code import has_device_code, obstacle, uses_clang
from buildtool.compile.model import Job
from buildtool.compile.systems.shims.nvcc import NvccSetup
from buildtool.compile.systems.tools import has_compiler_shim
from buildtool.generate.stubs import catalogue_entries
from buildtool.inputs.cuda import clang_wrappers, nvcc
from buildtool.inputs.cuda.headers import CCCL_DIR
from stubgen import catalogue

_NOT_DETECTED = "The project has no .cu file. Set build.cuda-architectures to be given nvcc."


@dataclass(frozen=True)
class CudaToolkit:
    """A job's CUDA toolkit, with the settings that let a build system find and use it."""

    root: Path
    """A folder that looks like an installed toolkit, with stubs in place of the libraries."""
    dependency: Dependency
    cmake_toolchain: str
    """CMake code to append to a toolchain file."""
    environment: Mapping[str, str | None]
    nvcc: Path | None
    """The program that a project calls to compile device code, or `None` if the job has none."""
    setup: NvccSetup | None = None
    """The settings of the shim behind `nvcc`. It is `None` with MSVC, where there is no shim."""


def cuda_toolkit(job: Job) -> CudaToolkit | None:
    """Assembles the job's toolkit. Returns `None` if the job uses no stub from the catalogue."""
    if not catalogue_entries(job.plan, job.generated.cuda):
        return None
    with_nvcc = has_device_code(job)
    root = toolkit.assemble(job, with_compiler=with_nvcc)
    compiler = root / "bin" / platforms.host().executable_name("nvcc") if with_nvcc else None
    environment: dict[str, str | None] = {
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT"), str(root)),
        **dict.fromkeys(("CUDACXX", "NVCC"), str(compiler) if compiler else None),
        **nvcc.ENVIRONMENT,
        # Hide this machine's GPUs. Build systems would detect them, but a user's GPU may differ.
        "CUDA_VISIBLE_DEVICES": "",
    }
    cmake_toolchain = _cmake_toolchain(job, root, compiler)
    include_dirs = (root / "include", root / "include" / CCCL_DIR)
    return CudaToolkit(
        root=root,
        dependency=Dependency(
            include_dirs=tuple(folder for folder in include_dirs if folder.is_dir()),
            library_dirs=(toolkit.library_dir(job, root),),
            components=components(job) if with_nvcc else (),
        ),
        cmake_toolchain=cmake_toolchain,
        environment=environment,
        nvcc=compiler,
        setup=_setup(job, root, compiler) if compiler else None,
    )


def clang_cuda(job: Job, root: Path) -> ClangCuda:
    """Returns the job's C++ compiler, set up to compile CUDA.

    `root` must be a toolkit that was assembled for clang.
    """
    compiler = job.toolchain.compiler(is_cxx=True)
    # Drop the launcher, because ccache would miss a change in the fat binary that a host half
    # embeds.
    compiler = compiler._replace(program=compiler.program[bool(job.plan.launcher) :])
    version = catalogue.toolkit(job.generated.cuda).nvcc_version
    return ClangCuda(
        compiler,
        str(root),
        clang_headers.common_flags(root, version),
        clang_headers.layout_flags(job.plan.platform, int(version.partition(".")[0])),
    )


def components(job: Job) -> tuple[Component, ...]:
    """Returns the third-party code and tools that go into building the job's device code."""
    return (*nvcc.components(job.generated.cuda), *[clang_wrappers.COMPONENT] * uses_clang(job))


def _setup(job: Job, root: Path, compiler: Path) -> NvccSetup | None:
    if not has_compiler_shim(job.toolchain):
        return None
    own = dict.fromkeys(binary.cudaflags for binary in job.plan.settings.binaries)
    return NvccSetup(
        real=str(toolkit.real_program(compiler)),
        library_dir=toolkit.library_dir(job, root).as_posix(),
        architectures=tuple(nvcc_flags(job.plan)),
        cudaflags=tuple(job.inputs.expand(word) for words in own for word in words),
        clang=clang_cuda(job, root) if uses_clang(job) else None,
    )


def _cmake_toolchain(job: Job, root: Path, compiler: Path | None) -> str:
    variables = {
        "CUDAToolkit_ROOT": root.as_posix(),
        "BUILDTOOL_CUDA_LIBRARIES": toolkit.library_dir(job, root).as_posix(),
    }
    if compiler:
        variables["BUILDTOOL_NVCC"] = compiler.as_posix()
        variables["BUILDTOOL_CUDA_ARCHITECTURES"] = ";".join(architectures(job.plan))
        if job.plan.platform.system == "win" and uses_clang(job):
            variables["BUILDTOOL_CUDA_RULES"] = (toolkit.TEMPLATES / "mingw.cmake").as_posix()
    else:
        variables["BUILDTOOL_CUDA_MODULES"] = (toolkit.TEMPLATES / "no-nvcc").as_posix()
        variables["BUILDTOOL_WHY_NO_NVCC"] = str(obstacle(job) or _NOT_DETECTED)
    settings = "".join(f"set({name} {_quoted(text)})\n" for name, text in variables.items())
    return settings + (toolkit.TEMPLATES / "toolkit.cmake").read_text(encoding="utf-8")


def _quoted(text: str) -> str:
    """Returns text as a quoted CMake argument."""
    return '"' + text.translate({ord(special): f"\\{special}" for special in '\\"$'}) + '"'
