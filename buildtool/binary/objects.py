"""Finds the symbols that objects and static libraries could export, and how to hide them."""

import io
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from buildtool.base.errors import CompileError
from buildtool.binary import archive, coff, macho_symbols
from buildtool.binary.formats import is_bitcode
from buildtool.binary.model import Patch

_DIRECTIVE = re.compile(rb'[-/](export|exclude-symbols):("[^"]*"|[^\s,]+)(,\w+)?', re.IGNORECASE)
# These are the compiler's own helper symbols, and what an import library defines.
_NOT_EXPORTABLE = (
    *(".", "__real@", "__xmm@", "__ymm@", "??_C@"),
    *("__imp_", "\x7f", "__IMPORT_", "__NULL_"),
)


@dataclass(frozen=True)
class Offered:
    """A symbol that an object defines, and that a link could export."""

    name: str
    is_data: bool = False
    is_weak: bool = False
    """Whether other objects may define it too, as they do an inline function."""
    is_marked: bool = False
    """Whether the source says `__declspec(dllexport)`."""
    hiding: Patch | None = None
    """A patch that keeps the linker from exporting it, where an export list is not enough."""


def offered_symbols(path: Path) -> list[Offered]:
    """Returns the symbols that an object file or a static library could export.

    Any other kind of file, such as a linker script or a shared library, offers none. A damaged file
    raises `CompileError`.
    """
    try:
        return [
            replace(each, hiding=each.hiding and Patch(start + each.hiding[0], each.hiding[1]))
            for start, content in _parts(path.read_bytes())
            for is_of_format, read in _READERS
            if is_of_format(content)
            for each in read(content)
        ]
    except (ValueError, IndexError, struct.error) as error:
        raise _damaged(path, error) from None


def archive_objects(path: Path) -> list[bytes]:
    """Returns the content of each object file in a static library, bitcode included."""
    tests = (is_bitcode, *(is_of_format for is_of_format, _ in _READERS))
    try:
        contents = (content for _, content in archive.members(path.read_bytes()))
        return [content for content in contents if any(test(content) for test in tests)]
    except (ValueError, struct.error) as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> CompileError:
    return CompileError(
        f"{path} is a damaged object file or archive: {error}", hint="build it again."
    )


def _parts(data: bytes) -> Iterator[tuple[int, bytes]]:
    return archive.members(data) if data.startswith(archive.MAGIC) else iter([(0, data)])


def _elf(data: bytes) -> Iterator[Offered]:
    try:
        elf = ELFFile(io.BytesIO(data))
        table = elf.get_section_by_name(".symtab") if elf["e_type"] == "ET_REL" else None
        if isinstance(table, SymbolTableSection):
            first_global = table["sh_info"]
            for symbol in map(table.get_symbol, range(first_global, table.num_symbols())):
                is_visible = symbol["st_other"]["visibility"] in ("STV_DEFAULT", "STV_PROTECTED")
                if is_visible and symbol["st_shndx"] != "SHN_UNDEF":
                    is_weak = symbol["st_info"]["bind"] != "STB_GLOBAL"
                    yield Offered(symbol.name.partition("@")[0], is_weak=is_weak)
    # pyelftools follows a damaged file's links and offsets wherever they lead.
    except (ELFError, ArithmeticError, AssertionError, AttributeError, RecursionError) as error:
        raise ValueError(error) from None


def _macho(data: bytes) -> Iterator[Offered]:
    for symbol in macho_symbols.external_symbols(data):
        if symbol.is_defined:
            yield Offered(symbol.name, is_weak=symbol.is_weak, hiding=symbol.hiding())


def _coff(data: bytes) -> Iterator[Offered]:
    parsed, directed = coff.read_object(data), set[str]()
    for directives in (each for each in parsed.sections if each.name == b".drectve"):
        for found in _DIRECTIVE.finditer(bytes(directives.content)):
            name = found[2].strip(b'"').decode(errors="surrogateescape")
            directed.add(name)
            if found[1].lower() == b"export":
                blank = Patch(directives.offset + found.start(), b" " * len(found[0]))
                yield Offered(name, bool(found[3]), is_marked=True, hiding=blank)
    for name, section, is_weak in parsed.defined.values():
        if name not in directed and not name.startswith(_NOT_EXPORTABLE):
            yield Offered(name, is_data=not (section and section.is_code), is_weak=is_weak)


_READERS: tuple[tuple[Callable[[bytes], bool], Callable[[bytes], Iterator[Offered]]], ...] = (
    (lambda data: data.startswith(b"\x7fELF"), _elf),
    (macho_symbols.is_object, _macho),
    (coff.is_object, _coff),
)
