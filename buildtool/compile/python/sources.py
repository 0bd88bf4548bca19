"""Adds Cython's output and nanobind's library to the `sources` of an extension."""

import glob
import os
import re
from dataclasses import replace
from pathlib import Path

from buildtool.base import cache, process, progress, reads
from buildtool.base.errors import UsageError
from buildtool.compile.python.dependency import cxx_flags
from buildtool.compile.python.interpreter import build_python
from buildtool.compile.steps import Steps
from buildtool.recipe.model import Extension
from buildtool.toolchain.languages import language_of

CYTHON_SUFFIX = ".pyx"
_WANTS_CXX = re.compile(rb"(?m)^#\s*distutils\s*:\s*language\s*=\s*c\+\+")
_NANOBIND_FLAGS = ("-fno-strict-aliasing", "-fvisibility=hidden", "-ffunction-sections")


def completed(steps: Steps, extension: Extension) -> Extension:
    """Returns the extension with its `.pyx` files translated, and any nanobind sources added."""
    inputs = steps.job.inputs
    listed = inputs.paths(extension.sources)
    in_cython = [path for path in listed if path.suffix == CYTHON_SUFFIX]
    sources = [_translated(steps, extension, p) if p in in_cython else p for p in listed]
    cxxflags = extension.cxxflags
    has_cxx = any(language.is_cxx for language in filter(None, map(language_of, listed)))
    if has_cxx and (nanobind := inputs.requirements.get("nanobind")):
        if not any(path.name in ("nb_combined.cpp", "nb_internals.cpp") for path in listed):
            sources.append(nanobind.folder / "nanobind/src/nb_combined.cpp")
        cxxflags = (*_NANOBIND_FLAGS, *cxx_flags(steps.job.plan, inputs), *cxxflags)
    folders = (glob.escape(str(path.parent)) for path in in_cython)
    return replace(
        extension,
        sources=tuple(glob.escape(str(path)) for path in sources),
        include_dirs=(*folders, *extension.include_dirs),
        cxxflags=cxxflags,
    )


def _translated(steps: Steps, extension: Extension, source: Path) -> Path:
    """Runs Cython on a source, and returns the path of the C or C++ file."""
    job = steps.job
    recipe, python = job.plan.recipe, build_python(job)
    if not python or "cython" not in python.programs:
        raise UsageError(
            f"{recipe.file}: {source.name} needs Cython, which is not among the build requirements",
            hint='add "cython" to build-system.requires in pyproject.toml, or to build.requires.',
        )
    reads.file(source)
    own = [job.inputs.expand(word) for word in extension.cythonflags]
    is_cxx = not {"--cplus", "-+"}.isdisjoint(own) or _WANTS_CXX.search(source.read_bytes())
    name = f"{source.stem}.{'cpp' if is_cxx else 'c'}"
    # Tracebacks name the file by the path that Cython was given.
    roots = (*job.inputs.folders.values(), recipe.folder, source.parent)
    root = next(each for each in roots if source.is_relative_to(each))
    command = [
        str(python.programs["cython"]),
        f"--module-name={recipe.module_of(extension)}",
        *(f"-I{folder}" for folder in job.inputs.paths(extension.include_dirs)),
        *["--cplus"] * bool(is_cxx),
        *own,
        os.path.relpath(source, root),
    ]

    def translate(folder: Path) -> None:
        what, hint = f"translating {source.name} with Cython", "correct the source, or cythonflags."
        with progress.task(what):
            process.run([*command, "-o", folder / name], what=what, cwd=root, hint=hint)

    return steps.link(cache.digest(command, root), translate) / name
