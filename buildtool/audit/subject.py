"""What the checks look at: a set of binaries as they will be installed, and how they link up."""

import fnmatch
import functools
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from buildtool.audit import vendors
from buildtool.audit.python_api import PythonApi
from buildtool.audit.system import system_library
from buildtool.audit.system.model import SystemLibrary
from buildtool.base.platforms import Platform
from buildtool.binary.model import BinaryFile, Import
from buildtool.inputs.python.headers import dll_name

ORIGIN = re.compile(r"(\$ORIGIN|\$\{ORIGIN\}|@loader_path|@executable_path)(?=/|$)")


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    """Its path once installed, relative to the same folder as the other members'."""
    binary: BinaryFile
    allowed_exports: tuple[str, ...] = ()
    """Globs. Empty means no limit."""
    is_compiled_here: bool = False

    @functools.cached_property
    def export_names(self) -> frozenset[str]:
        return frozenset(export.name for export in self.binary.exports)

    def defines(self, symbol: Import) -> bool:
        if not symbol.name:
            return symbol.ordinal in self._ordinals
        if symbol.name not in self.export_names:
            return False
        wanted = ((symbol.name, symbol.version), (symbol.name, None))
        return not symbol.version or not self._versioned_names.isdisjoint(wanted)

    @functools.cached_property
    def _ordinals(self) -> frozenset[int | None]:
        return frozenset(export.ordinal for export in self.binary.exports)

    @functools.cached_property
    def _versioned_names(self) -> frozenset[tuple[str, str | None]]:
        return frozenset((export.name, export.version) for export in self.binary.exports)


@dataclass(frozen=True)
class NeededLibrary:
    """What answers to one entry of a binary's `needed`. Nothing does if `is_missing`."""

    name: str
    member: Member | None = None
    system: SystemLibrary | None = None
    is_external: bool = False
    """Whether it is left to the user's machine."""
    is_on_path: bool = True
    """False for a member that the loader finds only if something else has loaded it."""
    in_other_wheel: Member | None = None

    @property
    def is_missing(self) -> bool:
        return not (self.member or self.system or self.is_external)


@dataclass(frozen=True, eq=False)
class Subject:
    platform: Platform
    """Its `minimum` and `wheel_tags` are those to be checked."""
    members: tuple[Member, ...]
    external: tuple[str, ...] = ()
    """Globs for the libraries and symbols that the user's machine provides."""
    is_ours: bool = False
    """Whether buildtool's loader opens it. Anyone else's Python code may prepare the way."""
    is_foreign_wheel: bool = False
    """Whether it is a wheel that another tool made, and not a build or a loose library."""
    build_folders: tuple[Path, ...] = ()
    search_dirs: tuple[Path, ...] = ()
    """Where the build looked for libraries to bundle."""
    from_wheels: Mapping[str, Member] = field(default_factory=dict)
    """By `name_key`, the libraries that the loader takes from other wheels."""
    python: PythonApi | None = None
    """For a wheel of ours with extension modules, what its tag promises."""

    @functools.cached_property
    def native(self) -> tuple[Member, ...]:
        """The members that are built for the platform. Only one check looks at the others."""
        return tuple(member for member in self.members if fits(member.binary, self.platform))

    @functools.cached_property
    def libraries(self) -> tuple[Member, ...]:
        return tuple(member for member in self.native if member.binary.kind == "library")

    @functools.cached_property
    def programs(self) -> tuple[Member, ...]:
        return tuple(member for member in self.native if member.binary.kind == "executable")

    @functools.cached_property
    def dependencies(self) -> Mapping[Member, tuple[NeededLibrary, ...]]:
        inherited: dict[Member, set[str]] = {member: set() for member in self.native}
        found = {}
        pending = list(self.native)
        while pending:
            member = pending.pop()
            own = run_folders(member)
            folders = own + sorted(inherited[member]) if member.binary.inherits_run_paths else own
            found[member] = tuple(self._find(member, n, folders) for n in member.binary.needed)
            passed_on = inherited[member].union(own if member.binary.inherits_run_paths else ())
            for dependency in found[member]:
                if dependency.member and not passed_on <= inherited[dependency.member]:
                    inherited[dependency.member] |= passed_on
                    pending.append(dependency.member)
        return found

    def closure(self, member: Member) -> list[Member]:
        """The member, and every other that loading it brings in."""
        reached = {member: None}
        pending = [member]
        while pending:
            for dependency in self.dependencies[pending.pop()]:
                if dependency.member and dependency.member not in reached:
                    reached[dependency.member] = None
                    pending.append(dependency.member)
        return list(reached)

    def may_only_serve_programs(self, library: Member) -> bool:
        """Whether one of the programs needs a ready-made library, which Python may never open."""
        return not library.is_compiled_here and library in self._needed_by_programs

    def beside(self, member: Member, name: str) -> Member | None:
        """The member of that file name in the same folder."""
        return self._by_path.get(name_key(_beside(member, f"$ORIGIN/{name}"), self.platform))

    @functools.cached_property
    def _needed_by_programs(self) -> frozenset[Member]:
        return frozenset(member for program in self.programs for member in self.closure(program))

    @functools.cached_property
    def _by_path(self) -> Mapping[str, Member]:
        return {name_key(member.name, self.platform): member for member in self.native}

    @functools.cached_property
    def _by_name(self) -> Mapping[str, Member]:
        return {
            name_key(file_name(name), self.platform): member
            for member in self.native
            for name in (member.binary.soname or member.name, member.name)
        }

    def _find(self, needer: Member, name: str, folders: list[str]) -> NeededLibrary:
        for place in places(needer, name, folders):
            if member := self._by_path.get(name_key(place, self.platform)):
                return NeededLibrary(name, member)
        if other := self.from_wheels.get(name_key(file_name(name), self.platform)):
            return NeededLibrary(name, is_external=True, in_other_wheel=other)
        if system := system_library(self.platform, name):
            return NeededLibrary(name, system=system)
        if member := self._by_name.get(name_key(file_name(name), self.platform)):
            return NeededLibrary(name, member, is_on_path=False)
        is_python = vendors.is_python(name) and not self.is_ours
        if self.python and needer.binary.kind == "library":
            is_python = name.lower() == dll_name(self.python.abi)
        return NeededLibrary(name, is_external=is_python or matches(name, self.external))


def fits(binary: BinaryFile, platform: Platform) -> bool:
    return (binary.format, binary.arch) == (platform.binary_format, platform.arch)


def file_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def name_key(name: str, platform: Platform) -> str:
    """Equal for names that the platform's loader takes to be the same."""
    return name.lower() if platform.binary_format == "pe" else name


def matches(name: str, globs: Iterable[str]) -> bool:
    """Whether a needed library's name, or its last part, matches in either letter case."""
    spellings = (name.lower(), file_name(name).lower())
    return any(fnmatch.fnmatchcase(text, glob.lower()) for glob in globs for text in spellings)


def run_folders(member: Member) -> list[str]:
    """Those of its run paths that move with it."""
    return [_beside(member, path) for path in member.binary.run_paths if _moves_with(member, path)]


def places(needer: Member, name: str, folders: Iterable[str]) -> Iterator[str]:
    """Where the loader looks for a needed library, apart from the system's folders."""
    if needer.binary.format == "pe":
        yield _beside(needer, f"$ORIGIN/{name}")
    elif _moves_with(needer, name):
        yield _beside(needer, name)
    elif name.startswith("@rpath/") or (needer.binary.format == "elf" and "/" not in name):
        for folder in folders:
            yield posixpath.normpath(f"{folder}/{name.removeprefix('@rpath/')}")


def _moves_with(member: Member, path: str) -> bool:
    if path.startswith("@executable_path") and member.binary.kind != "executable":
        return False  # A library's program is Python, which is somewhere else.
    return ORIGIN.match(path) is not None


def _beside(member: Member, path: str) -> str:
    folder = posixpath.dirname(member.name) or "."
    return posixpath.normpath(folder + ORIGIN.sub("", path, count=1))
