"""Reaches the stubs inside a library, through the table that its hook returns."""

from __future__ import annotations

import ctypes
import os
import sys

_SYMBOL = "buildtool_stubs_v1"
_TEXT = ctypes.CFUNCTYPE(ctypes.c_char_p)


class Stub(ctypes.Structure):
    """The mirror of `struct stub` in buildtool's hook.c."""

    _fields_ = (
        ("_name", ctypes.c_char_p),
        ("_set_candidates", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p)),
        ("_available", ctypes.CFUNCTYPE(ctypes.c_int)),
        ("_path", _TEXT),
        ("_error", _TEXT),
    )

    def set_candidates(self, candidates: list[list[str]], note: str) -> None:
        """Tells the stub which files to try, and gives it a note to add to its error.

        Each candidate lists its files in load order. The call has no effect once one is open.
        """
        files = (b"".join(_encode(file) + b"\0" for file in each) for each in candidates)
        self._set_candidates(b"\0".join([*files, b"\0"]), note.encode(errors="replace") or None)

    def open(self) -> tuple[str | None, str | None]:
        """Makes the stub open its library, and returns `(path, None)` or `(None, error)`."""
        if self._available():
            return os.fsdecode(self._path() or b""), None
        return None, (self._error() or b"").decode(errors="replace")


def stubs_of(library: ctypes.CDLL) -> dict[str, Stub]:
    """Returns a library's stubs by name. A user's own build without the hook has none."""
    try:
        table = ctypes.CFUNCTYPE(ctypes.POINTER(Stub))((_SYMBOL, library))()
    except AttributeError:
        return {}
    stubs: dict[str, Stub] = {}
    while name := table[len(stubs)]._name:
        stubs[name.decode()] = table[len(stubs)]
    return stubs


def _encode(path: str) -> bytes:
    return path.encode(errors="surrogatepass") if sys.platform == "win32" else os.fsencode(path)
