"""Checks C++ calls into an input, which work only if both sides use the same C++ runtime."""

import re
from collections.abc import Iterable
from pathlib import Path

from buildtool.base import cache
from buildtool.base.errors import UnsupportedError
from buildtool.binary.formats import format_of
from buildtool.binary.read import read_binary
from buildtool.compile.model import Job
from buildtool.inputs.prefix import SYSTEM_CXX, Prefix

_ITANIUM = re.compile(r"_?_Z(?:T[VIS])?N?[KRO]*(\d{1,3})(.*)")
_MICROSOFT = re.compile(r"(?:__imp_)?\?(?:[^@]*@)*?(?:\?\$?\d?)?(\w+)@@")
_DEMANGLED = re.compile(r"(?:__declspec\(dllimport\) |\w+ for )?(\w+)(?:::|\(|<)")
_OF_THE_RUNTIME = ("std", "__cxxabiv1", "__gnu_cxx")


def runtime_of(job: Job) -> str:
    """Returns the name of the C++ runtime that the job's toolchain can share between wheels."""
    toolchain = job.toolchain
    if not toolchain.build_tools().is_self_contained:
        return SYSTEM_CXX
    parts = [(each.name, each.version) for each in toolchain.components(is_cxx=True)]
    return cache.digest(toolchain.description, parts)[:8]


def common_runtime(job: Job) -> str | None:
    """Returns the name of the C++ runtime that this wheel shares with others, or `None`.

    A wheel shares its runtime if it offers a C++ interface, or if an input offers one that was
    built with the same runtime.
    """
    others = {prefix.cxx_runtime for prefix in job.inputs.prefixes} - {None, SYSTEM_CXX}
    if not (others or job.plan.settings.package.cxx_interface):
        return None
    ours = runtime_of(job)
    return ours if job.plan.settings.package.cxx_interface or ours in others else None


def check_binary(job: Job, binary: Path) -> None:
    """Runs `check_symbols` on the symbols that a linked binary imports."""
    if job.inputs.prefixes:
        check_symbols(job, (each.name for each in read_binary(binary).imports))


def check_symbols(job: Job, symbols: Iterable[str]) -> None:
    """Raises if an undefined C++ symbol belongs to an input that has another C++ runtime.

    Two runtimes mangle their own types differently, so only the outermost names are compared.
    """
    wanted = {name: symbol for symbol in symbols if (name := _outermost_name(symbol))}
    for prefix in job.inputs.prefixes if wanted else ():
        if prefix.cxx_runtime != runtime_of(job):
            for name in sorted(wanted.keys() & set(map(_outermost_name, _exports(prefix)))):
                raise _refusal(job, prefix, str(name))


def _outermost_name(symbol: str) -> str | None:
    """Returns `geo` for `geo::area(int)`, mangled or not, and `None` for a C or runtime name."""
    if found := _ITANIUM.fullmatch(symbol):
        name = found[2][: int(found[1])]
    else:
        found = _MICROSOFT.match(symbol) or _DEMANGLED.match(symbol)
        name = found[1] if found else None
    return None if name in _OF_THE_RUNTIME else name


def _exports(prefix: Prefix) -> Iterable[str]:
    for path in prefix.dependency.libraries:
        if format_of(path):
            yield from (each.name for each in read_binary(path).exports)
        else:
            # An import library lists its names as plain text.
            names = re.findall(rb"[?_][!-~]{3,}", path.read_bytes())
            yield from (name.decode() for name in names)


def _refusal(job: Job, prefix: Prefix, name: str) -> UnsupportedError:
    platform = job.plan.platform
    calls = f"the build calls {name} in the C++ interface of {prefix.title}"
    if prefix.cxx_runtime == SYSTEM_CXX:
        theirs = {"win": "MSVC's C++", "linux": "libstdc++", "macos": "a shared libc++"}
        return UnsupportedError(
            f"{calls}, which was built for {theirs[platform.system]}."
            f" {job.toolchain.description} has another C++ library for {platform.name}",
            hint='build that package from a recipe, with recipe = "FOLDER" in its input. Or use'
            " only its C interface, or build on that platform with --toolchain system.",
        )
    if prefix.cxx_runtime is None:
        return UnsupportedError(
            f"{calls}, whose C++ runtime is private, so exceptions could not cross between them",
            hint=f"add cxx-interface = true under [package] in the recipe of {prefix.title}, and"
            " build it again.",
        )
    return UnsupportedError(
        f"{calls}, which was built with another C++ runtime",
        hint="build both with the same version of buildtool, and with the same toolchain. Kernels"
        ' that nvcc compiles bring libstdc++; cuda-compiler = "clang" avoids that.',
    )
