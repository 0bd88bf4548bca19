"""Checks that every undefined symbol resolves."""

import re
from collections.abc import Iterator

from buildtool.audit import symbols, tags
from buildtool.audit.python_api import stable_since
from buildtool.audit.report import Finding
from buildtool.audit.subject import Subject
from buildtool.audit.system import glibc
from buildtool.base.progress import listed
from buildtool.binary.model import Import
from buildtool.inputs.python.headers import PYTHON_API

_STUBS_BY_PREFIX = {
    r"(__)?cuda[A-Z]": "cudart",
    r"cu[A-Z]": "cuda",
    r"cublasLt": "cublaslt",
    r"nvJitLink|__nvJitLink": "nvjitlink",
    **{
        f"{name}[A-Z]": name
        for name in ("cublas", "cufft", "curand", "cusparse", "cusolver", "cudnn", "cupti")
    },
    **{f"{name}[A-Z]": name for name in ("nccl", "nvml", "nvrtc")},
}


def undefined_symbols(subject: Subject) -> Iterator[Finding]:
    """Reports the imports that nothing defines, grouped by binary and by likely cause."""
    for member, missing in symbols.resolution(subject).missing.items():
        groups: dict[tuple[str, str, bool], list[str]] = {}
        for symbol in missing:
            if not _is_a_matter_of_tag(subject, symbol):
                reason = _explain(subject, symbol)
                groups.setdefault(reason, []).append(symbols.label(symbol))
        for (why, fix, is_note), names in groups.items():
            names.sort()
            problem = f"uses {listed(names)}, {why}"
            yield Finding("symbols", member.name, problem, fix, tuple(names), is_note)


def _is_a_matter_of_tag(subject: Subject, symbol: Import) -> bool:
    """Returns whether a missing symbol is left for the checks in `tag.py` to report.

    They report a symbol that another glibc has, together with the tag that would be true.
    """
    platform = subject.platform
    if platform.binary_format != "elf":
        return False
    if symbol.library:
        return glibc.is_part(symbol.library)
    added = glibc.added_in(platform, symbol.name)
    return added is not None and (platform.libc == "musl" or added > tags.version(platform.minimum))


def _about_python(subject: Subject, name: str) -> tuple[str, str]:
    """Returns why a symbol of Python's C API is not available, and the fix."""
    if subject.python is None or name in subject.python.symbols:
        return (
            "from Python's C API, but it is not an extension module",
            "list it as an [[extension]] in the recipe.",
        )
    abi = subject.python.abi
    if not abi.is_stable:
        return (
            f"which Python {abi} does not export",
            f"use it only where PY_VERSION_HEX allows, or leave {abi} out with build.pythons.",
        )
    if (minor := stable_since().get(name, 0)) > abi.minor:
        return f"which is stable only from Python 3.{minor}", f'set limited-api = "3.{minor}".'
    return (
        f"which is not in the stable ABI of Python {abi.version} on {subject.platform.name}",
        "use something that is, or leave limited-api out to get a wheel for each Python.",
    )


def _explain(subject: Subject, symbol: Import) -> tuple[str, str, bool]:
    """Returns why a symbol is missing, the fix, and whether the file may load all the same."""
    nowhere = f"which nothing defines on {subject.platform.name}"
    if PYTHON_API.match(symbol.name):
        return (*_about_python(subject, symbol.name), False)
    if symbol.library:
        return (
            f"which {symbol.library} does not export",
            f"link against the same {symbol.library} that it will run with.",
            False,
        )
    if symbol.name.startswith(("__kmpc_", "omp_", "GOMP_")):
        return nowhere, "add openmp = true under [build] in the recipe.", False
    for prefix, stub in _STUBS_BY_PREFIX.items():
        if re.match(prefix, symbol.name):
            return nowhere, f'add "{stub}" to the library\'s `stubs` in the recipe.', False
    if definer := next((m for m in subject.native if symbol.name in m.export_names), None):
        return (
            f"from {definer.name}, which it is not linked against",
            "link against that library, or load it first with RTLD_GLOBAL.",
            not subject.is_ours,
        )
    return (
        nowhere,
        "compile the file that defines it (check its #if conditions), link the library that does,"
        " stub that library, or declare it weak. If the process provides it, list it in [audit]"
        " external.",
        False,
    )
