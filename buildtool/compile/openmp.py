"""OpenMP: decides whether a job gets it, and supplies LLVM's runtime where the toolchain has none.

The audit bundles the runtime, and keeps other copies in the process from noticing it.
"""

import fnmatch
import itertools
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from buildtool.base import cache, files, platforms, progress, reads
from buildtool.base.dependency import Dependency
from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import BinaryFormat
from buildtool.binary import rewrite
from buildtool.compile.model import Job
from buildtool.inputs import pins
from buildtool.inputs.conda import installed
from buildtool.inputs.prefix import Prefix

FLAG = "-fopenmp"
_PACKAGE, _SPECS = "llvm-openmp", ("llvm-openmp=22",)
# For each format, the runtime's file that is loaded, and the file that is linked against.
_FILES: Mapping[BinaryFormat, tuple[str, str]] = {
    "elf": ("lib/libomp.so", "lib/libomp.so"),
    "macho": ("lib/libomp.dylib", "lib/libomp.dylib"),
    "pe": ("bin/libomp.dll", "lib/libomp.lib"),
}
_BUILD_FILES = {
    "cmake": ("CMakeLists.txt", "*.cmake"),
    "meson": ("meson.build",),
    "bazel": ("BUILD*", "*.bzl", ".bazelrc"),
    "script": ("configure", "configure.ac", "*[Mm]akefile*", "*.mk", "*.inc"),
}
_OWN_VERSION = "BUILDTL"


def supported_platforms() -> list[str]:
    """Returns the names of the platforms that have a pinned OpenMP runtime."""
    known = platforms.all_platforms().values()
    return [each.name for each in known if pins.conda_packages(_SPECS, each.conda_subdir)]


def for_recipe(job: Job) -> Job:
    """Returns the job, with OpenMP if the recipe has `openmp = true` or `-fopenmp`."""
    settings = job.plan.settings
    words = (w for each in settings.binaries for w in (*each.cflags, *each.cxxflags, *each.ldflags))
    # nvcc takes it inside another flag, as in `-Xcompiler=-Wall,-fopenmp`.
    inner = (re.split("[ ,=]", word) for each in settings.binaries for word in each.cudaflags)
    is_in_flags = any(word.partition("=")[0] == FLAG for word in itertools.chain(words, *inner))
    if not (settings.build.openmp or (is_in_flags and settings.build.openmp is None)):
        return job
    if (runtime := _runtime(job)) is None:
        name = job.plan.platform.name
        raise UnsupportedError(
            f"{job.plan.recipe.file} asks for OpenMP, and buildtool has no runtime for {name}",
            hint=f'to build serial code there, set openmp = false under [platform."{name}".build].'
            f' Or add an input that has omp.h and libomp, such as conda = "{_PACKAGE}", or add'
            f' "{name}" to [unsupported].',
        )
    return replace(job, openmp=replace(runtime, cflags=(FLAG,) * bool(settings.build.openmp)))


def for_project(job: Job, originals: Mapping[str, str]) -> Job:
    """Returns the job, with OpenMP for the project to find if its build files mention it.

    `originals` maps the name of each of the project's files to its path.
    """
    build = job.plan.settings.build
    if job.openmp or build.openmp is False:
        return job
    names = set(map(os.path.basename, originals))
    chosen = {name for glob in _BUILD_FILES[build.system] for name in fnmatch.filter(names, glob)}
    paths = [path for name, path in originals.items() if os.path.basename(name) in chosen]
    for path in paths:
        reads.note("mirrored", path)
    texts = (repr((build.script, build.options)).encode(), *(Path(p).read_bytes() for p in paths))
    if not any(b"openmp" in text.lower() for text in texts):
        return job
    if (runtime := _runtime(job)) is None:
        progress.warn(
            f"the project can use OpenMP, but there is no runtime for {job.plan.platform.name},"
            " so this build gets none. Set build.openmp = false to accept that, or true to fail."
        )
    # An installed compiler needs nothing from us: the project's own -fopenmp is enough.
    return replace(job, openmp=runtime if runtime and runtime.libraries else None)


def _runtime(job: Job) -> Dependency | None:
    """Returns the OpenMP dependency, or `None` if the platform has no runtime."""
    platform = job.plan.platform
    if not job.toolchain.build_tools().is_self_contained:
        return Dependency(ldflags=(FLAG,))
    loaded, linked = _FILES[platform.binary_format]
    source = _source(job, loaded)
    if source is None:
        return None
    is_pinned = source not in job.inputs.prefixes

    def fill(folder: Path) -> None:
        for name in ("include/omp.h", loaded, linked):
            files.copy_file(source.root / name, folder / name)
        if is_pinned and platform.binary_format == "elf":
            # Otherwise calls would go to a runtime that another package has made global.
            rewrite.rename_version(folder / loaded, "VERSION", _OWN_VERSION)
        # Makefiles often link with -lgomp or -lomp directly, so both names must exist.
        for name in ("gomp", "omp"):
            alias = f"lib{name}.dll.a" if platform.system == "win" else platform.library_name(name)
            files.copy_file(folder / linked, folder / "lib" / alias)

    folder = cache.entry(
        "openmp", cache.digest(cache.file_digest(source.root / loaded), is_pinned), fill
    )
    return Dependency(
        include_dirs=(folder / "include",),
        libraries=(folder / linked,),
        library_dirs=(folder / "lib",),
        # This drops the runtime if nothing calls it, which the other linkers do by default.
        ldflags=("-Wl,-dead_strip_dylibs",) * (platform.binary_format == "macho"),
        owners=source.dependency.owners,
    )


def _source(job: Job, loaded: str) -> Prefix | None:
    """Returns the prefix to take the runtime from: an input that has it, or the pinned package.

    An input comes first because its other libraries use that copy of the runtime.
    """
    for prefix in job.inputs.prefixes:
        if all((prefix.root / name).is_file() for name in ("include/omp.h", loaded)):
            return prefix
    platform = job.plan.platform
    if pinned := pins.conda_packages(_SPECS, platform.conda_subdir):
        return installed.prefix_of(installed.for_target(pinned, platform), _PACKAGE, platform)
    return None
