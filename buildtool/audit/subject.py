"""Models what the checks examine: binaries as they will be installed, and what each one loads."""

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
    """Describes one of the binaries being audited."""

    name: str
    """Its path once installed, relative to the same folder as the other members'."""
    binary: BinaryFile
    allowed_exports: tuple[str, ...] = ()
    """Globs for the symbols that it may export. If there are none, it may export anything."""
    is_compiled_here: bool = False

    @functools.cached_property
    def export_names(self) -> frozenset[str]:
        """Returns the names of its exported symbols, without their versions."""
        return frozenset(export.name for export in self.binary.exports)

    def defines(self, symbol: Import) -> bool:
        """Returns whether it exports the symbol, by ordinal or by name and version."""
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
    """Records what one entry of a binary's `needed` list resolves to, if anything."""

    name: str
    member: Member | None = None
    system: SystemLibrary | None = None
    is_external: bool = False
    """Whether the user's machine, Python or another wheel is expected to provide it."""
    is_on_path: bool = True
    """False for a member that the loader finds only if something else has loaded it."""
    in_other_wheel: Member | None = None

    @property
    def is_missing(self) -> bool:
        """Returns whether nothing provides the library."""
        return not (self.member or self.system or self.is_external)


@dataclass(frozen=True, eq=False)
class Subject:
    """Holds the binaries to audit for one platform, and what the checks must know about them."""

    platform: Platform
    """The platform, whose `minimum` and `wheel_tags` are the promises to check."""
    members: tuple[Member, ...]
    external: tuple[str, ...] = ()
    """Globs for the libraries and symbols that the user's machine provides."""
    is_ours: bool = False
    """Whether buildtool's loader opens it. Another package's code may set things up first."""
    is_foreign_wheel: bool = False
    """Whether it is a wheel that another tool made, and not a build or a loose library."""
    build_folders: tuple[Path, ...] = ()
    search_dirs: tuple[Path, ...] = ()
    """Where the build looked for libraries to bundle."""
    from_wheels: Mapping[str, Member] = field(default_factory=dict)
    """The libraries that the loader takes from other wheels, by `name_key`."""
    python: PythonApi | None = None
    """The Python API that the tag promises, for a wheel of buildtool's with extension modules."""

    @functools.cached_property
    def native(self) -> tuple[Member, ...]:
        """Returns the members that fit the platform. Only `architecture` checks the others."""
        return tuple(member for member in self.members if fits(member.binary, self.platform))

    @functools.cached_property
    def libraries(self) -> tuple[Member, ...]:
        """Returns the native members that are shared libraries, including extension modules."""
        return tuple(member for member in self.native if member.binary.kind == "library")

    @functools.cached_property
    def programs(self) -> tuple[Member, ...]:
        """Returns the native members that are executables."""
        return tuple(member for member in self.native if member.binary.kind == "executable")

    @functools.cached_property
    def dependencies(self) -> Mapping[Member, tuple[NeededLibrary, ...]]:
        """Maps each native member to what its needed libraries resolve to.

        A member can inherit run paths from those that load it, so it is resolved again whenever it
        gains one.
        """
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
        """Returns the member, and every other member that loading it brings in."""
        reached = {member: None}
        pending = [member]
        while pending:
            for dependency in self.dependencies[pending.pop()]:
                if dependency.member and dependency.member not in reached:
                    reached[dependency.member] = None
                    pending.append(dependency.member)
        return list(reached)

    def may_only_serve_programs(self, library: Member) -> bool:
        """Returns whether a program needs this library, and it was not compiled in this build.

        Python may never open such a library, so some of its findings are only notes.
        """
        return not library.is_compiled_here and library in self._needed_by_programs

    def beside(self, member: Member, name: str) -> Member | None:
        """Returns the member called `name` in the same folder as `member`, if there is one."""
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
        """Resolves one library that `needer` asks for, given the run paths in `folders`."""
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
    """Returns whether the binary has the platform's file format and architecture."""
    return (binary.format, binary.arch) == (platform.binary_format, platform.arch)


def file_name(name: str) -> str:
    """Returns the last part of a path that may use either kind of slash."""
    return re.split(r"[/\\]", name)[-1]


def name_key(name: str, platform: Platform) -> str:
    """Returns a key that is equal for names that the platform's loader treats as the same."""
    return name.lower() if platform.binary_format == "pe" else name


def matches(name: str, globs: Iterable[str]) -> bool:
    """Returns whether a glob matches a needed library's name or its last part, ignoring case."""
    spellings = (name.lower(), file_name(name).lower())
    return any(fnmatch.fnmatchcase(text, glob.lower()) for glob in globs for text in spellings)


def run_folders(member: Member) -> list[str]:
    """Returns the folders that the member's relative run paths, such as `$ORIGIN/..`, lead to."""
    return [_beside(member, path) for path in member.binary.run_paths if _moves_with(member, path)]


def places(needer: Member, name: str, folders: Iterable[str]) -> Iterator[str]:
    """Yields the paths where the loader looks for a needed library, except system folders."""
    if needer.binary.format == "pe":
        yield _beside(needer, f"$ORIGIN/{name}")
    elif _moves_with(needer, name):
        yield _beside(needer, name)
    elif name.startswith("@rpath/") or (needer.binary.format == "elf" and "/" not in name):
        for folder in folders:
            yield posixpath.normpath(f"{folder}/{name.removeprefix('@rpath/')}")


def _moves_with(member: Member, path: str) -> bool:
    """Returns whether `path` is relative to the member's own location."""
    if path.startswith("@executable_path") and member.binary.kind != "executable":
        return False  # For a library, the executable is Python, which is somewhere else.
    return ORIGIN.match(path) is not None


def _beside(member: Member, path: str) -> str:
    """Expands a path that starts with `$ORIGIN` or the like, using the member's folder."""
    folder = posixpath.dirname(member.name) or "."
    return posixpath.normpath(folder + ORIGIN.sub("", path, count=1))
