"""The C++ library of builds that have device code.

nvcc's front end and headers understand libstdc++, and not zig's libc++. Objects made with one
library cannot exchange its types with objects made with the other, so all of such a build's C++
uses conda-forge's libstdc++, which needs only glibc 2.17, and links it statically.
"""

import shutil
from pathlib import Path

from buildtool.base import cache, files
from buildtool.base.components import Component
from buildtool.base.dependency import Dependency
from buildtool.base.platforms import Platform
from buildtool.inputs import conda

VERSION = "13.4.0"

# The package's hash for each target architecture. The packages hold no programs, so any build
# machine can use any of them.
_SHA256 = {
    "x86_64": "c322903ff3c6330ad9a9da72b2b86503595fc072a7d90405021491168c21701c",
    "aarch64": "f4c6df2f428657e056984a98ae4212277d79af3127f085254d8a2722d075cb39",
}
_CODE = ("buildtool/inputs/cuda/libstdcxx.py", "buildtool/inputs/cuda/overlay")
_NOTICE = "RUNTIME.LIBRARY.EXCEPTION"


def library(platform: Platform) -> Dependency:
    """Returns the flags and the static library with which a build uses conda-forge's libstdc++."""
    folder = _folder(platform)
    component = Component(
        "libstdc++",
        VERSION,
        "static",
        f"pkg:conda/{_package(platform)}@{VERSION}?channel=conda-forge",
        _SHA256[platform.arch],
        "GPL-3.0-only WITH GCC-exception-3.1",
        (folder / _NOTICE,),
    )
    names = ("overlay", "include", "include/backward")
    headers = (word for name in names for word in ("-isystem", str(folder / name)))
    return Dependency(
        cflags=("-nostdinc++", *headers),
        libraries=(folder / "libstdc++.a",),
        components=(component,),
    )


def _package(platform: Platform) -> str:
    return f"libstdcxx-devel_{'linux-64' if platform.arch == 'x86_64' else 'linux-aarch64'}"


def _folder(platform: Platform) -> Path:
    triple, sha256 = f"{platform.arch}-conda-linux-gnu", _SHA256[platform.arch]

    def fill(folder: Path) -> None:
        with cache.scratch() as prefix:
            pinned = f'{_package(platform)}[version="=={VERSION}",sha256="{sha256}"]'
            # Only the shared library's package has the licence text.
            conda.create(prefix, [pinned, "libstdcxx"])
            package = prefix / "lib/gcc" / triple / VERSION
            files.link_or_copy(package / "libstdc++.a", folder / "libstdc++.a")
            files.link_or_copy(prefix / "share/licenses/libstdc++" / _NOTICE, folder / _NOTICE)
            for headers in (package / "include/c++", package / "include/c++" / triple):
                files.link_tree(headers, folder / "include")
        shutil.copytree(Path(__file__).with_name("overlay"), folder / "overlay")

    return cache.entry("libstdcxx", sha256, fill, ours=_CODE)
