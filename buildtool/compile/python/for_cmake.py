"""Describes the target's Python to a CMake project, as scikit-build-core would."""

from packaging.version import Version

from buildtool.compile.model import Job
from buildtool.compile.python.dependency import include_dirs
from buildtool.compile.python.interpreter import BuildPython, module_suffix
from buildtool.inputs.prefix import INSTALL_PREFIX


def variables(job: Job, python: BuildPython) -> dict[str, str]:
    """Returns the CMake variables for a project that has extension modules."""
    abi, headers, recipe = job.plan.python, job.inputs.python, job.plan.recipe
    assert abi
    assert headers
    numpy, library = job.inputs.requirements.get("numpy"), headers.import_library
    executable = python.programs["python"].as_posix()
    return {
        "BUILDTOOL_PYTHON": executable,
        "BUILDTOOL_PYTHON_VERSION": headers.component.version,
        "BUILDTOOL_PYTHON_INCLUDE": (headers.root / "include").as_posix(),
        "BUILDTOOL_PYTHON_LIBRARY": library.as_posix() if library else "",
        "BUILDTOOL_PYTHON_FREE_THREADED": "ON" if abi.is_free_threaded else "OFF",
        "BUILDTOOL_PYTHON_NUMPY": include_dirs(job.inputs, "numpy")[0].as_posix() if numpy else "",
        "BUILDTOOL_PYTHON_NUMPY_VERSION": numpy.component.version if numpy else "",
        **{f"{name}_EXECUTABLE": executable for name in ("Python", "Python3", "PYTHON")},
        "PYBIND11_FINDPYTHON": "ON",
        "PYTHON_IS_DEBUG": "OFF",
        "PYTHON_MODULE_DEBUG_POSTFIX": "",
        "PYTHON_MODULE_EXTENSION": module_suffix(job),
        "SKBUILD": "2",
        "SKBUILD_PROJECT_NAME": recipe.file_stem,
        "SKBUILD_PROJECT_VERSION": ".".join(map(str, Version(recipe.version).release[:4])),
        "SKBUILD_PROJECT_VERSION_FULL": recipe.version,
        "SKBUILD_PLATLIB_DIR": INSTALL_PREFIX,
        "SKBUILD_SOABI": module_suffix(job).split(".")[1],
        "SKBUILD_SABI_COMPONENT": "Development.SABIModule" * abi.is_stable,
        "SKBUILD_SABI_VERSION": abi.version * abi.is_stable,
        "SKBUILD_STATE": "wheel",
    }
