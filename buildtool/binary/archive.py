"""Reads `ar` archives (static and import libraries) in the GNU, BSD and Microsoft variants."""

import struct
from collections.abc import Iterator
from pathlib import Path

MAGIC = b"!<arch>\n"
_HEADER = struct.Struct("16s32x10s2s")


def is_archive(path: Path) -> bool:
    """Returns whether the file starts like an `ar` archive. An unreadable file does not."""
    try:
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def members(archive: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields the offset and the content of each member, but not the archive's own tables.

    Raises `ValueError` or `struct.error` for a damaged archive.
    """
    offset = len(MAGIC)
    while offset < len(archive):
        name, size, ending = _HEADER.unpack_from(archive, offset)
        start = offset + _HEADER.size
        end = start + int(size)
        if ending != b"`\n" or not start <= end <= len(archive):
            raise ValueError("a member's header is damaged")
        if name.startswith(b"#1/"):  # BSD keeps a long name at the start of the content.
            length = abs(int(name[3:]))
            name, start = archive[start : start + length], start + length
        is_table = name.startswith((b"/", b"__.SYMDEF")) and not name[1:2].isdigit()
        if not is_table:
            yield start, archive[start:end]
        offset = end + end % 2
