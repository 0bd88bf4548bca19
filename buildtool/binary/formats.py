"""Recognises a shared library or a program by its first bytes."""

from pathlib import Path

from buildtool.base.platforms import BinaryFormat

HEAD_BYTES = 4096
_THIN_MACHO = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf")
_UNIVERSAL_MACHO = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
# A Java class has the same magic number as a universal Mach-O file, and has its version in place of
# the count of architectures.
_FIRST_JAVA_VERSION = 45


def sniff(head: bytes) -> BinaryFormat | None:
    """Returns the format that a file's first `HEAD_BYTES` bytes show, or `None` if unknown."""
    magic = head[:4]
    if magic == b"\x7fELF":
        return "elf"
    if magic in _THIN_MACHO:
        return "macho"
    if magic in _UNIVERSAL_MACHO and 0 < int.from_bytes(head[4:8]) < _FIRST_JAVA_VERSION:
        return "macho"
    if magic[:2] == b"MZ":
        signature = int.from_bytes(head[0x3C:0x40], "little")
        if head[signature : signature + 4] == b"PE\0\0":
            return "pe"
    return None


def format_of(path: Path) -> BinaryFormat | None:
    """Returns a file's binary format, or `None` if it has none of the three or can't be read."""
    try:
        with path.open("rb") as file:
            return sniff(file.read(HEAD_BYTES))
    except OSError:
        return None


def is_bitcode(data: bytes) -> bool:
    """Returns whether the data starts like LLVM bitcode, which `-flto` writes for an object."""
    return data.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))
