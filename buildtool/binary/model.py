"""What a shared library or a program tells the system's loader, in any of the three formats."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from buildtool.base.errors import UsageError
from buildtool.base.platforms import BinaryFormat

SymbolKind = Literal["function", "data", "tls"]
FileKind = Literal["library", "executable", "other"]

FORMAT_NAMES: dict[BinaryFormat, str] = {"elf": "ELF", "pe": "PE", "macho": "Mach-O"}


class BinaryError(UsageError):
    """A file is not a binary, can't be read, is damaged, or exceeds one of the reader's limits."""


# Symbols are tuples because a library can have hundreds of thousands.
class Export(NamedTuple):
    """A symbol that a binary provides to others."""

    name: str
    """The name as C spells it, without Mach-O's underscore. Empty if there is only an ordinal."""
    kind: SymbolKind = "function"
    version: str | None = None
    is_default: bool = True
    """False for ELF's `f@OLD`, which the linker would not pick."""
    ordinal: int | None = None
    forwarder: str | None = None
    """`DLL.name` or `DLL.#ordinal`, where a DLL passes the export on to another."""


class Import(NamedTuple):
    """A symbol that a binary takes from another."""

    name: str
    """Empty if it is imported by ordinal."""
    library: str | None = None
    """The entry of `needed` that it is bound to. `None` means any library in the process."""
    version: str | None = None
    is_weak: bool = False
    """Whether the file still loads if the symbol is missing."""
    ordinal: int | None = None


class ThreadStorage(NamedTuple):
    """An ELF file's thread-local variables."""

    size: int = 0
    alignment: int = 1
    is_static: bool = False
    """Whether the file reaches one of its own variables with the initial-exec model.

    That puts all of them into static TLS.
    """
    static_imports: tuple[str, ...] = ()
    """The variables of other files that it reaches with the initial-exec model."""


@dataclass(frozen=True)
class BinaryFile:
    """A binary's name, dependencies, symbols and requirements, independent of its format."""

    path: Path
    format: BinaryFormat
    arch: str
    """The architecture as platform files spell it, such as `x86_64`, `aarch64` or `ppc64le`."""
    kind: FileKind
    """`other` means a file that no loader opens, such as an object file."""
    soname: str | None = None
    """The name that dependants record: ELF's soname, the DLL's name, Mach-O's install name."""
    needed: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """The entries of `needed` that may be missing at load: delay-loaded DLLs and weak dylibs."""
    reexported: tuple[str, ...] = ()
    """The entries of `needed` whose exports count as this file's own (Mach-O)."""
    run_paths: tuple[str, ...] = ()
    inherits_run_paths: bool = False
    """Whether its dependencies search `run_paths` too, as with all but ELF's DT_RUNPATH."""
    exports: tuple[Export, ...] = ()
    imports: tuple[Import, ...] = ()
    needed_versions: tuple[tuple[str, str], ...] = ()
    """Each library and symbol version that must exist, even if only weak symbols use it (ELF)."""
    executable_stack: bool | None = False
    """`None` for an ELF file that leaves it to the system's default."""
    alignment: int | None = None
    """The largest page size that its segments can be mapped with."""
    minimum_os: str | None = None
    """The oldest macOS that it was built for."""
    is_signed: bool = False
    """Whether it has a code signature (Mach-O)."""
    thread_storage: ThreadStorage = ThreadStorage()
    constructors: tuple[bytes, ...] = ()
    """The first machine code of each function that runs when a 64-bit file is loaded."""


class Patch(NamedTuple):
    """An edit that overwrites the bytes at an offset, and so keeps the file's size."""

    offset: int
    content: bytes


def patched(data: bytes, patches: Iterable[Patch]) -> bytes:
    """Returns a copy of `data` with the patches applied."""
    changed = bytearray(data)
    for offset, content in patches:
        changed[offset : offset + len(content)] = content
    return bytes(changed)
