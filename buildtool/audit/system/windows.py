"""Finds Windows' DLLs in delvewheel's list, and their symbols in MinGW-w64's .def files."""

import functools
import re

from delvewheel import _dll_list

from buildtool.audit import vendors
from buildtool.audit.system.model import ANY_NAME, SystemLibrary, zig_libc
from buildtool.audit.system.preprocess import active_lines
from buildtool.base.platforms import Platform

# These DLLs are newer than Windows 7, and delvewheel lists only those that Windows 7 has too.
_SINCE_WINDOWS_7 = re.compile(
    r"((api|ext)-ms-[\w-]+|ucrtbase|combase|bcryptprimitives|shcore|d3d12|d3dcompiler_47|dcomp"
    r"|dxcore|icu(in|uc)?|xinput1_4|xaudio2_[89]|coremessaging|windows\.[\w.]+)\.dll"
)
# MinGW-w64 keeps these lists up to date. The others can lag behind Windows.
_COMPLETE = re.compile(r"ucrtbase|kernel32|user32|gdi32|advapi32|ws2_32|ole32|bcrypt")
_FOR_ARCHITECTURE = re.compile(r"(F\w+)\((.*)\)")
_COMMENTED_OUT = re.compile(r";\s*([\w()]+)\s*(;.*)?")
_ALIASES_ONLY = "crt-aliases.def.in"


def find(platform: Platform, name: str) -> SystemLibrary | None:
    """Returns the DLL of this name if Windows or Python supplies it, and otherwise `None`."""
    name = name.lower()
    machine = _dll_list.MachineType.platform_tag_to_type(platform.wheel_tags[0])
    if not (
        name in _dll_list.ignore_names.get(machine, ())
        or _SINCE_WINDOWS_7.fullmatch(name)
        or vendors.comes_with_python(name)
    ):
        return None
    # Each of the C runtime's API sets is another name for the whole of ucrtbase.dll.
    stem = "ucrtbase" if name.startswith("api-ms-win-crt-") else name.rpartition(".")[0]
    return _read(stem, platform.arch)


@functools.cache
def _read(stem: str, arch: str) -> SystemLibrary:
    """Returns a DLL's exports as MinGW-w64 lists them. Only those in `_COMPLETE` count as whole."""
    macros = {f"__{arch}__": ""}
    text = _mingw_file(f"{stem}.def") or _mingw_file(f"{stem}.def.in")
    names = set()
    for line in active_lines(text, macros, _mingw_file):
        # Exports that MinGW would rather not link are commented out, but are there all the same.
        disabled = _COMMENTED_OUT.fullmatch(line)
        entry = disabled[1] if disabled else line.partition(";")[0].strip()
        while found := _FOR_ARCHITECTURE.match(entry):
            entry = found[2] if macros.get(found[1]) else ""
        # In `alias == name` the DLL has only the second; `@8` is 32-bit decoration.
        if words := entry.rpartition("==")[2].split():
            names.add(re.sub(r"@\d+$", "", words[0]))
    return SystemLibrary(names, None if names and _COMPLETE.fullmatch(stem) else ANY_NAME)


def _mingw_file(name: str) -> str:
    for folder in ("lib-common", "lib64", "def-include"):
        file = zig_libc() / "mingw" / folder / name
        if name != _ALIASES_ONLY and file.is_file():
            return file.read_text("latin-1")
    return ""
