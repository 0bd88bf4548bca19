"""Makes the stand-in Python that a project's build runs.

The target's own interpreter may not run on this machine. The stand-in is buildtool's interpreter,
with only the locked build requirements to import, and with a `sysconfig` that describes the target.
"""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache, files, platforms, process
from buildtool.compile.model import Job
from buildtool.compile.python.dependency import include_dirs
from buildtool.compile.systems import tools
from buildtool.recipe.kinds import EXTENSION

# The programs that a requirement brings, with the module that each runs.
_PROGRAMS = {
    "cython": ("cython", "cython"),
    "pybind11": ("pybind11-config", "pybind11"),
    "numpy": ("numpy-config", "numpy"),
}
_SYSCONFIG_PLATFORMS = {
    "linux": "linux-{arch}",
    "macos": "macosx-{minimum}-{short}",
    "win": "win-{short}",
}
_SHORT_ARCHES = {("win", "x86_64"): "amd64", ("win", "aarch64"): "arm64"}
_SHORT_ARCHES["macos", "aarch64"] = "arm64"


@dataclass(frozen=True)
class BuildPython:
    """The stand-in interpreter, and the programs of the build requirements."""

    root: Path
    programs: Mapping[str, Path]
    """`python`, and the requirements' programs, by name."""
    prefixes: tuple[Path, ...]
    """The prefixes in which CMake and pkg-config find Python and the requirements."""


def build_python(job: Job) -> BuildPython | None:
    """Returns the job's stand-in interpreter, or `None` if the job has no extension modules."""
    if job.inputs.python is None:
        return None
    required = job.inputs.requirements
    modules = {
        "python": "",
        "python3": "",
        **dict(v for n, v in _PROGRAMS.items() if n in required),
    }

    importable = [
        _with_bytecode(r.folder) if n == "cython" else r.folder for n, r in required.items()
    ]

    def fill(root: Path) -> None:
        path = [str(root / "site"), *map(str, importable)]
        variables = {"PYTHONPATH": os.pathsep.join(path), "PYTHONDONTWRITEBYTECODE": "1"}
        for name, module in modules.items():
            program = [sys.executable, *(("-m", module) if module else ())]
            tools.write_forwarder(root / "bin" / name, program, {**variables, "PYTHONHOME": None})
        for name, text in _files(job, root).items():
            files.write_file(root / name, text)

    key = cache.digest(job.plan.platform, job.inputs.python, importable, tools.identity())
    root = cache.entry("build-python", key, fill)
    programs = {name: root / "bin" / platforms.host().executable_name(name) for name in modules}
    prefixes = (
        required[name].folder / name for name in ("pybind11", "nanobind") if name in required
    )
    return BuildPython(root, programs, (root, *prefixes))


def _with_bytecode(package: Path) -> Path:
    """Returns a cached copy of a package, with its bytecode compiled.

    Cython takes seconds to start from source, and Python cannot save the bytecode as it runs,
    because nothing may write into a finished cache entry.
    """

    def fill(folder: Path) -> None:
        files.link_tree(package, folder)
        options = ("-q", "--invalidation-mode=unchecked-hash", "-x", "Debugger|Tests")
        process.run(
            [sys.executable, "-Im", "compileall", *options, folder], what="preparing Cython"
        )

    return cache.entry(
        "bytecode", cache.digest(package, sys.implementation.cache_tag), fill, ours=False
    )


def module_suffix(job: Job) -> str:
    """Returns the suffix of an extension module's file name.

    The suffix is the same for every Python version, so that one build tree serves them all.
    """
    return EXTENSION.file_name(job.plan.platform, "")


def _files(job: Job, root: Path) -> dict[str, str]:
    """Returns the text of the stand-in's modules and pkg-config files, by path under `root`."""
    abi, headers, platform = job.plan.python, job.inputs.python, job.plan.platform
    assert abi
    assert headers
    include, short = headers.root / "include", f"3.{abi.minor}"
    variables = {
        **dict.fromkeys(("INCLUDEPY", "CONFINCLUDEPY"), str(include)),
        **dict.fromkeys(("VERSION", "py_version_short"), short),
        **dict.fromkeys(("LIBPYTHON", "LIBRARY", "LDLIBRARY"), ""),
        **dict.fromkeys(("ABIFLAGS", "abiflags"), "t" * abi.is_free_threaded),
        "LDVERSION": abi.version,
        "py_version": headers.component.version,
        "py_version_nodot": f"3{abi.minor}",
        "EXT_SUFFIX": module_suffix(job),
        "SOABI": module_suffix(job).split(".")[1],
        "LIBPC": str(root / "lib/pkgconfig"),
        "Py_DEBUG": 0,
        "Py_GIL_DISABLED": int(abi.is_free_threaded),
    }
    arch = _SHORT_ARCHES.get((platform.system, platform.arch), platform.arch)
    name = _SYSCONFIG_PLATFORMS[platform.system]
    found = {
        "site/sitecustomize.py": tools.render(
            "sitecustomize.py.in",
            variables=ascii(variables),
            platform=ascii(name.format(arch=platform.arch, short=arch, minimum=platform.minimum)),
            prefix=ascii(str(headers.root)),
        )
    }
    packages = dict.fromkeys(("python3", f"python-{abi.version}"), (short, include))
    if numpy := job.inputs.requirements.get("numpy"):
        version, folder = numpy.component.version, include_dirs(job.inputs, "numpy")[0]
        packages["numpy"] = (version, folder)
        found["site/numpy.py"] = tools.render(
            "numpy.py.in", version=ascii(version), include=ascii(str(folder))
        )
    for name, (version, folder) in packages.items():
        found[f"lib/pkgconfig/{name}.pc"] = (
            f'Name: {name}\nDescription:\nVersion: {version}\nCflags: -I"{folder.as_posix()}"\n'
        )
    return found
