"""Bounded reads from a binary, so that no field of a damaged file can exhaust memory or time."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

MAX_SYMBOLS = 4_000_000
MAX_TABLE_BYTES = 1 << 30
MAX_LIBRARIES = 4096
MAX_CONSTRUCTORS = 1 << 16
_CODE_BYTES = 192
# Names may overlap, so a small table could otherwise spell out far more text than it holds.
_MAX_TEXT_PER_BYTE = 64


class Malformed(Exception):
    """A binary is damaged. The message completes the sentence "the file is damaged: ..."."""


class Span(NamedTuple):
    """A range of addresses, with the file offset at which its content starts."""

    address: int
    size: int
    offset: int


class Source:
    """Reads from a file, or from one architecture's part of a universal file, within its bounds.

    Each method takes `what`, which names the data in the `Malformed` error for a bad range.
    """

    def __init__(self, file: BinaryIO, size: int, start: int = 0) -> None:
        self.file, self.size, self._start = file, size, start

    def require(self, offset: int, size: int, what: str) -> None:
        """Raises `Malformed` unless the range lies within the file."""
        if offset < 0 or size < 0 or (size and offset + size > self.size):
            raise Malformed(f"{what} lies beyond its end; it may be truncated")

    def read(self, offset: int, size: int, what: str) -> bytes:
        """Returns the bytes of a range, which may be no larger than `MAX_TABLE_BYTES`."""
        self.require(offset, size, what)
        if size > MAX_TABLE_BYTES:
            raise Malformed(f"{what} is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
        if not size:
            return b""
        self.file.seek(self._start + offset)
        return self.file.read(size)

    def unpack(self, layout: str, offset: int, what: str) -> tuple[Any, ...]:
        """Returns the fields of the `struct` layout at `offset`."""
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), what))

    def part(self, offset: int, size: int, what: str) -> "Source":
        """Returns a `Source` for a range, whose offsets count from the start of that range."""
        self.require(offset, size, what)
        return Source(self.file, size, self._start + offset)


class Strings:
    """A table of NUL-terminated names."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self._allowance = _MAX_TEXT_PER_BYTE * len(table) + (1 << 16)

    def at(self, offset: int) -> str:
        """Returns the name at `offset`.

        Raises `Malformed` if the name has no end, or if the table has given far more text than it
        holds.
        """
        end = self._table.find(b"\0", offset)
        self._allowance -= end - offset
        if end < 0 or self._allowance < 0:
            raise Malformed("a name runs past the end of its table")
        return decode(self._table[offset:end])


def decode(name: bytes) -> str:
    """Decodes a name as UTF-8, with backslash escapes for invalid bytes."""
    return name.decode(errors="backslashreplace")


def within_limit(count: int, limit: int, what: str) -> int:
    """Returns `count`, or raises `Malformed` if it exceeds `limit`."""
    if count > limit:
        raise Malformed(f"it claims {count:,} {what}, and the limit is {limit:,}")
    return count


def find_span(spans: Sequence[Span], address: int) -> Span | None:
    """Returns the first span that contains the address, if any does."""
    for span in spans:
        if 0 <= address - span.address < span.size:
            return span
    return None


def code_at(source: Source, spans: Sequence[Span], addresses: Iterable[int]) -> tuple[bytes, ...]:
    """Returns the first bytes of the function at each address, in the order of the addresses.

    Zero is skipped, and so is any address outside the spans.
    """
    found = []
    for address in sorted(set(addresses) - {0})[:MAX_CONSTRUCTORS]:
        if span := find_span(spans, address):
            start = address - span.address
            size = min(_CODE_BYTES, span.size - start)
            found.append(source.read(span.offset + start, size, "a function"))
    return tuple(found)


def file_offset(spans: Sequence[Span], address: int, what: str) -> int:
    """Converts an address to a file offset. Raises `Malformed` if no span contains it."""
    span = find_span(spans, address)
    if span is None:
        raise Malformed(f"{what} is at an address that the file does not hold")
    return span.offset + address - span.address
