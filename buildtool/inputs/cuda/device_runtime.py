"""Fetches `cudadevrt`, the static library through which a kernel launches another."""

from pathlib import Path

from buildtool.base import cache, files, platforms
from buildtool.base.platforms import Platform
from buildtool.inputs import conda, pypi

_PROJECT, _VERSION = "nvidia-cuda-runtime", "13.0.96"
# For CUDA 13, the tag and the hash of the runtime's wheel.
_WHEELS = {
    ("linux", "x86_64"): (
        "manylinux2014_x86_64.manylinux_2_17_x86_64",
        "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
    ),
    ("linux", "aarch64"): (
        "manylinux2014_aarch64.manylinux_2_17_aarch64",
        "ef9bcbe90493a2b9d810e43d249adb3d02e98dd30200d86607d8d02687c43f55",
    ),
    ("win", "x86_64"): (
        "win_amd64",
        "f79298c8a098cec150a597c8eba58ecdab96e3bdc4b9bc4f9983635031740492",
    ),
}
# CUDA 12's wheels lack the library.
_CONDA_SPECS = ("cuda-cudart-static_linux-64==12.8.90",)
_CODE = ("buildtool/inputs/cuda/device_runtime.py",)


def library(major: int | None, platform: Platform) -> Path | None:
    """Returns the library for a CUDA major and a platform, or `None` if no copy is pinned."""
    target = platform.system, platform.arch
    if major == 13 and target in _WHEELS:
        tag, sha256 = _WHEELS[target]
        filename = f"{_PROJECT.replace('-', '_')}-{_VERSION}-py3-none-{tag}.whl"
        pin = pypi.Pin(_PROJECT, _VERSION, filename, sha256)
        return next(pypi.unpacked(pin, only=["*cudadevrt.*"]).rglob("*cudadevrt.*"))
    return _from_conda() if (major, *target) == (12, "linux", "x86_64") else None


def _from_conda() -> Path:
    name, packaged_for = "libcudadevrt.a", platforms.get("linux-x64")

    def fill(entry: Path) -> None:
        with cache.scratch() as prefix:
            conda.create(prefix, _CONDA_SPECS, platform=packaged_for)
            files.copy_file(prefix / "targets/x86_64-linux/lib" / name, entry / name)

    key = conda.identity(_CONDA_SPECS, packaged_for)
    return cache.entry("cudadevrt", key, fill, ours=_CODE) / name
