"""Reads the links that the shims recorded."""

# Long lists of names read best as text.
# ruff: noqa: SIM905

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from buildtool.base import cache
from buildtool.binary.formats import format_of
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument

# These options are dropped from a record. The final link sets the binary's name and run path
# itself, and writes no extra files such as maps.
_REPLACED = frozenset(
    [
        *("-shared", "-dynamiclib", "-bundle", "-mdll", "-static", "-v", "-Wl,v"),
        *(
            f"-Wl,{name}"
            for name in """
                soname install_name rpath rpath-link out-implib output-def Map dependency-file
                current_version compatibility_version
                """.split()
        ),
    ]
)
_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Record:
    """One link that the project ran through a shim."""

    output: Path
    arguments: tuple[Argument, ...]
    """The arguments, with absolute paths. A library found in an `-L` folder is given as a file."""
    is_cxx: bool
    import_library: Path | None = None
    objects: tuple[str, ...] = ()
    """The link's input files, at the places where the build made them."""

    def libraries(self) -> Iterator[Path]:
        """Returns the link's input files that still exist and are not objects."""
        inputs = (each.value for each in self.arguments if not each.option)
        paths = (Path(path) for path in inputs if not path.endswith((".o", ".obj")))
        return filter(Path.is_file, paths)


def read_records(folder: Path) -> list[Record]:
    """Returns the records in a folder, newest first.

    A record whose output is gone is skipped, which leaves out the configure probes.
    """
    paths = sorted(folder.glob("*.json"), key=lambda path: -path.stat().st_mtime_ns)
    raw = (json.loads(path.read_bytes()) for path in paths)
    return [_record(each) for each in raw if format_of(Path(each["output"]))]


def record_for_archive(archive: Path) -> Record:
    """Returns a record of the link that would turn a static library into a shared one."""
    is_cxx = re.search(rb"__gxx_personality|__cxa_|_Zn[wa]|_ZNK?St", archive.read_bytes())
    return Record(archive, (flags.linker_option("-force_load", str(archive)),), bool(is_cxx))


def record_of(path: Path, records: Sequence[Record]) -> Record | None:
    """Returns the record of the link that made a file, or `None`.

    Installing may have renamed or edited the file, so it is matched by path, then by content, and
    then by file name. Among several of that name, the most similar file counts.
    """
    path = path.resolve()
    for record in records:
        if path in (record.output.resolve(), record.import_library):
            return record
    size = path.stat().st_size
    for record in records:
        is_as_large = record.output.stat().st_size == size
        if is_as_large and cache.file_digest(record.output) == cache.file_digest(path):
            return record
    namesakes = [
        (made, record)
        for record in records
        for made in (record.output, record.import_library)
        if made and made.name == path.name
    ]
    if len(namesakes) > 1:
        namesakes.sort(key=lambda each: -_likeness(path, each[0]))
    return namesakes[0][1] if namesakes else None


def _likeness(one: Path, other: Path) -> int:
    """Counts the blocks that two files have in common at the same offset.

    Stripping a binary or editing its run path leaves its code and data where they were.
    """
    first, second = one.read_bytes(), other.read_bytes() if other.is_file() else b""
    starts = range(0, min(len(first), len(second)), _BLOCK)
    return sum(first[at : at + _BLOCK] == second[at : at + _BLOCK] for at in starts)


def _record(raw: Mapping[str, Any]) -> Record:
    arguments = [Argument(option, value, tuple(words)) for option, value, words in raw["arguments"]]
    import_library = flags.value_of(arguments, "-Wl,out-implib")
    return Record(
        Path(raw["output"]),
        tuple(each for each in arguments if each.option not in _REPLACED),
        raw["is_cxx"],
        Path(raw["cwd"], import_library).resolve() if import_library else None,
        tuple(raw["objects"]),
    )
