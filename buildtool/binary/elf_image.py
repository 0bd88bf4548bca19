"""Reads an ELF file's headers as the dynamic loader sees them. pyelftools parses the records."""

import functools
from collections.abc import Iterator
from typing import Any

from elftools.elf.structs import ELFStructs

from buildtool.binary.source import Malformed, Source, Span, file_offset, within_limit

MAX_RECORDS = 0x8000


@functools.cache
def _structs(is_little: bool, bits: int) -> Any:
    structs = ELFStructs(is_little, bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


class ElfImage:
    """An ELF file's header, segments and dynamic tags, with access to the tables they locate."""

    def __init__(self, source: Source) -> None:
        word_size, byte_order = source.read(4, 2, "the header")
        if word_size not in (1, 2) or byte_order not in (1, 2):
            raise Malformed("its header names no word size or byte order")
        self.source, self.bits, self.is_little = source, 32 * word_size, byte_order == 1
        self.order = "<" if self.is_little else ">"
        self.structs = _structs(self.is_little, self.bits)
        self.header = header = self.records(self.structs.Elf_Ehdr, 0, 1, "the header")[0]
        self._segments = self.records(
            self.structs.Elf_Phdr, header.e_phoff, header.e_phnum, "the segment table"
        )
        self.loads = self.segments("PT_LOAD")
        self.spans = [Span(s.p_vaddr, s.p_filesz, s.p_offset) for s in self.loads]
        self.dynamic = list(self._dynamic_entries())
        self.tags = dict(self.dynamic)

    def segments(self, kind: str) -> list[Any]:
        """Returns the program headers of one type, such as "PT_LOAD"."""
        return [segment for segment in self._segments if segment.p_type == kind]

    @functools.cached_property
    def sections(self) -> list[Any]:
        """The section headers. Empty if they are stripped or unusable, which the loader allows."""
        offset, count = self.header.e_shoff, self.header.e_shnum
        try:
            return self.records(self.structs.Elf_Shdr, offset, count if offset else 0, "sections")
        except Malformed:
            return []

    def records(self, record: Any, offset: int, count: int, what: str) -> list[Any]:
        """Parses `count` consecutive records at `offset`. `what` names them in errors."""
        size = record.sizeof()
        within_limit(count, MAX_RECORDS, f"entries in {what}")
        data = self.source.read(offset, size * count, what)
        return [record.parse(data[start : start + size]) for start in range(0, len(data), size)]

    def offset(self, tag: str) -> int:
        """Returns the file offset of the table that a tag of the dynamic segment points to."""
        return file_offset(self.spans, self.tags[tag], tag)

    def table(self, tag: str, size: int) -> bytes:
        """Returns `size` bytes of the table that a tag points to, or none if the tag is absent."""
        return self.source.read(self.offset(tag), size, tag) if tag in self.tags else b""

    def _dynamic_entries(self) -> Iterator[tuple[str, int]]:
        record = self.structs.Elf_Dyn
        for segment in self.segments("PT_DYNAMIC")[:1]:
            count = segment.p_filesz // record.sizeof()
            for entry in self.records(record, segment.p_offset, count, "the dynamic segment"):
                if entry.d_tag == "DT_NULL":
                    return
                yield entry.d_tag, entry.d_val
