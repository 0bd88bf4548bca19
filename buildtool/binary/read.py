"""Describes a shared library or a program. Memory use follows its symbol count, not its size."""

import os
import struct
from collections.abc import Callable, Mapping
from pathlib import Path

from buildtool.base.platforms import BinaryFormat
from buildtool.binary import elf, macho, pe
from buildtool.binary.formats import HEAD_BYTES, sniff
from buildtool.binary.model import FORMAT_NAMES, BinaryError, BinaryFile
from buildtool.binary.source import Malformed, Source

_READERS: Mapping[BinaryFormat, Callable[[Path, Source, str | None], BinaryFile]] = {
    "elf": lambda path, source, _arch: elf.read(path, source),
    "pe": lambda path, source, _arch: pe.read(path, source),
    "macho": macho.read,
}


def read_binary(path: Path, arch: str | None = None) -> BinaryFile:
    """Describes an ELF, PE or Mach-O file. Raises `BinaryError` for any other or a damaged one.

    From a universal Mach-O file it reads the part for `arch`, or the first part if there is none
    for it.
    """
    try:
        with path.open("rb") as file:
            found = sniff(file.read(HEAD_BYTES))
            if found is None:
                raise BinaryError(
                    f"{path} is not an ELF, PE or Mach-O file",
                    hint="name a shared library (.so, .dll, .dylib) or a program.",
                )
            source = Source(file, os.fstat(file.fileno()).st_size)
            try:
                return _READERS[found](path, source, arch)
            except (Malformed, struct.error) as cause:
                raise BinaryError(
                    f"{path} is a damaged {FORMAT_NAMES[found]} file: {cause}",
                    hint="build it, or download it, again.",
                ) from None
    except OSError as cause:
        raise BinaryError(
            f"cannot read {path}: {cause.strerror}", hint="check the path and its permissions."
        ) from None
