"""Decides whether a job has device code, which compiler builds it, and whether that is possible."""

import dataclasses

from buildtool.base import cache, platforms
from buildtool.base.errors import BuildtoolError, UnsupportedError, UsageError
from buildtool.compile.model import Job
from buildtool.freshness import states
from buildtool.inputs.cuda import libstdcxx
from buildtool.recipe.model import Binary
from buildtool.toolchain.languages import CUDA, language_of

_SYSTEMS_THAT_RUN_NVCC = ("cmake", "meson", "script")


def prepare_job(job: Job) -> Job:
    """Returns the job, switched to libstdc++ if nvcc will compile device code for it.

    Raises the error from `obstacle` if the job has device code that cannot be built.
    """
    if not has_device_code(job):
        return job
    if error := obstacle(job):
        raise error
    if uses_clang(job):
        return job
    toolchain = job.toolchain.with_cxx_library(lambda: libstdcxx.library(job.plan.platform))
    return dataclasses.replace(job, toolchain=toolchain)


def has_device_code(job: Job) -> bool:
    """Returns whether the job needs a CUDA compiler.

    It does if a binary lists a CUDA source, directly or through an Enzyme step. With CMake, Meson
    or a script, it also does if the recipe names architectures, or if the project has a .cu file
    and nothing prevents compiling it.
    """
    build = job.plan.settings.build
    if _binaries_with_kernels(job):
        return True
    if build.system not in _SYSTEMS_THAT_RUN_NVCC:
        return False
    if build.cuda_architectures:
        return True
    # A project may leave its .cu files out of the build, so their mere presence is never an error.
    return obstacle(job) is None and states.has_suffix(
        job.inputs.path(build.source), CUDA.suffixes[0]
    )


def uses_clang(job: Job) -> bool:
    """Returns whether clang, rather than nvcc, compiles the job's device code."""
    chosen = job.plan.settings.build.cuda_compiler
    if not chosen and _has_cuda_step(job):
        return True
    return chosen == "clang" if chosen else job.toolchain.compiles_cuda and not _suits_nvcc(job)


def obstacle(job: Job) -> BuildtoolError | None:
    """Returns the error that explains why this job cannot compile device code, or `None`."""
    platform, recipe_file = job.plan.platform, job.plan.recipe.file
    binaries = job.plan.settings.binaries
    lacking = [binary.name for binary in _binaries_with_kernels(job) if not _has_runtime(binary)]
    if lacking or not any(map(_has_runtime, binaries)):
        return UsageError(
            f"{recipe_file}: CUDA sources (.cu) call the CUDA runtime, and"
            f" '{(lacking or [binaries[0].name])[0]}' has no stub for it",
            hint='add "cudart" to its stubs, and set `cuda = [13]` under [build].',
        )
    if (host := platforms.host()).system == "macos" or host.libc == "musl":
        return UnsupportedError(
            f"NVIDIA's assembler for GPU code does not run on this machine ({host.name})",
            hint="build on Linux with glibc (WSL and containers will do).",
        )
    if uses_clang(job):
        return None if job.toolchain.compiles_cuda else _needs_own_clang(job)
    if _has_cuda_step(job):
        return UsageError(
            f"{recipe_file}: Enzyme works on what clang makes of a CUDA source, and nvcc's objects"
            " use another C++ library than clang's",
            hint="leave out build.cuda-compiler, and clang compiles all the kernels.",
        )
    if not _suits_nvcc(job):
        return UnsupportedError(
            f"nvcc cannot build for {platform.name} on {host.name} with"
            f" {job.toolchain.description}. It builds only for its own system, and on Windows only"
            " with Microsoft's compiler",
            hint="leave out build.cuda-compiler and --toolchain, and clang compiles the kernels.",
        )
    return _unsafe_path(job)


def _suits_nvcc(job: Job) -> bool:
    """Returns whether nvcc works with this toolchain, and the target has this machine's system."""
    return job.toolchain.hosts_nvcc and platforms.host().system == job.plan.platform.system


def _has_cuda_step(job: Job, binary: Binary | None = None) -> bool:
    """Returns whether `binary` links an Enzyme step with a CUDA source.

    Without `binary`, it returns whether any of the job's binaries does.
    """
    settings = job.plan.settings
    binaries = [binary] if binary else settings.binaries
    return any(settings.enzyme[name].is_cuda for each in binaries for name in each.enzyme)


def _needs_own_clang(job: Job) -> UsageError:
    cause = "a CUDA source for Enzyme" if _has_cuda_step(job) else 'cuda-compiler = "clang"'
    return UsageError(
        f"{job.plan.recipe.file}: {cause} means the clang of the embedded"
        f" toolchain, whose C++ library is not that of {job.toolchain.description}",
        hint="leave out --toolchain system, or build.cuda-compiler.",
    )


def _unsafe_path(job: Job) -> UsageError | None:
    """Returns an error if a path has a character that the shell behind nvcc would expand."""
    sources = (
        path for each in _binaries_with_kernels(job) for path in job.inputs.paths(each.sources)
    )
    for path in (job.plan.recipe.folder, cache.root(), *job.inputs.folders.values(), *sources):
        if "$" in str(path) or "`" in str(path):
            return UsageError(
                f"nvcc passes paths through a shell, which would expand the $ or ` in {path}",
                hint="rename it, or move it.",
            )
    return None


def _has_runtime(binary: Binary) -> bool:
    """Returns whether the binary links the stub of CUDA's runtime."""
    return any(stub.partition("@")[0].lower() == "cudart" for stub in binary.stubs)


def _binaries_with_kernels(job: Job) -> list[Binary]:
    return [
        binary
        for binary in job.plan.settings.binaries
        if CUDA in map(language_of, job.inputs.names(binary.sources)) or _has_cuda_step(job, binary)
    ]
