"""Reads auditwheel's record of what each manylinux and musllinux version guarantees."""

import functools
import importlib.util
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from buildtool.audit import tags
from buildtool.audit.system.model import ANY_NAME, CXX_RUNTIME_NAMES, SystemLibrary
from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform

# Nothing lists these libraries' symbols, but their names keep to a pattern.
_NAME_PATTERNS = {
    "libstdc++.so.6": CXX_RUNTIME_NAMES.pattern,
    "libgcc_s.so.1": r"_Unwind_|__(de)?register_frame|__emutls|__gcc_|__\w+[dtsx][ifc]\d?$",
    "libatomic.so.1": r"(__)?atomic_",
    "libz.so.1": r"(de|in)flate|gz|crc32|adler32|(un)?compress|zlib|zError|get_crc_table",
    "libexpat.so.1": r"XML_",
    "libmvec.so.1": r"_ZGV",
    "libanl.so.1": r"getaddrinfo_a|gai_",
    "libGL.so.1": r"gl",
}


@dataclass(frozen=True)
class Policy:
    """Holds the libraries and symbol versions that a manylinux or musllinux version guarantees."""

    version: tags.Version
    libraries: frozenset[str]
    symbol_versions: frozenset[str]
    forbidden: Mapping[str, list[str]]
    """For each library, the symbols that only some distributions export."""


def manylinux(arch: str) -> list[Policy]:
    """Returns the manylinux policies for an architecture, oldest first."""
    return _read("manylinux", arch)


def policy_for(platform: Platform) -> Policy:
    """Returns the newest policy that the platform's minimum meets, or else the oldest one."""
    known = _read("musllinux" if platform.libc == "musl" else "manylinux", platform.arch)
    minimum = tags.version(platform.minimum)
    return next((policy for policy in reversed(known) if policy.version <= minimum), known[0])


def unlisted_library(platform: Platform, name: str) -> SystemLibrary | None:
    """Returns a library that the platform's policy guarantees, or `None` if it does not.

    There is no list of its symbols, so the result has only a pattern for their names.
    """
    if name not in policy_for(platform).libraries:
        return None
    pattern = _NAME_PATTERNS.get(name)
    return SystemLibrary(unlisted=re.compile(pattern) if pattern else ANY_NAME)


@functools.cache
def _read(family: str, arch: str) -> list[Policy]:
    package = importlib.util.find_spec("auditwheel")
    if package is None or package.origin is None:
        raise UnsupportedError("auditwheel is not installed", hint="run `pip install auditwheel`.")
    file = Path(package.origin).parent / "policy" / f"{family}-policy.json"
    found = [
        Policy(
            tuple(int(part) for part in entry["name"].split("_")[1:]),
            frozenset(entry["lib_whitelist"]),
            frozenset(
                f"{prefix}_{number}"
                for prefix, numbers in entry["symbol_versions"][arch].items()
                for number in numbers
            ),
            entry["blacklist"],
        )
        for entry in json.loads(file.read_bytes())
        if arch in entry["symbol_versions"]
    ]
    if not found:
        raise UnsupportedError(
            f"there is no {family} policy for {arch}",
            hint="check `arch` in the platform file, or upgrade auditwheel.",
        )
    return sorted(found, key=lambda policy: policy.version)
