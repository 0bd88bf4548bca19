"""Fetches the pinned nvcc, from NVIDIA's wheels or from conda-forge."""

import json
from pathlib import Path

from buildtool.base import cache, files, platforms
from buildtool.base.components import Component
from buildtool.base.errors import UnsupportedError
from buildtool.inputs import conda, pypi, unpack
from buildtool.inputs.cuda.headers import NVIDIA_LICENSE, pin_of
from stubgen import catalogue
from stubgen.catalogue.model import Toolkit, Wheel

# nvcc's environment. Inheriting these variables would make the result depend on the user's shell.
ENVIRONMENT: dict[str, str | None] = {
    "NVCC_CCBIN": None,
    "NVCC_APPEND_FLAGS": None,
    # nvcc checks the host compiler's version, and zig's clang is newer than any pinned nvcc knows.
    "NVCC_PREPEND_FLAGS": "-allow-unsupported-compiler",
}

_NOTICE = "License.txt"
_PROGRAMS = ("nvcc", "cudafe++", "fatbinary", "nvlink", "ptxas", "bin2c", "__nvcc_device_query")


def folder(major: int | None) -> Path:
    """Returns the cached folder with nvcc's `bin`, `include` and `nvvm`, for this machine."""
    toolkit, host = catalogue.toolkit(major), platforms.host()
    wheels = toolkit.nvcc_wheels.get(host.name, ())
    if not wheels and not toolkit.nvcc_conda:
        raise UnsupportedError(
            f"NVIDIA ships no nvcc {toolkit.nvcc_version} for {host.name}",
            hint=f"build on one of: {', '.join(toolkit.nvcc_wheels)}.",
        )

    def fill(entry: Path) -> None:
        with cache.scratch() as work:
            tree, notice = _from_wheels(wheels, work) if wheels else _from_conda(toolkit, work)
            for part in ("bin/crt", "include", "nvvm"):
                files.link_tree(tree / part, entry / part)
            for name in map(host.executable_name, _PROGRAMS):
                files.link_or_copy(tree / "bin" / name, entry / "bin" / name)
            files.copy_file(notice, entry / _NOTICE)

    key = cache.digest(toolkit.nvcc_version, host.name, wheels, toolkit.nvcc_conda)
    return cache.entry("nvcc", key, fill, ours=("buildtool/inputs/cuda/nvcc.py", unpack.CODE))


def components(major: int | None) -> tuple[Component, ...]:
    """Returns the SBOM entries for nvcc, and for libdevice, the math library of kernels."""
    version, notice = catalogue.toolkit(major).nvcc_version, folder(major) / _NOTICE
    return (
        Component("nvcc", version, "tool", license=NVIDIA_LICENSE),
        Component("libdevice", version, "static", license=NVIDIA_LICENSE, license_files=(notice,)),
    )


def _from_wheels(wheels: tuple[Wheel, ...], work: Path) -> tuple[Path, Path]:
    """Merges the wheels into one tree. Returns the folder with `bin`, and the licence file."""
    for wheel in wheels:
        (work / wheel.project).mkdir()
        unpack.unpack(pypi.fetch(pin_of(wheel)), wheel.filename, work / wheel.project, ())
        files.link_tree(next(work.glob(f"{wheel.project}/nvidia/cu*")), work / "tree")
    return work / "tree", next(work.glob(f"{wheels[-1].project}/*.dist-info/**/{_NOTICE}"))


def _from_conda(toolkit: Toolkit, prefix: Path) -> tuple[Path, Path]:
    """Installs conda's packages. Returns the folder with `bin`, and the licence file."""
    conda.create(prefix, [f"{name}=={toolkit.nvcc_version}" for name in toolkit.nvcc_conda])
    record = json.loads(next(prefix.glob(f"conda-meta/{toolkit.nvcc_conda[-1]}-*")).read_bytes())
    notice = Path(record["extracted_package_dir"], "info/licenses/LICENSE")
    return prefix / "Library" if (prefix / "Library").is_dir() else prefix, notice
