"""Fetches the headers that declare CUDA's built-in functions for clang. zig's clang lacks them."""

from pathlib import Path

from buildtool.base import cache, files, platforms
from buildtool.base.components import Component
from buildtool.inputs import conda

VERSION = "22.1.6"
COMPONENT = Component(
    "clang-cuda-headers",
    VERSION,
    "input",
    f"pkg:conda/clang-22@{VERSION}?channel=conda-forge",
    license="Apache-2.0 WITH LLVM-exception",
)

_SPECS = (f"clang-22=={VERSION}",)
_CODE = ("buildtool/inputs/cuda/clang_wrappers.py",)


def folder() -> Path:
    """Returns the cached folder with `__clang_cuda_*.h` and `cuda_wrappers`.

    These headers are the same for every machine, so they always come from the linux-x64 package.
    """
    packaged_for = platforms.get("linux-x64")

    def fill(entry: Path) -> None:
        with cache.scratch() as prefix:
            conda.create(prefix, _SPECS, platform=packaged_for)
            headers = prefix / "lib/clang/22/include"
            files.link_tree(headers / "cuda_wrappers", entry / "cuda_wrappers")
            for path in headers.glob("__clang_cuda_*.h"):
                files.link_or_copy(path, entry / path.name)

    return cache.entry("clang-cuda-headers", conda.identity(_SPECS, packaged_for), fill, ours=_CODE)
