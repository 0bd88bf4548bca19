"""Works out from C headers what ctypes must know in order to call a library.

The target's own compiler is the only parser. It first lists what the headers declare. Then it
compiles a variable for each name, whose debug information and value say the rest.
"""

import fnmatch
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from buildtool.base import platforms, progress
from buildtool.base.errors import CompileError, UsageError
from buildtool.binary.read import read_binary
from buildtool.compile.bindings import declarations, probing
from buildtool.compile.bindings.clang import HeaderCompiler
from buildtool.compile.bindings.model import Bindings
from buildtool.compile.languages import c_family
from buildtool.compile.model import Compiled, Job
from buildtool.inputs.model import Inputs
from buildtool.recipe.model import INPUT_REFERENCE, Recipe
from buildtool.toolchain import flags
from buildtool.toolchain.languages import C

_SAMPLES = ("linux-x64", "win-x64", "macos-arm64")


def for_build(job: Job, compiled: Compiled) -> Bindings:
    """Returns the bindings for one build, and warns about the names that they leave out.

    The headers are read with the flags that the recipe gives its libraries.
    """
    given = [f for each in job.plan.settings.library for f in c_family.flags_of(job, each, C)]
    given += (f for each in job.inputs.prefixes for f in _including(each.dependency.include_dirs))
    libraries = (
        each.path for each in compiled.artifacts if each.kind.is_library and each.is_listed
    )
    exported = {each.name for path in libraries for each in read_binary(path).exports}
    headers = list(dict.fromkeys(_headers(job, compiled.headers)))
    installed = {path.parents[name.count("/")] for name, path in compiled.headers.items()}
    compiler = HeaderCompiler(job.plan.platform, headers, [*_including(installed), *given])
    bindings = read(compiler, exported)
    if bindings.unbound:
        progress.warn(
            f"the bindings leave out {progress.listed(bindings.unbound)}. The log, and the end of"
            " api.pyi, have each name with its reason."
        )
        progress.log("\n".join(f"{name} {why}" for name, why in bindings.unbound.items()))
    return bindings


def read(compiler: HeaderCompiler, exported: set[str] | None) -> Bindings:
    """Returns the bindings for the compiler's headers, limited to any `exported` symbols."""
    with progress.task("reading the headers for the bindings"):
        return probing.bind(compiler, declarations.declared_in(compiler), exported)


def portable(recipe: Recipe) -> Bindings | None:
    """Returns the bindings for the fallback wheel, whose users may load a build of their own.

    The result is `None` unless the headers are the recipe's own, and give the same tables for
    Linux, Windows and macOS.
    """
    settings, inputs = recipe.common, Inputs(recipe.file, {})
    patterns = settings.package.bindings
    if not patterns or not all(_is_own(text) and inputs.matches(text) for text in patterns):
        return None
    folders = (text for each in settings.library for text in each.include_dirs if _is_own(text))
    given = _including(path for text in folders for path in inputs.matches(text))
    given += flags.parse(w for each in settings.library for w in each.cflags if _is_own(w))
    compilers = (HeaderCompiler(platforms.get(n), inputs.paths(patterns), given) for n in _SAMPLES)
    try:
        first, *others = (read(compiler, None) for compiler in compilers)
    except CompileError:
        return None
    return first if all(each.tables == first.tables for each in others) else None


def _is_own(text: str) -> bool:
    return not INPUT_REFERENCE.search(text)


def _including(folders: Iterable[Path]) -> list[flags.Argument]:
    return flags.parse(f"-I{folder}" for folder in folders)


def _headers(job: Job, installed: Mapping[str, Path]) -> Iterator[Path]:
    """Yields the headers that `package.bindings` names.

    An installed header is preferred, since the project may have generated or patched it.
    """
    for pattern in job.plan.settings.package.bindings:
        wanted = pattern.removeprefix("include/")
        found = [path for name, path in installed.items() if fnmatch.fnmatchcase(name, wanted)]
        for path in found or job.inputs.paths([pattern]):
            if not path.is_file():
                raise UsageError(
                    f"{job.plan.recipe.file}: package.bindings names the folder {path}",
                    hint='name its headers, as in "include/*.h".',
                )
            yield path
