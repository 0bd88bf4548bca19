"""The headers, macros and libraries that every extension module is built with."""

from pathlib import Path

from buildtool.base.dependency import Dependency
from buildtool.inputs.model import Inputs
from buildtool.plan import Plan

_HEADER_FOLDERS = {
    "pybind11": ("pybind11/include",),
    "nanobind": ("nanobind/include", "nanobind/ext/robin_map/include"),
    "numpy": ("numpy/_core/include", "numpy/core/include"),
}


def for_extension(plan: Plan, inputs: Inputs) -> Dependency:
    """Returns the dependency on Python and on the headers of the build requirements."""
    assert inputs.python
    required = (folder for name in inputs.requirements for folder in include_dirs(inputs, name))
    is_macos = plan.platform.system == "macos"
    return Dependency(
        include_dirs=(inputs.python.root / "include", *required),
        # Python builds its own modules with wrapping arithmetic, and older code counts on it.
        cflags=("-fwrapv", *abi_flags(plan)),
        libraries=tuple(filter(None, [inputs.python.import_library])),
        ldflags=("-Wl,-undefined,dynamic_lookup",) * is_macos,
    )


def abi_flags(plan: Plan) -> list[str]:
    """Returns the flags that select the stable ABI, if the plan is for it."""
    if not (plan.python and plan.python.is_stable):
        return []
    return ["-UPy_LIMITED_API", f"-DPy_LIMITED_API=0x03{plan.python.minor:02X}0000"]


def cxx_flags(plan: Plan, inputs: Inputs) -> list[str]:
    """Returns the extra C++ flags that nanobind needs under the stable ABI.

    nanobind expects Python.h to include <stdio.h>, which it does not do for that ABI.
    """
    return ["-include", "stdio.h"] * bool(abi_flags(plan) and "nanobind" in inputs.requirements)


def include_dirs(inputs: Inputs, requirement: str) -> list[Path]:
    """Returns the header folders of a build requirement, such as pybind11 or numpy."""
    root = inputs.requirements[requirement].folder
    return list(filter(Path.is_dir, (root / each for each in _HEADER_FOLDERS.get(requirement, ()))))
