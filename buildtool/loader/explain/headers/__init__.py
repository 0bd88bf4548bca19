"""Reads what an ELF, PE or Mach-O file needs and offers."""

from __future__ import annotations

import os
import struct

from . import elf, macho, pe
from .model import BadFileError, Headers, Source

_READERS = {b"\x7fELF": elf.read, b"MZ": pe.read, **dict.fromkeys(macho.MAGICS, macho.read)}


def read_headers(path: str, arch: str) -> Headers:
    """Reads a binary's headers, and raises only `BadFileError`. `arch` picks a universal slice."""
    try:
        if os.path.isdir(path):
            raise BadFileError("is a folder")
        with open(path, "rb") as file:
            head = file.read(64)
            for magic, read in _READERS.items():
                if head.startswith(magic):
                    return read(Source(file, os.fstat(file.fileno()).st_size), arch)
                if magic.startswith(head):
                    raise BadFileError("is truncated" if head else "is truncated: it is empty")
    except FileNotFoundError:
        raise BadFileError("is missing") from None
    except OSError as error:
        raise BadFileError(f"cannot be read ({error.strerror})") from None
    except (struct.error, LookupError):
        raise BadFileError("is damaged: its headers contradict each other") from None
    if head.startswith(b"version https://git-lfs"):
        raise BadFileError("is a Git LFS pointer, not the library itself")
    if head.startswith(b"!<arch>"):
        raise BadFileError("is a static or import library, not a shared library")
    raise BadFileError(f"is not a shared library: it starts with {head[:16]!r}")
