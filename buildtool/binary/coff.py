"""Reads COFF object files, which pefile does not."""

import struct
from dataclasses import dataclass
from typing import NamedTuple

MACHINES = (b"\x64\x86", b"\x64\xaa")  # x64 and ARM64
_BIG_OBJECT = b"\0\0\xff\xff\x02\0"
_SECTION = struct.Struct("<8s8xII12xI")
_EXTERNAL, _STATIC, _WEAK_EXTERNAL = 2, 3, 105
_CONTAINS_CODE, _COMDAT, _NO_DUPLICATES = 0x20, 0x1000, 1


class CoffSection(NamedTuple):
    """A section of an object, with the offset of its content in the file."""

    name: bytes
    offset: int
    content: memoryview
    is_code: bool


class CoffSymbol(NamedTuple):
    """An external symbol that an object defines."""

    name: str
    section: CoffSection | None
    """The section that defines it, or `None` for a common symbol, which has only a size."""
    is_weak: bool
    """Whether the linker keeps one of several definitions, as it does for an inline function."""


@dataclass(frozen=True)
class CoffObject:
    """An object's sections and its external symbols."""

    sections: list[CoffSection]
    defined: dict[str, CoffSymbol]
    undefined: list[str]
    aliases: dict[str, str]
    """Each weak external, with the symbol that it stands for if nothing else defines it."""

    def section(self, name: bytes) -> CoffSection:
        """Returns the section with this name. Raises `KeyError` if there is none."""
        return {section.name: section for section in self.sections}[name]


def is_object(data: bytes) -> bool:
    """Returns whether the data starts like a COFF object: for x64, for ARM64, or a "bigobj"."""
    return data.startswith((*MACHINES, _BIG_OBJECT))


def c_string(data: bytes, start: int = 0) -> str:
    """Returns the NUL-terminated string at `start`.

    Raises `ValueError` if it does not end within 1 MiB, which is the limit for a symbol's name.
    """
    end = data.index(b"\0", start, start + (1 << 20))
    return data[start:end].decode(errors="surrogateescape")


def read_object(data: bytes) -> CoffObject:
    """Parses an object. Raises `struct.error`, `ValueError` or `IndexError` if it is damaged."""
    if data.startswith(_BIG_OBJECT):
        section_count, table, count = struct.unpack_from("<3I", data, 44)
        first_section, record = 56, struct.Struct("<8sIi2xBB")
    else:
        section_count, table, count, optional_size = struct.unpack_from("<2xH4xIIH", data)
        first_section, record = 20 + optional_size, struct.Struct("<8sIH2xBB")
    sections, comdats = dict[int, CoffSection](), set[int]()
    for index in range(section_count):
        name, size, start, flags = _SECTION.unpack_from(data, first_section + index * _SECTION.size)
        content = memoryview(data)[start : start + size]
        is_code = bool(flags & _CONTAINS_CODE)
        sections[index + 1] = CoffSection(name.rstrip(b"\0"), start, content, is_code)
        if flags & _COMDAT:
            comdats.add(index + 1)

    def name_of(index: int) -> str:
        field = record.unpack_from(data, table + index * record.size)[0]
        if any(field[:4]):
            return c_string(field + b"\0")
        return c_string(data, table + count * record.size + int.from_bytes(field[4:], "little"))

    result, index = CoffObject(list(sections.values()), {}, [], {}), 0
    while index < count:
        start = table + index * record.size
        _, value, number, storage, auxiliaries = record.unpack_from(data, start)
        if storage == _STATIC and auxiliaries and number in comdats:
            # A section's own symbol comes first, and says how the linker treats duplicates.
            if data[start + record.size + 14] == _NO_DUPLICATES:
                comdats.remove(number)
        elif storage == _WEAK_EXTERNAL:
            (target,) = struct.unpack_from("<I", data, start + record.size)
            result.aliases[name_of(index)] = name_of(target)
            if home := sections.get(record.unpack_from(data, table + target * record.size)[2]):
                result.defined[name_of(index)] = CoffSymbol(name_of(index), home, True)
        elif storage == _EXTERNAL and (number in sections or (value and not number)):
            symbol = CoffSymbol(name_of(index), sections.get(number), number in comdats)
            result.defined[symbol.name] = symbol
        elif storage == _EXTERNAL and not number:
            result.undefined.append(name_of(index))
        index += 1 + auxiliaries
    return result
