"""Asks the CUDA driver about itself."""

from __future__ import annotations

import ctypes

from ..opening import try_to_open

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Search

STUB_LIBRARY = 34
"""CUDA_ERROR_STUB_LIBRARY, a link-only copy's answer to every call."""

_NAME_BYTES = 256
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


class Device:
    """A GPU, as the driver reports it."""

    def __init__(self, name: str, capability: tuple[int, int]) -> None:
        self.name = name
        self.capability = capability
        """The compute capability, or (0, 0) if the driver does not say."""


def open_driver(search: Search) -> ctypes.CDLL | None:
    """Opens the driver that the search chose. Returns `None` if there is none that loads."""
    files = (each[-1] for each in search.candidates("cuda")) if "cuda" in search.libraries else ()
    return next(filter(None, map(try_to_open, files)), None)


def version(search: Search) -> tuple[int, int] | None:
    """Returns the newest CUDA version that the driver supports, without initialising the driver."""
    library, number = open_driver(search), ctypes.c_int()
    if library is None or _call(library, "cuDriverGetVersion", ctypes.byref(number)):
        return None
    return (number.value // 1000, number.value % 1000 // 10) if number.value > 0 else None


def devices(library: ctypes.CDLL) -> tuple[int, list[Device]]:
    """Initialises the driver, and returns `cuInit`'s status and the GPUs."""
    status, count, found = _call(library, "cuInit", 0), ctypes.c_int(), []
    if not status and not _call(library, "cuDeviceGetCount", ctypes.byref(count)):
        for ordinal in range(count.value):
            device, name = ctypes.c_int(ordinal), ctypes.create_string_buffer(_NAME_BYTES)
            major, minor = ctypes.c_int(), ctypes.c_int()
            _call(library, "cuDeviceGet", ctypes.byref(device), ordinal)
            _call(library, "cuDeviceGetName", name, _NAME_BYTES, device)
            for number, attribute in ((major, _CAPABILITY_MAJOR), (minor, _CAPABILITY_MINOR)):
                _call(library, "cuDeviceGetAttribute", ctypes.byref(number), attribute, device)
            found.append(Device(name.value.decode(errors="replace"), (major.value, minor.value)))
    return status, found


def status_name(library: ctypes.CDLL, status: int) -> str:
    """Returns a status as text, with the driver's name for it if there is one."""
    name = ctypes.c_char_p()
    _call(library, "cuGetErrorName", status, ctypes.byref(name))
    return f"{name.value.decode(errors='replace')} ({status})" if name.value else f"error {status}"


def _call(library: ctypes.CDLL, function: str, *arguments: object) -> int:
    """Calls a driver function and returns its status, or -1 if the file lacks the function."""
    try:
        return int(ctypes.CDLL.__getitem__(library, function)(*arguments))
    except AttributeError:
        return -1
