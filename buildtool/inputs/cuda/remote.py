"""Reads a few members of a huge remote wheel without downloading the rest."""

import io
from typing import TYPE_CHECKING

from buildtool.inputs import network

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_FIRST_BLOCK_BYTES = 1 << 18
_LARGEST_BLOCK_BYTES = 1 << 25


class NoRangesError(OSError):
    """The server did not answer with the part that was asked for."""


def open_remote(url: str) -> io.BufferedReader:
    """Opens a URL as a seekable file for `zipfile`. Reads are served by HTTP range requests."""
    return io.BufferedReader(_RangeReader(url))


class _RangeReader(io.RawIOBase):
    def __init__(self, url: str) -> None:
        self._url, self._position = url, 0
        self._block_start, self._block = 0, b""
        self._size = self._request(0, 1)[1]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._block_start < len(self._block):
            self._load_block()
        target, offset = memoryview(buffer), self._position - self._block_start
        data = memoryview(self._block)[offset : offset + len(target)]
        target[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _load_block(self) -> None:
        """Fetches the block at the current position. Blocks double while reads are sequential."""
        goes_on = self._position == self._block_start + len(self._block)
        count = max(_FIRST_BLOCK_BYTES, 2 * len(self._block) if goes_on else 0)
        count = min(count, _LARGEST_BLOCK_BYTES, self._size - self._position)
        self._block_start, self._block = self._position, self._request(self._position, count)[0]

    def _request(self, start: int, count: int) -> tuple[bytes, int]:
        """Returns `count` bytes from `start`, and the size of the whole file."""
        span = f"{start}-{start + count - 1}"
        headers = {"Range": f"bytes={span}", "Accept-Encoding": "identity"}

        def attempt() -> tuple[bytes, int]:
            with network.get(self._url, headers, what=f"reading a part of {self._url}") as reply:
                served, _, size = reply.response.headers.get("Content-Range", "").partition("/")
                if served != f"bytes {span}" or not size.isdecimal():
                    raise NoRangesError(f"status {reply.response.status_code} for bytes {span}")
                return reply.read(), int(size)

        return network.retrying(attempt)
