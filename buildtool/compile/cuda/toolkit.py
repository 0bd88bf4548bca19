"""Arranges a job's headers, stubs and nvcc in a folder that looks like an installed toolkit."""

import json
from collections.abc import Sequence
from pathlib import Path

from buildtool.base import cache, files, platforms
from buildtool.base.platforms import Platform
from buildtool.compile.cuda import clang_headers
from buildtool.compile.cuda.device_code import uses_clang
from buildtool.compile.model import Job
from buildtool.compile.systems import tools
from buildtool.generate.stubs import catalogue_entries
from buildtool.inputs.cuda import device_runtime, nvcc
from buildtool.inputs.cuda import headers as cuda_headers
from stubgen import catalogue

TEMPLATES = Path(__file__).with_name("templates")

_LIBRARY_DIRS = {"linux": "lib64", "win": "lib/x64"}
_EMPTY_ARCHIVE = b"!<arch>\n"
# These libraries must exist even if nothing calls them, because CMake requires `cudart` and nvcc
# links the other two. An empty archive stands in for any that the job lacks.
_ALWAYS_PRESENT = ("cudart", "cudart_static", "cudadevrt")
# These programs of NVIDIA's are wrapped in shims, so that their output does not depend on the
# folder in which the build runs.
_WITH_STAND_INS = ("bin/cudafe++", "nvvm/bin/cicc", "bin/nvlink", "bin/fatbinary")


def library_dir(job: Job, root: Path) -> Path:
    """Returns the folder that holds the libraries of the toolkit at `root`."""
    return root / _LIBRARY_DIRS[job.plan.platform.system]


def assemble(job: Job, *, with_compiler: bool) -> Path:
    """Builds the job's toolkit in the cache, and returns its folder.

    `with_compiler` adds NVIDIA's compiler tools, and adapts the headers if clang will compile the
    device code.
    """
    major, platform = job.generated.cuda, job.plan.platform
    entries = catalogue_entries(job.plan, major)
    archives = {
        link_name: job.generated.stubs[name].libraries[0]
        for name, entry in entries.items()
        for link_name in _link_names(entry)
    }
    # CMake recognises a toolkit by a header that comes with the driver's.
    names = ["cuda", *(entry.name for entry in entries.values())]
    headers = [pinned for name in names for pinned in catalogue.headers(name, major, platform)]
    compiler = nvcc.folder(major) if with_compiler else None
    for_clang = with_compiler and uses_clang(job)
    devrt = device_runtime.library(major, platform) if compiler and not for_clang else None
    archives |= {"cudadevrt": devrt} if devrt else {}
    has_shims = tools.has_compiler_shim(job.toolchain)

    def fill(root: Path) -> None:
        for pinned in dict.fromkeys(headers):
            files.link_tree(cuda_headers.include_dirs(pinned)[0], root / "include")
        libraries = library_dir(job, root)
        libraries.mkdir(parents=True)
        file_name = "{}.lib" if platform.system == "win" else "lib{}.a"
        for name in dict.fromkeys((*archives, *_ALWAYS_PRESENT)):
            content = archives[name].read_bytes() if name in archives else _EMPTY_ARCHIVE
            (libraries / file_name.format(name)).write_bytes(content)
        version = {"cuda": {"name": "CUDA SDK", "version": catalogue.toolkit(major).release}}
        files.write_file(root / "version.json", json.dumps(version))
        if compiler:
            _add_nvcc(compiler, root, platform)
        if for_clang:
            clang_headers.add_to(root, platform)
        elif compiler and platform.system == "linux":
            files.copy_file(TEMPLATES / "assert.h", root / "include/assert.h")
        if platform.system == "linux":
            # An installed toolkit also has its files under `targets`, and Meson looks only there.
            target = root / "targets" / f"{platform.arch}-linux"
            files.link_tree(root / "include", target / "include")
            files.link_tree(libraries, target / "lib")
        if compiler and has_shims:
            _add_shims(root, () if for_clang else _WITH_STAND_INS)

    key = cache.digest(
        (platform.name, archives, headers, compiler, for_clang), has_shims and tools.identity()
    )
    return cache.entry("cuda-toolkit", key, fill)


def _add_nvcc(compiler: Path, root: Path, platform: Platform) -> None:
    files.link_tree(compiler, root)
    # nvcc.profile lists CCCL's folder for both CUDA majors, and CMake checks that it exists.
    (root / "include" / cuda_headers.CCCL_DIR).mkdir(exist_ok=True)
    files.copy_file(TEMPLATES / f"nvcc-{platform.system}.profile", root / "bin/nvcc.profile")


def _add_shims(root: Path, programs: Sequence[str]) -> None:
    """Replaces nvcc and each of `programs` with a shim, and keeps the original beside it."""
    for program in ("bin/nvcc", *programs):
        path = root / platforms.host().executable_name(program)
        real = path.rename(real_program(path))
        tools.write_nvcc_tool(root / program, real)


def real_program(path: Path) -> Path:
    """Returns the path to which NVIDIA's program is moved when a shim takes its place."""
    return path.with_stem(f"{path.stem}-real")


def _link_names(entry: catalogue.Entry) -> list[str]:
    """Returns the names by which a project may link a library with `-l`.

    They include the static library's name, so a project that asks for that gets the stubs too.
    """
    file = entry.builds["linux-x64"].load_names[0]
    name = file.removeprefix("lib").partition(".so")[0]
    return list(dict.fromkeys((name, f"{name}_static", entry.name)))
