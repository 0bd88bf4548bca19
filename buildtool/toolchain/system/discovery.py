"""Finds the user's own compiler, and checks that it builds for the right platform."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache, platforms, process, progress, reads
from buildtool.base.environment import environment_digest
from buildtool.base.errors import UnsupportedError, UsageError
from buildtool.base.platforms import Platform
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Words
from buildtool.toolchain.model import Toolchain
from buildtool.toolchain.system import visual_studio
from buildtool.toolchain.system.gnu import GnuToolchain
from buildtool.toolchain.system.msvc import MsvcToolchain

_PROBE = Path(__file__).with_name("probe.c")
_TIMEOUT_SECONDS = 120
_CXX_NAMES = {"gcc": "g++", "clang": "clang++", "cc": "c++"}
_C_NAME = re.compile(r"(?<![^-/\\])(gcc|clang|cc)(?=(-[\d.]+|-posix|-win32)?(\.exe)?$)", re.I)


@dataclass(frozen=True)
class _Target:
    """A compiler's target, as its preprocessor reports it.

    Unlike the answer to `-dumpmachine`, this follows flags such as `-m32`.
    """

    system: str
    arch: str
    libc: str
    abi: str
    version: str


def find_toolchain(platform: Platform, launcher: str | None = None) -> Toolchain:
    """Returns the installed toolchain for a platform, after checking that it targets it.

    It honours the variables CC, CXX, AR, RANLIB, CFLAGS, CXXFLAGS and LDFLAGS.
    """
    environment: Mapping[str, str] = {}
    if sys.platform == "win32" and platform.system == "win" and not reads.which("cl"):
        environment = visual_studio.environment(platform)
    path = environment.get("PATH")
    compiler = _words("CC") or _default_compiler(platform, path)
    cc = (*_located(compiler, "CC", path), *_words("CFLAGS"))
    target = _check(cc, "c", platform, environment)
    is_msvc = _has_msvc_syntax(cc)
    if target.abi == "msvc" and not is_msvc:
        raise UsageError(
            f"{shlex.join(cc)} targets the MSVC ABI, but takes gcc's options",
            hint="set CC=clang-cl, which comes with it.",
        )

    if chosen := _words("CXX"):
        cxx = (*_located(chosen, "CXX", path), *_words("CXXFLAGS"))
        _check(cxx, "c++", platform, environment)
    else:
        cxx = (*_matching_cxx(_located(compiler, "CC", path)), *_words("CXXFLAGS"))

    reads.note("environment", "", variables := environment_digest())
    settings = cache.digest(variables, sorted(environment.items()))
    ar = _words("AR") or (_librarian(cc, path) if is_msvc else _companion(cc, "ar"))
    before = (launcher,) if launcher else ()
    common = (platform, target.version, cc, cxx, ar, _words("LDFLAGS"), environment, before)
    if is_msvc:
        return MsvcToolchain(*common, settings)
    return GnuToolchain(*common, settings, _words("RANLIB") or _companion(cc, "ranlib"))


def _words(variable: str) -> Words:
    """Splits an environment variable into words, and drops any `-march=native` with a warning."""
    text = os.environ.get(variable, "").strip()
    if os.path.isfile(text):
        return (text,)  # An unquoted path with spaces, as Windows users write it.
    try:
        words = shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)
    except ValueError as error:
        raise UsageError(f"cannot read {variable}: {error}", hint="correct its quotes.") from None
    native = flags.words_of(filter(flags.is_native, flags.parse(words)))
    for word in native:
        progress.warn(flags.native_warning(word, variable))
    return tuple(word for word in words if word not in native)


def _default_compiler(platform: Platform, path: str | None) -> Words:
    host, triple = platforms.host(), platform.names.gnu_triple
    candidates: list[Words] = [(f"{triple}-gcc",), (f"{triple}-clang",)]
    if host.system == platform.system == "win":
        candidates = [("cl",), ("clang-cl",), *candidates, ("gcc",), ("clang",)]
    elif host.system == platform.system == "macos":
        candidates = [("cc", "-target", platform.toolchain.llvm_triple)]
    elif host == platform:
        candidates = [("cc",), ("gcc",), ("clang",)]
    for candidate in candidates:
        if reads.which(candidate[0], path=path):
            return candidate
    raise UnsupportedError(
        f"found no C compiler for {platform.name}; "
        f"looked for {', '.join(candidate[0] for candidate in candidates)}",
        hint="install one, set CC, or leave out --toolchain system to use the embedded compiler.",
    )


def _located(command: Words, variable: str, path: str | None) -> Words:
    found = reads.which(command[0], path=path)
    if found is None:
        raise UsageError(
            f"{variable} names {command[0]}, which is not a program on this machine",
            hint=f"correct or unset {variable}.",
        )
    return (os.path.abspath(found), *command[1:])


def _has_msvc_syntax(command: Words) -> bool:
    return "--driver-mode=cl" in command or any(
        re.fullmatch(r"(clang-)?cl(-[\d.]+)?(\.exe)?", Path(word).name, re.I) for word in command
    )


def _matching_cxx(cc: Words) -> Words:
    if _has_msvc_syntax(cc):
        return cc
    return tuple(
        word if word.startswith("-") else _C_NAME.sub(lambda m: _CXX_NAMES[m[1].lower()], word)
        for word in cc
    )


def _check(
    compiler: Words, language: str, platform: Platform, environment: Mapping[str, str]
) -> _Target:
    """Returns a compiler's target. Raises if the compiler fails, or targets another platform."""
    options = ("-E",) if _has_msvc_syntax(compiler) else ("-E", "-x", language)
    finished = process.run(
        # The probe goes by its bare name, because clang-cl takes /Users/... for its /U option.
        [*compiler, *options, _PROBE.name],
        what=f"asking {compiler[0]} for its target",
        cwd=_PROBE.parent,
        env=environment,
        error=UsageError,
        timeout=_TIMEOUT_SECONDS,
        check=False,
    )
    # gcc puts line markers around the macros of system headers.
    text = re.sub(r"(?m)^\s*#.*$", "", finished.stdout).replace('"', "")
    facts = dict(re.findall(r"buildtool_(\w+)\s*=\s*([^;]*?)\s*;", text))
    target = _Target(**{name: facts.get(name, "unknown") for name in _Target.__annotations__})
    if finished.returncode and target.arch in ("unknown", platform.arch):
        raise UsageError(
            f"{shlex.join(compiler)} does not work:\n{process.tail(finished.stderr)}",
            hint="correct CC, CXX and their flags, or install the C library's headers.",
        )
    actual = (target.arch, target.system, target.libc)
    if actual != (platform.arch, platform.system, platform.libc):
        raise UnsupportedError(
            f"{shlex.join(compiler)} builds for {' '.join(actual)}, not for {platform.name}",
            hint=f"set CC and CXX to compilers for {platform.names.gnu_triple}, "
            "or leave out --toolchain system to use the embedded cross compiler.",
        )
    return target


def _companion(cc: Words, tool: str) -> Words:
    """Finds the binutils program that belongs to the compiler, as a cross compiler has its own."""
    asking = [*cc, f"-print-prog-name={tool}"]
    answer = process.run(asking, what=f"looking for {tool}", check=False, timeout=_TIMEOUT_SECONDS)
    return (reads.which(answer.stdout.strip() or tool) or reads.which(f"llvm-{tool}") or tool,)


def _librarian(cc: Words, path: str | None) -> Words:
    beside = os.pathsep.join((os.path.dirname(cc[0]), path or os.environ.get("PATH", "")))
    return (reads.which("lib", path=beside) or reads.which("llvm-lib", path=beside) or "lib",)
