"""Recognizes NVIDIA's, Microsoft's and Python's libraries by their file names.

The licences of the first two don't allow bundling without a deliberate choice.
"""

import re

_NVIDIA_DRIVER = re.compile(r"(libcuda|libnvidia-[\w-]+)\.so.*|(nvcuda|nvml|nvapi64)\.dll", re.I)
_NVIDIA_TOOLKIT = re.compile(
    r"(lib)?(?P<name>cudart|cublas(lt)?|cufft(w|mp)?|curand|cusparse(lt)?|cusolver(mg|mp)?|cudnn"
    r"|cupti|cufile|cudss|cutensor(mg)?|nccl|nvshmem|nvrtc(-builtins)?|nvjitlink|nvfatbin|nvvm"
    r"|nvblas|nvjpeg|nvtoolsext|nvperf|nvinfer|npp(c|s|i[a-z]{1,3}))"
    r"(64)?(_\w[\w.]*?)?(-[0-9a-f]{8,})?(\.so[\d.]*|\.dll)",
    re.IGNORECASE,
)
_MICROSOFT = re.compile(
    r"((vcruntime|vccorlib|msvcp|msvcr|concrt|mfcm?|vcamp|vcomp|libomp)\d{2,3}[\w.]*|ucrtbased)\.dll",
    re.IGNORECASE,
)
# Every CPython for Windows brings these.
_WITH_PYTHON = re.compile(r"vcruntime140(_1)?\.dll", re.IGNORECASE)
_PYTHON = re.compile(r"python3\d*t?\.dll|libpypy[\d.]*-c\.dll", re.IGNORECASE)
_LIBPYTHON = re.compile(r"libpython3[\d.]*[dmt]*\.(so[\d.]*|dylib)")


def is_nvidia_driver(name: str) -> bool:
    """Returns whether the library is installed with NVIDIA's GPU driver."""
    return _NVIDIA_DRIVER.fullmatch(name) is not None


def nvidia_stub(name: str) -> str | None:
    """Returns the name that a stub for this library would have, or `None` unless it is NVIDIA's."""
    if is_nvidia_driver(name):
        return "nvml" if "ml." in name.lower() else "cuda"
    found = _NVIDIA_TOOLKIT.fullmatch(name)
    return found["name"].lower() if found else None


def is_microsoft(name: str) -> bool:
    """Returns whether the DLL is one of Microsoft's Visual C++ runtime libraries."""
    return _MICROSOFT.fullmatch(name) is not None


def is_restricted(name: str) -> bool:
    """Returns whether the library is bundled only if `audit.bundle` names it."""
    return is_microsoft(name) or is_libpython(name) or nvidia_stub(name) is not None


def comes_with_python(name: str) -> bool:
    """Returns whether the DLL is a Visual C++ runtime that every CPython for Windows installs."""
    return _WITH_PYTHON.fullmatch(name) is not None


def is_python(name: str) -> bool:
    """Returns whether the DLL is the interpreter's own, of CPython or of PyPy."""
    return _PYTHON.fullmatch(name) is not None


def is_libpython(name: str) -> bool:
    """Returns whether the library is CPython's interpreter for Linux or macOS."""
    return _LIBPYTHON.fullmatch(name) is not None
