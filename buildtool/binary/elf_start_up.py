"""Finds what loading a 64-bit ELF file does: the TLS that it claims and the code that it runs.

Both follow from its relocations. A large library has a million relative relocations, which linkers
sort and put first. Those are searched by bisection, and only the others are read in full.
"""

import bisect
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from buildtool.binary.elf_image import ElfImage
from buildtool.binary.model import ThreadStorage
from buildtool.binary.source import (
    MAX_CONSTRUCTORS,
    Malformed,
    Strings,
    code_at,
    file_offset,
    find_span,
)

# For each machine, the type of relocation that gives a variable's offset from the thread pointer. A
# variable that has one needs a fixed offset, and so static TLS.
_THREAD_OFFSETS = {
    "EM_X86_64": 18,
    "EM_AARCH64": 1030,
    "EM_PPC64": 73,
    "EM_S390": 56,
    "EM_RISCV": 11,
    "EM_LOONGARCH": 11,
}
_RELOCATION_BYTES, _SYMBOL_BYTES, _POINTER_BYTES = 24, 24, 8
_READ_AT_ONCE = 1 << 14


class StartUp(NamedTuple):
    """A file's thread-local storage, and the first machine code of each of its constructors."""

    thread_storage: ThreadStorage = ThreadStorage()
    constructors: tuple[bytes, ...] = ()


def read_start_up(image: ElfImage, strings: Strings) -> StartUp:
    """Reads a file's thread-local storage and constructors. Both are empty for a 32-bit file."""
    if image.bits != 64:
        return StartUp()
    count = image.tags.get("DT_RELASZ", 0) // _RELOCATION_BYTES if "DT_RELA" in image.tags else 0
    relative = range(min(image.tags.get("DT_RELACOUNT", 0), count))
    slots = _constructor_slots(image)
    thread_offset = _THREAD_OFFSETS.get(image.header.e_machine)

    def position(address: int) -> int:
        return bisect.bisect_left(relative, address, key=lambda n: next(_rows(image, n, n + 1))[0])

    parts = [(len(relative), count)]
    if slots:
        parts.append((position(min(slots)), position(max(slots) + 1)))
    fixed = set()
    for first, end in parts:
        for address, info, addend in _rows(image, first, end):
            if info & 0xFFFFFFFF == thread_offset:
                fixed.add(info >> 32)
            elif address in slots:
                slots[address] = _symbol(image, info >> 32)[2] + addend

    # Symbol 0 stands for the file's own block, and so does any symbol that the file defines.
    symbols = [(index, *_symbol(image, index)) for index in sorted(fixed)]
    foreign = [strings.at(name) for index, name, section, _ in symbols if index and not section]
    size, alignment = next(((s.p_memsz, s.p_align) for s in image.segments("PT_TLS")), (0, 1))
    storage = ThreadStorage(size, alignment, len(foreign) < len(symbols), tuple(foreign))
    entries = [*slots.values(), image.tags.get("DT_INIT", 0)]
    return StartUp(storage, code_at(image.source, image.spans, entries))


def _rows(image: ElfImage, first: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Yields the address, info (type and symbol) and addend of each relocation in a range."""
    for start in range(first, end, _READ_AT_ONCE):
        size = min(_READ_AT_ONCE, end - start) * _RELOCATION_BYTES
        offset = image.offset("DT_RELA") + start * _RELOCATION_BYTES
        data = image.source.read(offset, size, "the relocation table")
        yield from struct.iter_unpack(f"{image.order}QQq", data)


def _symbol(image: ElfImage, index: int) -> tuple[int, ...]:
    """Returns the offset of a dynamic symbol's name, the symbol's section, and its value."""
    if not index or "DT_SYMTAB" not in image.tags:
        return 0, 0, 0
    offset = image.offset("DT_SYMTAB") + index * _SYMBOL_BYTES
    return image.source.unpack(f"{image.order}I2xHQ", offset, "a symbol")


def _constructor_slots(image: ElfImage) -> dict[int, int]:
    """Maps the address of each pointer to a constructor to its value before relocation."""
    tables = [(image.tags.get("DT_INIT_ARRAY", 0), image.tags.get("DT_INIT_ARRAYSZ", 0))]
    # Older toolchains, such as those of the first manylinux images, list them in `.ctors`.
    with suppress(Malformed, IndexError):
        names = image.sections[image.header.e_shstrndx]
        text = image.source.read(names.sh_offset, names.sh_size, "the section names")
        old = (s for s in image.sections if text.startswith(b".ctors\0", s.sh_name))
        tables += [(section.sh_addr, section.sh_size) for section in old][:1]
    slots: dict[int, int] = {}
    for address, size in tables:
        if address and find_span(image.spans, address):
            count = min(size // _POINTER_BYTES, MAX_CONSTRUCTORS)
            what = "the list of constructors"
            offset = file_offset(image.spans, address, what)
            values = image.source.unpack(f"{image.order}{count}Q", offset, what)
            slots |= {address + n * _POINTER_BYTES: value for n, value in enumerate(values)}
    return slots
