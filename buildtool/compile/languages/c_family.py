"""Compiles C, C++ and assembly with the toolchain's own compiler."""

from buildtool.compile import recipe_flags, reproducible
from buildtool.compile.languages.model import Translator
from buildtool.compile.model import Job
from buildtool.recipe.kinds import kind_of
from buildtool.recipe.model import Binary
from buildtool.toolchain import flags
from buildtool.toolchain.languages import Language


def translator(job: Job, binary: Binary, language: Language) -> Translator:
    """Returns the translator for a binary's C, C++ or assembly files."""
    return Translator(
        job.toolchain.compiler(is_cxx=language.is_cxx),
        (*flags.parse(reproducible.path_flags(job)), *flags_of(job, binary, language)),
        language.is_cxx,
        reproducible.environment(job),
    )


def preprocessor_flags(job: Job, binary: Binary, language: Language) -> list[flags.Argument]:
    """Returns only the `-D`, `-U` and `-I` flags, for a language that has its own compiler."""
    return [each for each in flags_of(job, binary, language) if each.option in ("-D", "-U", "-I")]


def flags_of(job: Job, binary: Binary, language: Language) -> list[flags.Argument]:
    """Returns a binary's compile flags: the defaults, its header folders, then the recipe's own."""
    dependencies = job.dependencies(binary)
    folders = [
        *job.inputs.paths(binary.include_dirs),
        *(folder for each in dependencies for folder in each.include_dirs),
    ]
    is_program = kind_of(binary).is_runnable
    first = [
        *job.toolchain.release_flags(is_cxx=language.is_cxx, is_program=is_program),
        *(f"-I{folder}" for folder in dict.fromkeys(folders)),
        *(flag for each in dependencies for flag in each.cflags),
    ]
    own = (*binary.cflags, *(binary.cxxflags if language.is_cxx else ()))
    return [
        *flags.parse(first),
        *recipe_flags.parse(job.toolchain, job.inputs, own),
        *flags.parse(job.debug_flags),
    ]
