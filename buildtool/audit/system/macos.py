"""Recognizes macOS' libraries by folder, and reads libSystem's symbols from zig's libSystem.tbd."""

import functools
import re

from buildtool.audit.system.model import ANY_NAME, CXX_RUNTIME_NAMES, SystemLibrary, zig_libc
from buildtool.base.platforms import Platform

LIBSYSTEM = "/usr/lib/libSystem.B.dylib"

# Both are on the sealed system volume, where nobody can add a file.
_SYSTEM_FOLDERS = ("/usr/lib/", "/System/Library/")
# The file is YAML, but these patterns are enough to read it, because each list of names follows its
# list of targets.
_LIST = re.compile(r"(targets|symbols):\s*\[([^\]]*)\]")
_NAME = re.compile(r"[^\s,']+")
_TARGETS = {"aarch64": "arm64e-macos", "x86_64": "x86_64-macos"}


def find(platform: Platform, name: str) -> SystemLibrary | None:
    """Returns the system library with this install name, or `None` if it is not part of macOS."""
    if name == LIBSYSTEM:
        return SystemLibrary(_symbols(platform.arch))
    if name.startswith("/usr/lib/libc++"):
        return SystemLibrary(unlisted=CXX_RUNTIME_NAMES)
    return SystemLibrary(unlisted=ANY_NAME) if name.startswith(_SYSTEM_FOLDERS) else None


@functools.cache
def _symbols(arch: str) -> frozenset[str]:
    text = (zig_libc() / "darwin" / "libSystem.tbd").read_text("utf-8")
    names: set[str] = set()
    applies = False
    for key, items in _LIST.findall(text):
        if key == "targets":
            applies = _TARGETS.get(arch) in _NAME.findall(items)
        elif applies:
            names.update(name.removeprefix("_") for name in _NAME.findall(items))
    return frozenset(names)
