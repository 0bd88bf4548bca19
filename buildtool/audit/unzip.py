"""Streams a zip's members through zlib-ng, which inflates about three times as fast as zlib."""

import struct
import zipfile
from collections.abc import Generator, Iterator
from pathlib import Path

from zlib_ng import zlib_ng

from buildtool.base import parallel

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_ENCRYPTED = 1


def blocks(archive: Path, member: zipfile.ZipInfo, size: int) -> Generator[bytes, None, None]:
    """Yields a member's content, in blocks of at most `size` bytes.

    Raises `zipfile.BadZipFile` if the member is damaged, encrypted or unusually compressed. Its
    checksum is verified only once the last block has been read.
    """
    name = member.filename
    is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if not is_plain or member.flag_bits & _ENCRYPTED:
        raise zipfile.BadZipFile(
            f"{name} is encrypted, or compressed as not all installers can read"
        )
    total = crc = 0
    stored = _stored_blocks(archive, member, size)
    try:
        for block in _inflated(stored, size) if member.compress_type else stored:
            parallel.check_interrupted()
            total, crc = total + len(block), zlib_ng.crc32(block, crc)
            if total > member.file_size:
                break
            yield block
    except zlib_ng.error as cause:  # type: ignore[misc]  # its stub declares an instance
        raise zipfile.BadZipFile(f"{name} is corrupt ({cause})") from None
    finally:
        stored.close()
    if (total, crc) != (member.file_size, member.CRC):
        raise zipfile.BadZipFile(f"{name} does not match its recorded size and checksum")


def _stored_blocks(
    archive: Path, member: zipfile.ZipInfo, size: int
) -> Generator[bytes, None, None]:
    """Yields a member's bytes as the archive stores them, without decompressing them."""
    with archive.open("rb") as file:
        file.seek(max(member.header_offset, 0))
        signature, *skipped = _LOCAL_HEADER.unpack(
            file.read(_LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size)
        )
        if signature != b"PK\3\4":
            raise zipfile.BadZipFile(f"{member.filename} is not where the directory says")
        file.seek(sum(skipped), 1)
        left = member.compress_size
        while block := file.read(min(left, size)):
            left -= len(block)
            yield block


def _inflated(stored: Iterator[bytes], size: int) -> Iterator[bytes]:
    inflater = zlib_ng.decompressobj(-15)
    for data in stored:
        rest = data
        while block := inflater.decompress(rest, size):
            yield block
            rest = inflater.unconsumed_tail
        if inflater.eof:
            return
