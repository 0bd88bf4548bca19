"""Reads CUDA's fat binaries, which hold a kernel's code for several GPUs.

They are found by their headers, so the file around them may be of any format. NVIDIA does not
document the layout; the tests compare this reader with what nvcc was asked for.
"""

import mmap
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

Content = bytes | mmap.mmap

# The magic number, the version and the header's size. The size of what follows comes next.
_START = re.compile(re.escape(struct.pack("<IHH", 0xBA55ED50, 1, 16)))
_HEADER = struct.Struct("<8xQ")
# The kind, the header's size, the payload's size, the minor and major version, the GPU, and flags.
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
_PTX, _MACHINE_CODE = 1, 2
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_ZSTANDARD = 0x8000


class FatbinImage(NamedTuple):
    """The PTX or machine code that a fat binary holds for one GPU architecture."""

    architecture: str
    """Such as "80" or "90a"."""
    ptx_version: tuple[int, int] | None
    """`None` for machine code."""
    is_zstandard: bool
    """Whether it is compressed with Zstandard, which drivers support from CUDA 12.4 on."""


def containers(content: Content) -> Iterator[bytes]:
    """Yields each whole fat binary in a file's content."""
    position = 0
    while (match := _START.search(content, position)) and match.end() + 8 <= len(content):
        end = match.start() + _HEADER.size + _HEADER.unpack_from(content, match.start())[0]
        is_whole = match.start() + _HEADER.size + _ENTRY.size <= end <= len(content)
        if is_whole:
            yield content[match.start() : end]
        position = end if is_whole else match.end()


def images(container: bytes) -> Iterator[FatbinImage]:
    """Yields a description of each PTX or machine-code image in one fat binary."""
    position = _HEADER.size
    while position + _ENTRY.size <= len(container):
        kind, header, payload, minor, major, gpu, flags = _ENTRY.unpack_from(container, position)
        if kind in (_PTX, _MACHINE_CODE):
            suffix = "".join(letter for bit, letter in _SUFFIXES.items() if flags & bit)
            version = (major, minor) if kind == _PTX else None
            yield FatbinImage(f"{gpu}{suffix}", version, bool(flags & _ZSTANDARD))
        position += max(header + payload, _ENTRY.size)
