"""Compiles the files that binaries list in `sources`."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass

from buildtool.base.components import Component
from buildtool.base.errors import UsageError
from buildtool.compile import cpu_needs
from buildtool.compile.languages import TRANSLATORS
from buildtool.compile.languages.model import Translator
from buildtool.compile.model import Job
from buildtool.compile.python.sources import completed
from buildtool.compile.steps import Steps
from buildtool.recipe.model import Binary, Extension
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.languages import HEADER_SUFFIXES, RESOURCES, Language, language_of


@dataclass(frozen=True)
class CompiledSources:
    """The result of compiling one binary's `sources`."""

    objects: tuple[str, ...] = ()
    arguments: tuple[Argument, ...] = ()
    """The arguments for the link: the objects, and the libraries and flags that they need."""
    is_cxx: bool = False
    components: tuple[Component, ...] = ()


def compile_all(steps: Steps, binaries: Sequence[Binary]) -> list[CompiledSources]:
    """Compiles the sources of all the binaries in parallel, and returns a result for each."""
    job = steps.job
    binaries = [completed(steps, b) if isinstance(b, Extension) else b for b in binaries]

    @functools.cache
    def translator(index: int, language: Language) -> Translator:
        return TRANSLATORS[language](job, binaries[index], language)

    units = [
        [(translator(index, language), source) for source, language in _sources(job, binary)]
        for index, binary in enumerate(binaries)
    ]
    objects, results = iter(steps.compile([unit for own in units for unit in own])), []
    for binary, own in zip(binaries, units, strict=True):
        used = list({id(each): each for each, _ in own}.values())
        cpu_needs.check(job, binary.name, (flags.machine_flags(each.flags) for each in used))
        compiled = [(each, next(objects)) for each, _ in own]
        paths = [path for _, path in compiled]
        prelinked = [
            steps.prelink(each, [path for maker, path in compiled if maker is each])
            for each in used
            if each.prelink
        ]
        arguments = (
            *map(flags.input_file, (*paths, *prelinked)),
            *(flags.input_file(str(path)) for each in used for path in each.archives),
            # gcc needs flags such as -flto in the link too, and users expect to write them once.
            *(flag for each in used for flag in each.flags if flags.concerns_link(flag)),
        )
        components = tuple(component for each in used for component in each.components)
        is_cxx = any(each.is_cxx for each in used)
        results.append(CompiledSources(tuple(paths), arguments, is_cxx, components))
    return results


def _sources(job: Job, binary: Binary) -> list[tuple[str, Language]]:
    """Returns each file to compile with its language. Headers are skipped."""
    found = []
    for path in job.inputs.names(binary.sources):
        language = language_of(path)
        if language is None and os.path.splitext(path)[1] not in HEADER_SUFFIXES:
            raise UsageError(
                f"{job.plan.recipe.file}: {path} is not a C, C++, assembly, NASM, CUDA or"
                " resource file",
                hint='narrow the sources, as in "src/*.c". Archives and objects go in ldflags, and'
                " Cython's files in an [[extension]].",
            )
        # Resource files are skipped except on Windows, so one list can serve every platform.
        if language and (language is not RESOURCES or job.plan.platform.system == "win"):
            found.append((path, language))
    return found
