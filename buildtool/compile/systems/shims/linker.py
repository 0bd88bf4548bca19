"""Links for the project, and records how, so that buildtool can repeat the link for the wheel."""

import json
import os
import pickle
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache_location, files, process
from buildtool.base.digests import digest
from buildtool.base.errors import BuildtoolError, CompileError
from buildtool.binary.archive import is_archive
from buildtool.compile.systems.shims import compiler, system
from buildtool.compile.systems.shims.config import LINKS, Config
from buildtool.toolchain import flags, oneshot
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.libraries import anchored, with_libraries_found
from buildtool.toolchain.model import Link, Toolchain

_OBJECT_SUFFIXES = (".o", ".obj", ".lo", ".res", ".def")


@dataclass(frozen=True)
class LinkerConfig:
    """The settings of a linker shim, which it loads from a pickle file."""

    config: Config
    toolchain: Toolchain
    cache_root: Path
    libraries: tuple[Argument, ...] = ()
    """Added to every link: the stubs, and whatever else the recipe's binaries need to link."""


def load(file: str) -> LinkerConfig:
    """Reads the pickled settings, and sets this process up to use their cache and toolchain."""
    settings: LinkerConfig = pickle.loads(Path(file).read_bytes())
    cache_location.pin(settings.cache_root)
    process.stay_in_group()
    system.enter(settings.config.environment)
    return settings


def main(file: str) -> int:
    """Runs and records one link. The first command-line argument is `c` or `c++`."""
    settings = load(file)
    try:
        return _link(settings, sys.argv[1] == "c++", flags.parse(sys.argv[2:]))
    except BuildtoolError as error:
        sys.stderr.write(f"buildtool: error: {error}\n")
        return 1


def _link(settings: LinkerConfig, is_cxx: bool, given: list[Argument]) -> int:
    config, platform, cwd = settings.config, settings.toolchain.platform, Path.cwd()
    is_pe = platform.binary_format == "pe"
    output = os.path.abspath(flags.value_of(given, "-o") or ("a.exe" if is_pe else "a.out"))
    asked_for = output
    if is_pe and not os.path.splitext(output)[1] and output != os.devnull:
        output += ".exe"  # As MinGW's GCC does, which configure scripts expect.
    for path in (each.value for each in given if not each.option):
        if compiler.is_host_path(config, path):
            raise CompileError(
                f"{path} belongs to this machine, not to the target",
                hint="give the recipe that dependency as an input.",
            )

    def compile_one(arguments: list[Argument], number: int) -> str:
        """Compiles a source of the command, so that the link has only objects to repeat."""
        compiled = os.path.join(config.folder, LINKS, f"{digest(output)}-{number}.o")
        every = [*arguments, *flags.parse(["-c", "-o", compiled])]
        if status := compiler.run(config, is_cxx, every, is_last=False):
            sys.exit(status)
        return compiled

    if config.triple and is_cxx and flags.value_of(given, "-shared") is not None:
        # libtool links C++ with -nostdlib, and adds the files that it has seen `g++ -v` name.
        given = [each for each in given if each.option != "-nostdlib"]
    arguments = [
        *flags.parse(f"-L{folder}" for folder in config.library_dirs),
        *(each for each in oneshot.replace_sources(given, compile_one) if each.option != "-o"),
        *flags.parse(f"-L{folder}" for folder in config.dependency_dirs),
        *filter(flags.concerns_link, flags.parse(config.cxxflags)),
    ]
    is_partial = flags.value_of(arguments, "-r") is not None
    is_final = not is_partial and any(each.option in ("", "-l") for each in arguments)
    every = [*arguments, *(settings.libraries if is_final else ())]
    finished = settings.toolchain.link(Link(every, Path(output), cwd, is_cxx))
    sys.stdout.buffer.write(finished.stdout.encode())
    sys.stderr.buffer.write(finished.stderr.encode())
    if is_final and not finished.returncode and os.path.isfile(output):
        record(settings, is_cxx, arguments, output)
        if asked_for != output and not os.path.basename(output).startswith("conftest"):
            # A Makefile that knows only Linux goes on to run or install the name that it asked for.
            shutil.copy(output, asked_for)
    return finished.returncode


def record(settings: LinkerConfig, is_cxx: bool, given: Sequence[Argument], output: str) -> None:
    """Saves a link as a JSON file for `records` to read, with copies of files that may vanish."""
    config, cwd = settings.config, Path.cwd()
    found = with_libraries_found(given, cwd, settings.toolchain.platform.binary_format)
    arguments = [anchored(each, cwd) for each in found]
    objects = [each.value for each in arguments if not each.option]
    name = os.path.join(config.folder, LINKS, digest(output))
    shutil.rmtree(name, ignore_errors=True)

    def set_aside(path: str, prefix: str) -> str:
        copy = Path(name, prefix, os.path.basename(path))
        files.copy_file(Path(path), copy)
        return str(copy)

    for index, argument in enumerate(arguments):
        if _may_vanish(config, argument):
            arguments[index] = argument.with_value(set_aside(argument.value, str(index)))
    kept = set_aside(output, "") if config.starts_afresh else output
    fields = {"is_cxx": is_cxx, "arguments": arguments, "output": kept, "objects": objects}
    places = {"cwd": str(cwd), "folder": os.path.dirname(output)}
    files.write_file(Path(f"{name}.json"), json.dumps({**fields, **places}))


def _may_vanish(config: Config, argument: Argument) -> bool:
    """Returns whether a link's input may be gone by the time of the final link.

    Scripts, make, libtool and nvcc delete or move what a link has used.
    """
    path = argument.value
    if not (flags.may_name_file(argument) and os.path.isfile(path)):
        return False
    if not config.starts_afresh:
        return os.path.basename(path).startswith("tmpxft_")
    is_static = is_archive(Path(path)) and not path.endswith(".dll.a")
    is_in_tree = path.startswith(config.folder)
    return path.endswith(_OBJECT_SUFFIXES) or (is_in_tree and (is_static or bool(argument.option)))
