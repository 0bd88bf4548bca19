"""The `cc` and `c++` shims."""

import os
import sys

from buildtool.compile.systems.shims import system
from buildtool.compile.systems.shims.config import COMPILE_LOG, OBJECTS, Config
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Compiler
from buildtool.toolchain.flags import Argument

_WITHOUT_LINK = frozenset(("-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-###"))
_FOLDER_OPTIONS = (*flags.HEADER_DIR_OPTIONS, "-L", "-isysroot")
_HOST_DIRS = ("/usr/", "/lib/", "/lib64/", "/opt/homebrew/", "/opt/local/", "/Library/")


def main(config: Config, is_cxx: bool, linker: str) -> int:
    """Runs one compiler command, or hands it to the shim `linker` if the command links."""
    system.enter(config.environment)
    arguments = own_arguments(config, sys.argv[1:])
    options = {argument.option for argument in arguments}
    if config.triple and (answer := _answer(config, arguments)) is not None:
        sys.stdout.write(answer)
        return 0
    links = any(not each.option or each.is_for_linker or each.option == "-l" for each in arguments)
    if links and options.isdisjoint(_WITHOUT_LINK):
        return system.become([linker, "c++" if is_cxx else "c"], flags.words_of(arguments))
    return run(config, is_cxx, arguments, is_last=True)


def alone(compiler: Compiler) -> int:
    """Runs the compiler as a single program, without adding the recipe's flags or recording."""
    return system.become(*compiler.command(flags.parse(sys.argv[1:])))


def own_arguments(config: Config, words: list[str]) -> list[Argument]:
    """Parses a command's words, and drops the search folders that belong to this machine."""
    return [
        each
        for each in flags.parse(words)
        if not (each.option in _FOLDER_OPTIONS and is_host_path(config, each.value))
    ]


def is_host_path(config: Config, path: str) -> bool:
    """Returns whether a path is in one of this machine's system folders, and is off limits."""
    if config.own_dirs is None:
        return False
    path = os.path.abspath(path) + "/"
    return path.startswith(_HOST_DIRS) and not path.startswith(config.own_dirs)


def run(config: Config, is_cxx: bool, arguments: list[Argument], *, is_last: bool) -> int:
    """Runs the compiler with the recipe's flags added, and returns its exit status.

    With `is_last`, the compiler may replace this process, so that the call does not return.
    """
    is_cxx = flags.is_cxx(arguments, by_default=is_cxx)
    every = [*arguments, *flags.parse(config.cxxflags if is_cxx else config.cflags)]
    program, words = (config.cxx if is_cxx else config.c).command(every)
    sources = [each.value for each in arguments if not each.option]
    if config.folder and len(sources) == 1 and flags.value_of(arguments, "-c") is not None:
        stem = os.path.splitext(os.path.basename(sources[0]))[0]
        output = flags.value_of(arguments, "-o") or f"{stem}.o"
        log(config, output, every)
        if config.starts_afresh:
            from buildtool.compile.systems.shims import kept_objects

            if kept_objects.is_worth_keeping(sources[0], output, every):
                store = os.path.join(config.folder, OBJECTS)
                return kept_objects.compile_once(program, words, output, store)
    return (system.become if is_last else system.call)(program, words)


def log(config: Config, output: str, arguments: list[Argument]) -> None:
    """Appends an object's path and CPU flags to the log that `compile_log` reads."""
    native = flags.words_of(filter(flags.is_native, arguments))
    fields = (os.path.abspath(output), *native, *flags.machine_flags(arguments))
    with open(os.path.join(config.folder, COMPILE_LOG), "ab", buffering=0) as file:
        file.write(os.fsencode("\0".join(fields) + "\n"))


def _answer(config: Config, arguments: list[Argument]) -> str | None:
    """Returns the answer to a query such as `-dumpmachine`, or `None` for any other command.

    clang itself would answer with the files of this machine's GCC.
    """
    for argument in arguments:
        question = argument.option.strip("-=")
        if question == "dumpmachine":
            return f"{config.triple}\n"
        if question == "print-search-dirs":
            folders = (*config.library_dirs, *config.dependency_dirs)
            return f"programs: =\nlibraries: ={os.pathsep.join(folders)}\n"
        if question in ("print-prog-name", "print-file-name"):
            return f"{argument.value}\n"
    return None
