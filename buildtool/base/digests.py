"""Hashes values and files.

A file's hash is remembered with its *stamp*: its size, times and inode. The file is read again only
if its stamp has changed.
"""

import hashlib
import os
import stat
import time
from typing import IO

# File timestamps come from a clock that advances in steps: a few milliseconds on Linux, and up to
# two seconds on file systems that store whole seconds.
_CLOCK_STEP_NS, _COARSE_CLOCK_STEP_NS = 20_000_000, 2_000_000_000
_known: dict[str, tuple[str, str]] = {}

AnyPath = str | os.PathLike[str]


def digest(*parts: object) -> str:
    """Returns a cache key for values that `repr` describes fully, such as text and dataclasses."""
    return hashlib.sha256(repr(parts).encode(errors="surrogatepass")).hexdigest()[:32]


def stamp(status: os.stat_result) -> str:
    """Returns a text made of a file's size, times and inode, which changes when the file does.

    It includes the change time, which moves even when a tool restores the modification time.
    """
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def changed_since(status: os.stat_result, moment_ns: int) -> bool:
    """Returns whether a file may have changed since `moment_ns`, allowing for the clock's steps.

    A timestamp in the future does not count, or the file would always seem to have changed.
    """
    changed = max(status.st_ctime_ns, status.st_mtime_ns * (os.name == "nt"))
    step = _CLOCK_STEP_NS if changed % 1_000_000_000 else _COARSE_CLOCK_STEP_NS
    return moment_ns - step <= changed <= time.time_ns() + step


def file_digest(path: AnyPath) -> str:
    """Returns the SHA-256 of a file's content, reusing an earlier hash if its stamp is the same."""
    return stamped_digest(path)[1]


def stamped_digest(path: AnyPath, status: os.stat_result | None = None) -> tuple[str, str]:
    """Returns a file's stamp and its SHA-256.

    The stamp is empty if the file changed so recently that a further change could leave its
    timestamps the same.
    """
    name, status = os.fspath(path), status or os.stat(path)
    known = _known.get(name)
    if known and known[0] == stamp(status):
        return known
    if not stat.S_ISREG(status.st_mode):
        raise IsADirectoryError(0, "Not a regular file", name)
    is_recent = changed_since(status, time.time_ns())
    _known[name] = found = "" if is_recent else stamp(status), read_digest(name)
    return found


def read_digest(path: AnyPath) -> str:
    """Reads a file and returns its SHA-256, without trusting or updating the remembered hash."""
    with open(path, "rb", buffering=0) as file:
        result = hashlib.sha256()
        while block := file.read(1 << 18):
            result.update(block)
    return result.hexdigest()


def remembered(path: str) -> tuple[str, str]:
    """Returns the stamp and the hash that were last found for a file, or two empty strings."""
    return _known.get(path, ("", ""))


def remember(path: str, file_stamp: str, sha256: str) -> None:
    """Remembers a stamp and a hash from an earlier run, unless this run has some for the file."""
    if file_stamp:
        _known.setdefault(path, (file_stamp, sha256))


def text_digest(path: AnyPath) -> str:
    """Returns a file's SHA-256 with each CRLF read as LF, so that all checkouts of it agree."""
    with open(path, "rb", buffering=0) as file:
        return stream_text_digest(file)


def stream_text_digest(stream: IO[bytes]) -> str:
    """Returns the SHA-256 of the rest of a stream, with each CRLF read as LF."""
    sha256, held_back = hashlib.sha256(), b""
    while block := stream.read(1 << 18):
        block = held_back + block
        held_back = b"\r" if block.endswith(b"\r") else b""
        sha256.update(block.removesuffix(b"\r").replace(b"\r\n", b"\n"))
    sha256.update(held_back)
    return sha256.hexdigest()
