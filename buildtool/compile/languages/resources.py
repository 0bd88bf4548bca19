"""Compiles Windows resource scripts with zig's resource compiler, whatever the toolchain."""

from buildtool.base import cache, platforms
from buildtool.compile.languages import c_family
from buildtool.compile.languages.model import Translator
from buildtool.compile.model import Job
from buildtool.compile.systems import tools
from buildtool.recipe.model import Binary
from buildtool.toolchain import choice
from buildtool.toolchain.compiler import Compiler
from buildtool.toolchain.languages import Language


def translator(job: Job, binary: Binary, language: Language) -> Translator:
    """Returns the translator for a binary's `.rc` files, which runs the `windres` shim."""
    toolchain = choice.embedded(job.plan.platform)
    entry = cache.entry(
        "windres",
        cache.digest(toolchain.identity, tools.identity()),
        lambda folder: tools.write_windres(folder / "windres", toolchain),
    )
    return Translator(
        Compiler((str(entry / platforms.host().executable_name("windres")),)),
        tuple(c_family.preprocessor_flags(job, binary, language)),
        is_cxx=False,
        environment={},
        compiles_once=False,
        takes_plain_files=True,
    )
