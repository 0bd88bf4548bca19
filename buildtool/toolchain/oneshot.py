"""Handles commands that compile and link in one go, as in `cc main.c -o main`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from buildtool.base import cache, process
from buildtool.base.errors import CompileError
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.languages import language_of
from buildtool.toolchain.model import Link, Toolchain
from buildtool.toolchain.running import run_compiler


def replace_sources(
    arguments: Sequence[Argument], compile_one: Callable[[list[Argument], int], str]
) -> list[Argument]:
    """Returns a link's arguments with each source file replaced by its object.

    `compile_one` is given the compile flags followed by one source, and a number that is unique to
    that source. It returns the path of the object.
    """
    common = [
        a for a in arguments if a.option not in ("", "-o", "-x") and not a.is_only_for_linking
    ]
    result, stated = list[Argument](), list[Argument]()
    for index, argument in enumerate(arguments):
        if argument.option == "-x":
            stated = [] if argument.value == "none" else [argument]
        elif not argument.option and (stated or _is_source(argument.value)):
            result.append(flags.input_file(compile_one([*common, *stated, argument], index)))
        else:
            result.append(argument)
    return result


def _is_source(path: str) -> bool:
    language = language_of(path)
    return language is not None and not language.has_own_compiler


def with_sources_compiled(
    toolchain: Toolchain,
    arguments: Sequence[Argument],
    defaults: Sequence[str],
    work: Path,
    cwd: Path | None = None,
) -> list[Argument]:
    """Compiles a link's source files into `work`, and returns its arguments with the objects.

    `defaults` go before each compile's own flags. The compiler runs in `cwd`, or else in `work`.
    """

    def compile_one(given: list[Argument], number: int) -> str:
        *options, source = given
        is_cxx, output = flags.is_cxx(given, by_default=False), work / f"source-{number}.o"
        last = toolchain.file_flags(Path(source.value), output, is_cxx=is_cxx)
        every, what = [*flags.parse(defaults), *options, *last], f"compiling {source.value}"
        run_compiler(toolchain, every, is_cxx=is_cxx, what=what, cwd=cwd or work)
        return str(output)

    return replace_sources(arguments, compile_one)


def build(
    toolchain: Toolchain, words: Sequence[str], output: Path, *, is_cxx: bool = False
) -> None:
    """Compiles and links in the output's folder, as gcc would with these words."""
    cwd = output.parent
    with cache.scratch() as work:
        arguments = with_sources_compiled(toolchain, flags.parse(words, str(cwd)), (), work, cwd)
        finished = toolchain.link(Link(arguments, output, cwd, is_cxx))
    if finished.returncode:
        raise CompileError(f"linking {output.name} failed\n{process.tail(finished.output)}")
