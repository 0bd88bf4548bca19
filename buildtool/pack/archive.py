"""Writes a zip file reproducibly, deflating on every core with flat memory use.

`zipfile` can't take data that is already compressed, so the container is written here, after
PKWARE's APPNOTE.TXT. A large file is cut into blocks that are deflated side by side, each primed
with the end of the one before, and that join into one ordinary deflate stream.
"""

import hashlib
import io
import stat
import struct
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from zlib_ng import zlib_ng

from buildtool.base import parallel
from buildtool.base.errors import UsageError

_LEVEL = 6
# This is one below zlib's default. Shorter runs under each Huffman code suit machine code slightly
# better.
_MEMORY_LEVEL = 7
_BLOCK = 1 << 20
_WINDOW = 1 << 15
_MAX_WORKERS = 16
_DEFLATED = 8
_UTF8_NAMES = 1 << 11
_MADE_ON_UNIX = 3 << 8
_JANUARY_1980 = (1 << 5) | 1
_SEE_ZIP64 = 0xFFFFFFFF
# Some readers take sizes as signed, and this leaves room for data that deflate makes larger.
_ZIP64_FROM = (1 << 31) - 1


@dataclass(frozen=True)
class WheelFile:
    """A member of a wheel. Its content is either a file to copy or the bytes themselves."""

    name: str
    content: Path | bytes
    is_executable: bool = False

    @property
    def origin(self) -> str:
        """The name for messages: the file that the member is copied from, if it has one."""
        return str(self.content) if isinstance(self.content, Path) else self.name

    def read(self) -> bytes:
        """Returns the content as bytes."""
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()


@dataclass(frozen=True)
class Written:
    """A member that has been written, with what `RECORD` needs to list it."""

    name: str
    size: int
    sha256: bytes


class ZipWriter:
    """A writer of one zip file to a seekable stream. Call `add` for each member, then `finish`."""

    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._directory: list[bytes] = []

    def add(self, member: WheelFile) -> Written:
        """Compresses and appends a member, and returns its size and hash."""
        content, name = member.content, member.name.encode()
        size = len(content) if isinstance(content, bytes) else _file_size(content)
        offset = self._output.tell()
        is_large = size >= _ZIP64_FROM
        self._output.write(_local_header(name, 0, 0, 0, is_large))

        start, size, crc, sha256 = self._output.tell(), 0, 0, hashlib.sha256()
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as source:
            for block, deflated in _deflate(source):
                size += len(block)
                crc = zlib_ng.crc32(block, crc)
                sha256.update(block)
                self._output.write(deflated)
        end = self._output.tell()

        self._output.seek(offset)
        self._output.write(_local_header(name, crc, end - start, size, is_large))
        self._output.seek(end)
        mode = 0o100755 if member.is_executable else 0o100644
        self._directory.append(_directory_entry(name, crc, end - start, size, offset, mode))
        return Written(member.name, size, sha256.digest())

    def finish(self) -> None:
        """Writes the central directory, which completes the file."""
        start = self._output.tell()
        self._output.writelines(self._directory)
        end, count = self._output.tell(), len(self._directory)
        size = end - start
        if end >= _ZIP64_FROM or count >= 0xFFFF:
            record = (b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, start)
            self._output.write(struct.pack("<4sQHHIIQQQQ", *record))
            self._output.write(struct.pack("<4sIQI", b"PK\6\7", 0, end, 1))
            count, size, start = min(count, 0xFFFF), min(size, _SEE_ZIP64), min(start, _SEE_ZIP64)
        self._output.write(struct.pack("<4s4HIIH", b"PK\5\6", 0, 0, count, count, size, start, 0))


def _file_size(path: Path) -> int:
    """Returns the size of a regular file. Refuses others, because opening a pipe could hang."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UsageError(
            f"{path} is not a regular file, so a wheel can't hold it",
            hint="name a file in the recipe, and not a folder, a pipe or a device.",
        )
    return status.st_size


def _deflate(source: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Yields each block with its compressed form, which is the same for any number of threads."""
    block, following = source.read(_BLOCK), source.read(_BLOCK)
    if not following:
        yield block, _deflate_block(block, b"", is_last=True)
        return
    workers = min(parallel.jobs(), _MAX_WORKERS)
    pending: deque[tuple[bytes, Future[bytes]]] = deque()
    history = b""
    with ThreadPoolExecutor(workers) as pool:
        while block or pending:
            parallel.check_interrupted()
            while block and len(pending) < workers + 3:
                pending.append((block, pool.submit(_deflate_block, block, history, not following)))
                history, block, following = block[-_WINDOW:], following, source.read(_BLOCK)
            oldest, deflated = pending.popleft()
            yield oldest, deflated.result()


def _deflate_block(block: bytes, history: bytes, is_last: bool) -> bytes:
    compressor = zlib_ng.compressobj(_LEVEL, zlib_ng.DEFLATED, -15, _MEMORY_LEVEL, zdict=history)
    ending = zlib_ng.Z_FINISH if is_last else zlib_ng.Z_SYNC_FLUSH
    return compressor.compress(block) + compressor.flush(ending)


def _zip64_field(*numbers: int) -> bytes:
    return struct.pack(f"<HH{len(numbers)}Q", 1, 8 * len(numbers), *numbers)


def _shared_fields(name: bytes, crc: int, packed: int, size: int, extra: bytes) -> bytes:
    """Packs the fields that a local header and a directory entry have in common."""
    version, sizes = (45, (_SEE_ZIP64, _SEE_ZIP64)) if extra else (20, (packed, size))
    fields = (version, _UTF8_NAMES, _DEFLATED, 0, _JANUARY_1980, crc, *sizes, len(name), len(extra))
    return struct.pack("<5H3I2H", *fields)


def _local_header(name: bytes, crc: int, packed: int, size: int, is_large: bool) -> bytes:
    extra = _zip64_field(size, packed) if is_large else b""
    return b"PK\3\4" + _shared_fields(name, crc, packed, size, extra) + name + extra


def _directory_entry(
    name: bytes, crc: int, packed: int, size: int, offset: int, mode: int
) -> bytes:
    extra = _zip64_field(size, packed, offset) if max(size, offset) >= _ZIP64_FROM else b""
    return b"".join(
        (
            struct.pack("<4sH", b"PK\1\2", _MADE_ON_UNIX | 45),
            _shared_fields(name, crc, packed, size, extra),
            struct.pack("<3HII", 0, 0, 0, mode << 16, _SEE_ZIP64 if extra else offset),
            name,
            extra,
        )
    )
