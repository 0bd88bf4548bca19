"""Adapts NVIDIA's headers to clang, libc++ and MinGW, and provides the flags for using them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from buildtool.base import files
from buildtool.base.platforms import Platform, System
from buildtool.inputs.cuda import clang_wrappers
from buildtool.inputs.cuda.headers import CCCL_DIR
from buildtool.toolchain.compiler import Words

_OWN = Path(__file__).with_name("clang_include")
_FOLDER = "clang-include"

# An edit is a glob of the headers to change, a regular expression, and its replacement.
_Edit = tuple[str, bytes, bytes]
_EVERYWHERE: tuple[_Edit, ...] = (
    # `__NVCC__` is defined so that projects see nvcc, but NVIDIA's own headers must not mistake
    # clang for it.
    ("**/*", rb"\b__NVCC__\b", b"__NVCC_ITSELF__"),
    # `__noinline__` is a keyword in clang, and CUDA 12's macro of that name breaks libc++'s uses of
    # the attribute.
    ("crt/host_defines.h", rb"#define __noinline__\b", b"#define __unused_noinline__"),
)
# These edits make clang's own headers compute as nvcc does.
_OF_CLANG: tuple[_Edit, ...] = (
    # C++11 dropped the overloads of `pow` for an `int` exponent, so that it computes in `double`.
    ("__clang_cuda_*", rb"__DEVICE__ \w+ pow\(\w+( __base)?, int( __iexp)?\)(;| \{[^}]*\})", b""),
    # `-use_fast_math` replaces more functions than clang's headers know of.
    (
        "__clang_cuda_math.h",
        rb"return __nv_(exp10f|expf|log10f|powf|tanf)\(",
        rb"return __FAST_OR_SLOW(__nv_fast_\1, __nv_\1)(",
    ),
    ("__clang_cuda_math.h", rb"__nv_tanhf\(", b"__FAST_OR_SLOW(__tanhf, __nv_tanhf)("),
)
_EDITS: Mapping[System, tuple[_Edit, ...]] = {
    "win": (
        # Without this edit, pointers passed to inline assembly are truncated to 32 bits.
        ("**/*", rb"\(defined\(_MSC_VER\) && defined\(_WIN64\)\)", b"defined(_WIN64)"),
        # These headers assume that Windows means Microsoft's compiler and C library.
        ("crt/math_functions.hpp", rb"defined\(_WIN32\)", b"0"),
        ("crt/host_config.h", rb"(?m)^#if defined\(_WIN32\)", b"#if 0"),
    ),
}
# These diagnostics of clang's are turned off, because nvcc accepts the code that triggers them.
_TOLERATED = """
    c++11-narrowing register pass-failed unknown-cuda-version unknown-pragmas cuda-compat
    missing-template-arg-list-after-template-kw
"""
_PTX_VERSIONS = {12: 87, 13: 90}


def add_to(root: Path, platform: Platform) -> None:
    """Edits the toolkit's own copies of NVIDIA's headers, and puts clang's beside them."""
    _edit(root / "include", (*_EVERYWHERE, *_EDITS.get(platform.system, ())))
    files.link_tree(clang_wrappers.folder(), root / _FOLDER)
    _edit(root / _FOLDER, _OF_CLANG)
    for path in files.walk_files(_OWN):
        # One of ours only stands in for a header of NVIDIA's that the toolkit lacks.
        if not (root / "include" / (name := path.relative_to(_OWN))).exists():
            files.copy_file(path, root / _FOLDER / name)


def _edit(folder: Path, edits: Iterable[_Edit]) -> None:
    for pattern, old, new in edits:
        for path in filter(Path.is_file, list(folder.glob(pattern))):
            text, count = re.subn(old, new, path.read_bytes())
            if count:
                files.write_file(path, text)


def common_flags(root: Path, nvcc_version: str) -> Words:
    """Returns the flags that both halves of a source need: header paths and nvcc's macros."""
    major, minor, build = nvcc_version.split(".")
    macros = {
        "__NVCC__": 1,
        "__CUDACC_VER_MAJOR__": major,
        "__CUDACC_VER_MINOR__": minor,
        "__CUDACC_VER_BUILD__": build,
        "__CUDA_API_VER_MAJOR__": major,
        "__CUDA_API_VER_MINOR__": minor,
        "_ALLOW_UNSUPPORTED_LIBCPP": 1,
        # Otherwise CUDA 12 would declare overloads of `strchr` that libc++ already has.
        "_LIBCUDACXX_STRING_H_HAS_CONST_OVERLOADS": "",
    }
    folders = (f"{_FOLDER}/cuda_wrappers", "include", f"include/{CCCL_DIR}", _FOLDER)
    return (
        *(f"--cuda-path={root}", "-nocudainc", "-fuse-cuid=none", "--no-offload-new-driver"),
        *(f"-D{name}={value}" for name, value in macros.items()),
        *(f"-Wno-{name}" for name in _TOLERATED.split()),
        *(word for folder in folders for word in ("-isystem", str(root / folder))),
        *("-include", "buildtool_cuda_prelude.h"),
    )


def layout_flags(platform: Platform, major: int) -> Words:
    """Returns the flags that make device code lay out types as the host does.

    clang already gives the GPU the host's integer types, but not its `long double` or its rules for
    bit-fields. The last flag sets the PTX version for the CUDA major.
    """
    long_double = {"x86_64": "80", "aarch64": "64" if platform.system == "win" else "128"}
    return (
        *("-Xclang", f"-mlong-double-{long_double[platform.arch]}"),
        *(["-mms-bitfields"] if platform.system == "win" else []),
        f"--cuda-feature=+ptx{_PTX_VERSIONS[major]}",
    )
