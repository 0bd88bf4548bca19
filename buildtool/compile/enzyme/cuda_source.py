"""Builds an Enzyme step whose source is CUDA C++.

The device half and the host half each go through Enzyme, and the host's object embeds the GPU code.
"""

import functools
from collections.abc import Mapping
from pathlib import Path

from buildtool.base import cache, files, parallel, process
from buildtool.base.dependency import Dependency
from buildtool.base.errors import UsageError
from buildtool.compile.cuda import gpu_codes, nvcc_options, support, toolkit, translation
from buildtool.compile.cuda.architectures import nvcc_flags
from buildtool.compile.cuda.clang import ARITHMETIC_FLAGS, ClangCuda
from buildtool.compile.cuda.gpu_codes import GpuCode
from buildtool.compile.enzyme import clang, derivatives, ptx
from buildtool.compile.model import Job
from buildtool.recipe.enzyme import Enzyme
from stubgen import catalogue

_PRELUDE = ("-include", "buildtool/cuda_math.h")


def build(job: Job, name: str) -> Dependency:
    """Builds the step called `name`, and returns its object as a dependency to link.

    `job` must have been through `prepare_job`, which refuses what clang cannot build.
    """
    step = job.plan.settings.enzyme[name]
    if step.ptx or step.ptx_architecture != Enzyme.ptx_architecture:
        raise UsageError(
            f"{job.plan.recipe.file}: ptx and ptx-architecture in enzyme.{name} are for a C++"
            " source. A CUDA source's kernels are embedded in its object",
            hint="leave them out, and choose GPUs with build.cuda-architectures.",
        )
    root = toolkit.assemble(job, with_compiler=True)
    cuda = support.clang_cuda(job, root)
    options = nvcc_options.parse(nvcc_flags(job.plan), str(job.plan.recipe.folder))
    codes = gpu_codes.requested(options, cuda.supported_architectures)
    cuda = cuda._replace(architectures=tuple(dict.fromkeys(code.virtual for code in codes)))
    front_end = clang.FrontEnd.of(job, step, _PRELUDE)
    release = catalogue.toolkit(job.generated.cuda).nvcc_version.rpartition(".")[0]
    device_flags = (
        *translation.translate([]).device,
        # A step's `cflags` are for the GPU too, though `device_command` keeps these for the host.
        *(each.words[0] for each in front_end.given if each.words[0].startswith(ARITHMETIC_FLAGS)),
        # libdevice is linked in later. Without it, clang has to be told which CUDA this is.
        *("-nocudalib", "-Xclang", f"-target-sdk-version={release}"),
        # This is only here to make clang list the fields of each copied structure, which
        # `ir/copies.py` needs. `ir/prepare.py` then removes the aliasing metadata.
        "-fstrict-aliasing",
    )

    def device_half(architecture: str) -> derivatives.Derived:
        command = functools.partial(cuda.device_command, architecture)
        # Enzyme's examples declare the table of a device function's rules as a host variable. The
        # `device` attribute makes such a table visible in the device half too.
        tables = front_end.table_flags(command, "used,device")
        ir = front_end.to_ir(command, [*device_flags, *tables])
        target = ptx.PtxTarget(
            (f"-march=sm_{architecture}", cuda.layout[-1]), root / "nvvm/libdevice/libdevice.10.bc"
        )
        return derivatives.for_gpu(ir, target, front_end.source, is_cuda=True)

    halves = parallel.map_parallel(device_half, cuda.architectures)
    by_architecture = dict(zip(cuda.architectures, halves, strict=True))
    images = {code: by_architecture[code.virtual].file for code in codes}
    command = functools.partial(cuda.host_command, str(_fat_binary(cuda, images, front_end.source)))
    ir = front_end.to_ir(command, front_end.table_flags(command, "used"))
    made = derivatives.for_cpu(ir, job.toolchain, front_end.source)
    derivatives.show([warning for half in (*halves, made) for warning in half.warnings])
    return Dependency(objects=(made.file,), components=support.components(job), is_cxx=True)


def _fat_binary(cuda: ClangCuda, images: Mapping[GpuCode, Path], source: Path) -> Path:
    """Assembles and packs the GPU code, and returns the path of the fat binary in the cache.

    `images` maps each piece of code to the PTX file that it is made from.
    """

    def fill(entry: Path) -> None:
        # NVIDIA's tools get bare file names, because they record the paths in their output.
        with cache.scratch() as work:
            for code, file in images.items():
                files.write_file(work / f"{code.virtual}.ptx", file.read_bytes())

            def assemble(code: GpuCode) -> str:
                if not code.real:
                    return f"{code.virtual}.ptx"
                cubin = f"{code.virtual}-{code.real}.cubin"
                command = cuda.ptxas_command(f"{code.virtual}.ptx", code.real, cubin)
                process.run(command, what=f"assembling {source.name} for sm_{code.real}", cwd=work)
                return cubin

            names = dict(zip(images, parallel.map_parallel(assemble, list(images)), strict=True))
            command = cuda.fatbinary_command(names, "code.fatbin")
            process.run(command, what=f"packing the GPU code of {source.name}", cwd=work)
            files.copy_file(work / "code.fatbin", entry / "code.fatbin")

    key = cache.digest(
        cuda.root, [(code, cache.file_digest(file)) for code, file in images.items()]
    )
    return cache.entry("enzyme", key, fill) / "code.fatbin"
