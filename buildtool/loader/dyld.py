"""Predicts which loaded image macOS's dyld would bind a dependency to."""

from __future__ import annotations

import ctypes
import os

_HEADER_BYTES = 32
_LC_ID_DYLIB = 0xD


def bound_image(system: ctypes.CDLL, needed: str, override_folders: list[str]) -> str | None:
    """Returns the loaded image that would satisfy `needed`, the name in a load command.

    dyld does not match by file name alone. It binds `@rpath/NAME` to the first image with that
    install name. Otherwise it searches, starting with `override_folders` (`DYLD_LIBRARY_PATH`).
    """
    system._dyld_get_image_name.restype = ctypes.c_char_p
    system._dyld_get_image_header.restype = ctypes.c_void_p
    images = map(system._dyld_get_image_name, range(system._dyld_image_count()))
    paths = [os.fsdecode(image or b"") for image in images]
    if needed.startswith("@rpath/"):
        for index, path in enumerate(paths):
            # The system's hundreds of images have absolute install names.
            is_systems = path.startswith(("/usr/lib/", "/System/"))
            if not is_systems and _install_name(system._dyld_get_image_header(index)) == needed:
                return path
    overrides = (os.path.join(folder, os.path.basename(needed)) for folder in override_folders)
    found = next(filter(os.path.isfile, overrides), needed)
    if not os.path.isabs(found):
        return None
    found = os.path.realpath(found)
    file = os.path.basename(found)
    same_name = (path for path in paths if os.path.basename(path) == file)
    return next((path for path in same_name if os.path.realpath(path) == found), None)


def _install_name(header: int | None) -> str | None:
    """Returns the install name of an image in memory. `header` is null if it was just unloaded."""
    if not header:
        return None
    count, size = (ctypes.c_uint32 * 2).from_address(header + 16)
    commands, at = ctypes.string_at(header + _HEADER_BYTES, size), 0

    def word(offset: int) -> int:
        return int.from_bytes(commands[offset : offset + 4], "little")

    for _ in range(count):
        if word(at) == _LC_ID_DYLIB:
            return os.fsdecode(commands[at + word(at + 8) :].partition(b"\0")[0])
        at += word(at + 4)
    return None
