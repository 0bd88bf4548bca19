"""Finds which libraries this process has loaded, and where the system looks for more."""

from __future__ import annotations

import ctypes
import os
import sys

_LD_CACHE = "/etc/ld.so.cache"
_RTLD_DI_LINKMAP = 2

if sys.platform == "win32":
    _system = ctypes.WinDLL("kernel32")
else:
    _system = ctypes.CDLL(None)
    # Before glibc 2.34 these functions are in libdl, which a Python program does not have to link.
    if sys.platform == "linux" and not hasattr(_system, "dlinfo"):
        _system = ctypes.CDLL("libdl.so.2")


def loaded_file(name: str) -> str | None:
    """Returns the loaded file that a dependency called `name` would be bound to, if any.

    On macOS, `name` is the whole name in the load command, such as `@rpath/libz.1.dylib`.
    """
    if sys.platform == "win32":
        _system.GetModuleHandleW.restype = ctypes.c_void_p
        module = ctypes.c_void_p(_system.GetModuleHandleW(name))
        path = ctypes.create_unicode_buffer(1 << 15)
        return (
            path.value if module and _system.GetModuleFileNameW(module, path, len(path)) else None
        )
    if sys.platform == "darwin":
        from . import dyld

        return dyld.bound_image(_system, name, variable_folders("DYLD_LIBRARY_PATH"))
    _system.dlopen.restype = ctypes.c_void_p
    handle = ctypes.c_void_p(_system.dlopen(os.fsencode(name), os.RTLD_NOLOAD | os.RTLD_LAZY))
    if not handle:
        return None
    # A link map starts with the load address and the file name.
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    if _system.dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(link_map)):
        return None
    return os.path.abspath(os.fsdecode(link_map[1]))


def name_in_request(file: str) -> str:
    """Returns the name by which a library that buildtool linked asks for the dependency `file`."""
    return f"@rpath/{file}" if sys.platform == "darwin" else file


def is_same_file(one: str, other: str) -> bool:
    """Returns whether both paths exist and lead to one file."""
    try:
        return os.path.samefile(one, other)
    except OSError:
        return False


def variable_folders(variable: str) -> list[str]:
    """Returns the folders in a variable like PATH, without entries for the working directory."""
    entries = (entry.strip('"') for entry in os.environ.get(variable, "").split(os.pathsep))
    return [os.path.abspath(entry) for entry in entries if entry not in ("", ".")]


def system_folders(*names: str) -> list[str]:
    """Returns the system's library folders, starting with those where ld.so.cache has `names`."""
    if sys.platform == "win32":
        return [os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32")]
    multiarch = getattr(sys.implementation, "_multiarch", None)
    usual = [f"/usr/lib/{multiarch}"] if multiarch else []
    usual += ["/usr/lib64", "/lib64", "/usr/lib", "/lib", "/usr/local/lib"]
    return list(dict.fromkeys([*_cached_folders(names), *usual]))


def _cached_folders(names: tuple[str, ...]) -> list[str]:
    try:
        with open(_LD_CACHE, "rb") as file:
            data = file.read()
    except OSError:
        return []
    # Every version of the format holds whole paths as NUL-terminated strings.
    before = (part for name in names for part in data.split(os.fsencode(f"/{name}\0"))[:-1])
    folders = (part.rpartition(b"\0")[2] for part in before)
    return [os.fsdecode(folder) for folder in folders if folder.startswith(b"/")]
