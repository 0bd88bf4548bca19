"""Assembles x86-64 sources that are in NASM's syntax."""

import os
from pathlib import Path

from buildtool.base import platforms, reads
from buildtool.base.errors import UnsupportedError
from buildtool.compile.languages import c_family
from buildtool.compile.languages.model import Translator
from buildtool.compile.model import Job
from buildtool.inputs import conda, pins
from buildtool.recipe.model import Binary
from buildtool.toolchain.compiler import Compiler
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.languages import Language, language_of

_SPECS = ("nasm",)
_FORMATS = {"elf": "elf64", "pe": "win64", "macho": "macho64"}


def translator(job: Job, binary: Binary, language: Language) -> Translator:
    """Returns the translator for a binary's NASM files. Raises unless the target is x86-64."""
    platform = job.plan.platform
    if platform.arch != "x86_64":
        raise UnsupportedError(
            f"'{binary.name}' has NASM sources, which are for x86, and {platform.name} is not",
            hint=f'list other sources under [[platform."{platform.name}".library]], or set'
            ' build.platforms = ["*-x64"].',
        )
    sources = (path for path in job.inputs.names(binary.sources) if language_of(path) is language)
    # Unlike a C compiler, NASM does not look for included files in the source's own folder.
    beside = dict.fromkeys(f"-I{os.path.dirname(path)}" for path in sources)
    own = (*beside, *map(job.inputs.expand, binary.nasmflags))
    return Translator(
        Compiler((_program(job),), ("-f", _FORMATS[platform.binary_format], "--reproducible")),
        (
            *c_family.preprocessor_flags(job, binary, language),
            *(Argument("nasmflags", "", (word,)) for word in own),
        ),
        is_cxx=False,
        environment={"NASMENV": None},
        compiles_once=False,
        takes_plain_files=True,
    )


def _program(job: Job) -> str:
    """Returns the path of `nasm`, from the recipe's tools or else from the pinned package.

    The machine's own `nasm` is used only on a host for which no package is pinned.
    """
    host = platforms.host()
    name = host.executable_name("nasm")

    def inside(prefix: Path) -> str | None:
        paths = (prefix / folder / name for folder in conda.PROGRAM_FOLDERS)
        return next((str(path) for path in paths if path.is_file()), None)

    found = job.inputs.tools and inside(job.inputs.tools)
    if not found and not pins.conda_packages(_SPECS, host.conda_subdir):
        found = reads.which(name)
    return found or str(inside(conda.environment(_SPECS)))
