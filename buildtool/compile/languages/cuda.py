"""Compiles CUDA C++, with nvcc or with the shim that takes nvcc's options and runs clang."""

from pathlib import Path

from buildtool.base import cache, platforms
from buildtool.base.errors import UsageError
from buildtool.compile import recipe_flags, reproducible
from buildtool.compile.cuda import gpu_codes, nvcc_options, translation
from buildtool.compile.cuda.architectures import nvcc_flags
from buildtool.compile.cuda.nvcc_options import NvccError, Option
from buildtool.compile.cuda.support import CudaToolkit, cuda_toolkit
from buildtool.compile.languages import c_family
from buildtool.compile.languages.model import Translator
from buildtool.compile.model import Job
from buildtool.compile.systems import tools
from buildtool.compile.systems.shims.config import Config
from buildtool.compile.systems.shims.nvcc import NvccSetup
from buildtool.compile.systems.shims.nvcc_tools import PATH_LABELS, SHIM
from buildtool.inputs.cuda import headers, nvcc
from buildtool.recipe.model import Binary
from buildtool.toolchain.compiler import Compiler, Words
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.languages import Language


def translator(job: Job, binary: Binary, language: Language) -> Translator:
    """Returns the translator for a binary's CUDA files. `job` must come from `prepare_job`."""
    toolkit = cuda_toolkit(job)
    assert toolkit
    own, is_relocatable = _own_options(job, binary, toolkit)
    (library_dir,) = toolkit.dependency.library_dirs
    # Each word becomes an argument of the kind "cudaflags", so that nothing takes it for gcc's.
    words = (word for option in own for word in option.words)
    return Translator(
        Compiler(_program(job, toolkit), ("--forward-unknown-to-host-compiler",)),
        (
            *(Argument("cudaflags", "", (word,)) for word in nvcc_flags(job.plan)),
            *(
                each.with_value(each.value.replace(",", "\\,")) if each.option == "-D" else each
                for each in c_family.flags_of(job, binary, language)
                if not (each.option == "-I" and headers.is_pinned(Path(each.value)))
            ),
            *(Argument("cudaflags", "", (word,)) for word in words),
        ),
        is_cxx=True,
        environment={
            **reproducible.environment(job),
            **nvcc.ENVIRONMENT,
            PATH_LABELS: "\n".join(reproducible.path_flags(job)),
            SHIM: None,
        },
        components=toolkit.dependency.components,
        compiles_once=False,
        prelink=("--device-link",) if is_relocatable else (),
        archives=tuple(library_dir.glob("*cudadevrt.*")) if is_relocatable else (),
    )


def _own_options(job: Job, binary: Binary, toolkit: CudaToolkit) -> tuple[list[Option], bool]:
    """Parses and checks `cudaflags`. Returns them, and whether they ask for a device link."""
    words, folder = map(job.inputs.expand, binary.cudaflags), str(job.plan.recipe.folder)
    try:
        options = gpu_codes.without_native(nvcc_options.parse(words, folder))
        if toolkit.setup and toolkit.setup.clang:
            translation.translate(options)
        # This only warns of flags such as `-march=native`, which the host's compiler will drop.
        recipe_flags.parse(job.toolchain, job.inputs, nvcc_options.host_words(options))
        return options, translation.is_relocatable(options)
    except NvccError as error:
        raise UsageError(
            f"{job.plan.recipe.file}: in the cudaflags of '{binary.name}', {error}"
        ) from None


def _program(job: Job, toolkit: CudaToolkit) -> Words:
    if toolkit.setup and toolkit.setup.clang:
        return (str(_clang_shim(job, toolkit.setup._replace(cudaflags=()))),)
    return (str(toolkit.nvcc), "-ccbin", str(_host_compiler(job)))


def _clang_shim(job: Job, setup: NvccSetup) -> Path:
    c, cxx = (job.toolchain.compiler(is_cxx=is_cxx) for is_cxx in (False, True))
    config = Config(c, cxx, {}, "", cxxflags=tuple(reproducible.path_flags(job)))
    entry = cache.entry(
        "nvcc-host",
        cache.digest(config, setup, tools.identity()),
        lambda folder: tools.write_nvcc(folder / "nvcc", config, setup, folder / "c++"),
    )
    return entry / platforms.host().executable_name("nvcc")


def _host_compiler(job: Job) -> Path:
    """Returns a shim that runs the C++ compiler with its flags built in, for nvcc's `-ccbin`.

    That option takes one program with no arguments, and nvcc would split a forwarded path at
    spaces.
    """
    compiler = job.toolchain.compiler(is_cxx=True)
    compiler = compiler._replace(
        program=compiler.program[bool(job.plan.launcher) :],
        final=(*reproducible.path_flags(job), *compiler.final),
    )
    name = "cl" if job.plan.platform.system == "win" else "c++"
    entry = cache.entry(
        "nvcc-host",
        cache.digest(compiler, tools.identity()),
        lambda folder: tools.write_compiler_alone(folder / name, compiler),
    )
    return entry / platforms.host().executable_name(name)
