"""The types that the ELF, PE and Mach-O readers share."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

# The limit is on the total, so that overlapping tables can't multiply the work. cuDNN's and XLA's
# tables need 3 MiB.
_MAX_BYTES_READ = 512 << 20
_MAX_NAME = 1 << 16


class BadFileError(Exception):
    """An unusable file. The message completes a sentence that starts with the file's name."""


class Import(NamedTuple):
    """A symbol that a binary needs from another."""

    symbol: str
    library: str | None
    """The entry of `needed` that it must come from, if it is bound to one."""


@dataclass
class Headers:
    """What a binary is built for, needs and offers, in any format."""

    system: str
    arch: str
    bits: int
    size: int = 0
    """How long the headers say the file is."""
    is_library: bool = True
    minimum_os: str = ""
    needed: list[str] = field(default_factory=list)
    run_paths: list[str] = field(default_factory=list)
    run_paths_first: bool = False
    """Whether the run paths come before `LD_LIBRARY_PATH`, as the older DT_RPATH does."""
    imports: list[Import] = field(default_factory=list)
    """The symbols that it needs, except weak ones."""
    exports: set[str] = field(default_factory=set)
    reexports: bool = False
    """Whether it passes on symbols that `exports` does not list."""
    needed_versions: list[tuple[str, str]] = field(default_factory=list)
    versions: set[str] = field(default_factory=set)


class Source:
    """A reader that stays inside one file, and limits the total amount that is read."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.size = size
        self._file = file
        self._allowance = _MAX_BYTES_READ

    def read(self, offset: int, length: int) -> bytes:
        """Returns a range of bytes. Raises `BadFileError` if the range leaves the file."""
        if offset < 0 or length < 0 or offset + length > self.size:
            raise BadFileError(f"is truncated: it ends inside its headers, at {self.size:,} bytes")
        self._spend(length)
        self._file.seek(offset)
        return self._file.read(length)

    def unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        """Returns the record at `offset`, whose layout is a `struct` format."""
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout)))

    def table(self, layout: str, offset: int, count: int) -> list[tuple[Any, ...]]:
        """Returns `count` consecutive records."""
        self._spend(count * 64)
        return list(struct.iter_unpack(layout, self.read(offset, struct.calcsize(layout) * count)))

    def text(self, strings: bytes, offset: int) -> str:
        """Returns the NUL-terminated string at `offset` in a string table."""
        end = strings.find(b"\0", offset, offset + _MAX_NAME)
        if end < 0:
            raise LookupError(offset)
        self._spend(end - offset)
        return strings[offset:end].decode(errors="replace")

    def _spend(self, amount: int) -> None:
        # The surcharge bounds the number of small reads too.
        self._allowance -= amount + 128
        if self._allowance < 0:
            raise BadFileError("is damaged: its tables are larger than any real library's")
