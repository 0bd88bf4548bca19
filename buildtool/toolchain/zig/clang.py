"""Sets up the clang inside zig, so that it can be called directly.

`zig cc` is not the compiler that projects expect: it turns -O3 into -O2, lets -mtune raise the
instruction set, and refuses many CPU names. `zig clang` is plain clang, once it has been given the
target and the header folders that `zig cc` would pass to it.
"""

import json
import shlex
import sys
from pathlib import Path

from buildtool.base import cache, files, process
from buildtool.base.errors import CompileError
from buildtool.base.platforms import Platform
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Compiler, Words
from buildtool.toolchain.zig import cpu_names, install

_CHOICES_OF_ZIG = (
    *("-O", "-g", "-M", "-Xclang", "-Werror=", "-mred-zone", "-fbuiltin", "-fhosted", "-fno-lto"),
    *("-fno-omit-frame-pointer", "-fno-stack-protector", "-fno-function-sections", "-fno-PI"),
    *("-fno-data-sections", "-fno-spell-checking", "-DNDEBUG"),
)
# A flag that is right for gcc must not stop a project that builds with -Werror.
_QUIET = (
    "-Wno-unknown-warning-option",
    "-Wno-ignored-optimization-argument",
    "-Wno-unused-command-line-argument",
)
# Windows headers that have a capital after their first letter too.
_CAPITALISED = """
    AclAPI BaseTsd DbgHelp IPHlpApi KnownFolders MSWSock NTSecAPI PathCch PowrProf SDKDDKVer
    SetupAPI ShlObj TlHelp32 UserEnv VersionHelpers WS2tcpip WinBase WinCrypt WinDef WinError WinNT
    WinSock2 WinUser
"""


def compiler(platform: Platform, *, is_cxx: bool, cxx_flags: Words | None = None) -> Compiler:
    """Returns zig's clang, set up with a platform's target, default flags and headers.

    `cxx_flags` name the headers of a C++ library to use in place of zig's libc++.
    """
    with_libcxx = is_cxx and cxx_flags is None
    asked = _flags_of_zig(platform.toolchain.zig_target, with_libcxx)
    facts = platform.toolchain
    own = cpu_names.translated(flags.parse((*facts.cflags, *facts.runtime_cflags)), platform.arch)
    defaults = [
        *flags.words_of(each for each in asked if each.option != "-isystem"),
        *_QUIET,
        # Each library of a wheel may have its own copy of a class's table of virtual functions.
        *["-fno-assume-unique-vtables"] * is_cxx,
        *flags.words_of(own),
    ]
    final = [
        *((cxx_flags or ()) if is_cxx else ()),
        *(("-isystem", str(_libcxx_overlay())) if with_libcxx else ()),
        *flags.words_of(each for each in asked if each.option == "-isystem"),
    ]
    if platform.binary_format != "pe":
        # libc++ has to mark what it exports, so that it can be linked as a shared library.
        defaults = [word for word in defaults if "DISABLE_VISIBILITY_ANNOTATIONS" not in word]
    if platform.system == "linux":
        # clang would otherwise search this machine for an installation of gcc, on every run.
        defaults.append("--gcc-toolchain=/nonexistent")
    if (platform.system, platform.arch) == ("win", "x86_64"):
        # Microsoft's printf and scanf misread the 80 bits of `long double`, and MinGW's do not.
        defaults.append("-D__USE_MINGW_ANSI_STDIO=1")
    if platform.system == "win":
        final += ("-isystem", str(_capitalised_headers()))
    if platform.system == "macos":
        # The headers declare what the newest macOS has, so using a newer function than the
        # platform's minimum must be an error.
        final += ("-Wunguarded-availability", "-Werror=unguarded-availability")
    mode = ("--driver-mode=g++",) if is_cxx else ()
    program = (install.executable(), "clang", *mode)
    return Compiler(program, tuple(defaults), tuple(final))


def as_one_program(program: Words, name: str) -> str:
    """Returns the path of a script called `name` that runs `program`.

    ccache and sccache need this, because they take their first argument for the whole compiler, and
    recognise the compiler by that name.
    """
    if sys.platform == "win32":
        name, script = f"{name}.cmd", f'@"{program[0]}" {" ".join(program[1:])} %*\r\n'
    else:
        script = f'#!/bin/sh\nexec {shlex.join(program)} "$@"\n'

    def write(folder: Path) -> None:
        files.write_file(folder / name, script)
        (folder / name).chmod(0o755)

    return str(cache.entry("clang", cache.digest(name, script), write) / name)


def _flags_of_zig(target: str, is_cxx: bool) -> list[flags.Argument]:
    """Returns the flags that `zig cc` passes to clang, without its own choices, such as `-O`."""

    def ask(folder: Path) -> None:
        files.write_file(folder / "words.json", json.dumps(_ask(target, is_cxx)))

    entry = cache.entry("clang", cache.digest(target, is_cxx, install.folder()), ask)
    return [
        each
        for each in flags.parse(json.loads((entry / "words.json").read_bytes()))
        if each.option not in ("", "-c", "-o") and not each.words[0].startswith(_CHOICES_OF_ZIG)
    ]


def _ask(target: str, is_cxx: bool) -> list[str]:
    """Has `zig cc` compile an empty file, and returns the words of the clang command it shows."""
    tool, source = ("c++", "a.cc") if is_cxx else ("cc", "a.c")
    with cache.scratch() as work:
        (work / source).touch()
        # With -MD zig bypasses its cache, and so always has a command to show.
        arguments = ("-target", target, "-O2", "-c", source, "-MD", "-MF", "a.d", "-o", "a.o")
        shown = process.run(
            [install.executable(), tool, *arguments],
            what="asking zig for its clang command",
            cwd=work,
            env={**install.with_cache(work), "ZIG_VERBOSE_CC": "1"},
            check=False,  # Under Wine, zig shows the command and then fails to lock its cache.
        ).output
    # The words are not quoted, and only the path of zig's folder can have spaces in it.
    home = str(install.folder())
    for line in shown.replace(home, home.replace(" ", "\0")).splitlines():
        words = [word.replace("\0", " ") for word in line.split(" ") if word]
        if words[1:2] == ["clang"]:
            return words[2:]
    raise CompileError(
        f"zig did not show its clang command:\n{process.tail(shown)}",
        hint="check zig-target in the platform's file.",
    )


def _capitalised_headers() -> Path:
    """Returns a folder of headers such as `Windows.h`, each including its lower-case namesake.

    Code from Windows spells the names as Microsoft's SDK does, and MinGW's files are lower case.
    """

    def write(folder: Path) -> None:
        own = (install.library_dir() / "libc/include/any-windows-any").glob("[a-z]*.h")
        for name in (
            *(each.stem.capitalize() for each in own if each.stem.islower()),
            *_CAPITALISED.split(),
        ):
            files.write_file(folder / f"{name}.h", f"#include <{name.lower()}.h>\n")

    return cache.entry("clang", cache.digest("capitalised", install.VERSION), write)


def _libcxx_overlay() -> Path:
    """Returns a folder with a <typeinfo> that compares types by name, and not by address.

    libstdc++ does the same. It is needed because two libraries have two copies of a type's
    information whenever one of them hides its own.
    """

    def write(folder: Path) -> None:
        header = (install.library_dir() / "libcxx/include/typeinfo").read_text("utf-8")
        header = header.replace("__builtin_strcmp", "__buildtool_compare_type_names")
        # On Apple's processors, a bit of the name's address says to compare the address alone.
        header = header.replace("!(__lhs & __non_unique_rtti_bit::value)", "(void)__lhs, false")
        own = (Path(__file__).parent / "runtime/sources/type_names.h").read_text("utf-8")
        files.write_file(folder / "typeinfo", own + header)

    return cache.entry("clang", cache.digest("typeinfo", install.VERSION), write)
