"""Proposes the recipe line that provides a library, a header or a program that a build lacks."""

import json
import re

from buildtool.compile.model import Job
from buildtool.inputs import known_packages


def line_for(job: Job, name: str) -> str | None:
    """Returns the recipe line that provides a package or a program, or `None` if it is unknown."""
    if _is_openmp(name):
        return "openmp = true under [build]"
    if tools := known_packages.tools_for(name):
        listed = job.plan.settings.build.tools
        # If the recipe lists the usual substitute already, the project wants this exact program.
        added = [name.lower()] if set(tools) <= set(listed) else tools
        every = list(dict.fromkeys((*listed, *added)))
        return f"tools = {json.dumps(every)} under [build]"
    package = known_packages.library_for(name)
    return package and _input_line(package)


def _is_openmp(name: str) -> bool:
    return name.lower() in ("openmp", "omp", "gomp", "omp.h") or name.startswith("OpenMP_")


def _input_line(package: str) -> str:
    return f'conda = "{package}" under [inputs.{known_packages.input_name(package)}]'


def dependency(job: Job, name: str) -> str:
    """Returns the hint for a missing library, header or package."""
    if known_packages.tools_for(name) or _is_openmp(name):
        return f"the build needs {name}: add {line_for(job, name)}."
    if hint := stub(job, name):
        return hint
    package = known_packages.library_for(name) or known_packages.guess_for(name)
    key, settings = known_packages.input_name(package), job.plan.settings
    if settings.build.system == "sources" and (holder := _input_with(job, name)):
        return f'add uses = ["{holder}"] to the binary, so that it finds {name}.'
    line = line_for(job, name) or f"{_input_line(package)} (that name is a guess)"
    uses = f', and uses = ["{key}"] to the binary' * (settings.build.system == "sources")
    return (
        f"the build needs {name}, and may use nothing of this machine's: add {line}{uses}. To"
        ' build it from source, write recipe = "FOLDER" there.'
    )


def stub(job: Job, name: str) -> str | None:
    """Returns the hint for one of CUDA's libraries or headers, unless the build has its stub."""
    library = known_packages.cuda_library_for(name)
    if library in (None, *(each.partition("@")[0] for each in job.generated.stubs)):
        return None
    return f'add "{library}" to the library\'s stubs, which also brings its headers.'


def _input_with(job: Job, name: str) -> str | None:
    """Returns the name of the first input that has this header or library."""
    for key, folder in job.inputs.folders.items():
        root = job.inputs.by_input[key][0].root if key in job.inputs.by_input else folder
        if (root / "include" / name).exists() or any((root / "lib").glob(f"lib{name}.*")):
            return key
    return None


def requirement(job: Job, name: str) -> str | None:
    """Returns the hint for a missing Python.h, or for a build requirement such as pybind11."""
    package = re.split(r"[/.]", name.lower())[0]
    if package not in ("python", "cython", "nanobind", "numpy", "pybind11"):
        return None
    if not job.plan.python or package == "python":
        return "only an extension module is built against Python: list it as an [[extension]]."
    if package in job.inputs.requirements:
        return None
    return f'add "{package}" to build-system.requires in pyproject.toml, or to build.requires.'


def header(job: Job, name: str) -> str:
    """Returns the hint for a missing header, which may be the project's own."""
    is_known = line_for(job, name) or stub(job, name)
    if is_known or _input_with(job, name):
        return dependency(job, name)
    return (
        f'if {name} is the project\'s own, add its folder as include-dirs = ["FOLDER"]. If'
        f" {job.plan.platform.name} has no such header, patch the code or list the platform in"
        f" [unsupported]. Otherwise {dependency(job, name)}"
    )


def tool(job: Job, name: str) -> str | None:
    """Returns the hint for a missing program, unless it is one of the project's scripts."""
    if "/" in name or name.endswith((".py", ".sh")):
        return None
    tools = json.dumps([*job.plan.settings.build.tools, known_packages.guess_for(name)])
    line = line_for(job, name) if known_packages.tools_for(name) else None
    line = line or f"tools = {tools} under [build] (that name is a guess)"
    return f"the build needs the program {name}: add {line}, or install it on this machine."


def tool_or_dependency(job: Job, name: str) -> str:
    """Returns the hint for a missing name that may be either a program or a library."""
    return str(tool(job, name)) if known_packages.tools_for(name) else dependency(job, name)


def mentioned(job: Job, message: str) -> str | None:
    """Returns the hint for a package that a configure script's free-form error mentions."""
    for word in re.findall(r"[\w+-]+(?:\.h)?", message):
        if word != "make" and line_for(job, word):
            return tool_or_dependency(job, word)
    named = re.search(r"\blib([\w+-]+) (?:is required|not found)", message)
    return named and dependency(job, f"lib{named[1]}")
