"""Finds the files behind a build's needed libraries."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from buildtool.audit import vendors
from buildtool.audit.checks.tag import is_other_libc
from buildtool.audit.library import find_file
from buildtool.audit.subject import ORIGIN, file_name, fits, matches, name_key
from buildtool.audit.system import glibc, system_library
from buildtool.base import cache, reads
from buildtool.base.components import Component
from buildtool.binary.model import BinaryFile
from buildtool.binary.read import read_binary
from buildtool.compile.model import Artifact
from buildtool.inputs.model import Inputs
from buildtool.inputs.prefix import Prefix
from buildtool.plan import Plan
from buildtool.toolchain.model import Toolchain


@dataclass(frozen=True)
class Search:
    """Holds where to look for the libraries to bundle, and what is known about them."""

    plan: Plan
    inputs: Inputs
    folders: tuple[Path, ...]
    toolchain: Toolchain
    runtime_files: tuple[Path, ...] = ()
    """Libraries that were made for this package, and that go into the wheel unchanged."""
    owners: Mapping[str, Component] = field(default_factory=dict)
    """The project behind each shared library, by file name."""

    @functools.cached_property
    def from_wheels(self) -> Mapping[str, Prefix]:
        """Maps the `name_key` of each library that another wheel supplies to its prefix."""
        return {
            name_key(file, self.plan.platform): prefix
            for prefix in self.inputs.prefixes
            for file in (prefix.wheel.libraries if prefix.wheel else ())
        }

    def prefix_with(self, path: Path) -> Prefix | None:
        """Returns the prefix that contains `path`, if any does."""
        return next((each for each in self.inputs.prefixes if path.is_relative_to(each.root)), None)

    @property
    def is_prebuilt(self) -> bool:
        """Returns whether the recipe takes ready-made binaries instead of compiling them."""
        return self.plan.settings.build.system == "prebuilt"


@dataclass(eq=False)
class Node:
    """Represents a binary that goes into the wheel, as a node in the dependency graph."""

    file_name: str
    binary: BinaryFile
    is_bundled: bool = False
    dependencies: dict[str, "Node"] = field(default_factory=dict)
    """The needed libraries that also go into the wheel, by the name that this binary asks for."""

    @functools.cached_property
    def digest(self) -> str:
        """Returns the SHA-256 of the file before any patching."""
        return cache.file_digest(self.binary.path)

    def closure(self) -> list["Node"]:
        """Returns this node and all that it depends on, directly or not."""
        reached = [self]
        for node in reached:
            reached += [n for n in dict.fromkeys(node.dependencies.values()) if n not in reached]
        return reached


def find_dependencies(
    search: Search, artifacts: Sequence[Artifact]
) -> tuple[list[Node], list[Node]]:
    """Returns a node for each artifact, and a node for each library that has to be bundled.

    A library that is needed under several names gets only one node.
    """
    platform = search.plan.platform
    own = [Node(a.path.name, read_binary(a.path, platform.arch)) for a in artifacts]
    by_name = {
        name_key(file_name(name), platform): node
        for node in own
        for name in (node.binary.soname or node.file_name, node.file_name)
    }
    nodes = list(own)
    for node in nodes:
        for needed in node.binary.needed if fits(node.binary, platform) else ():
            key = name_key(file_name(needed), platform)
            if key not in by_name and (found := _find(search, node, needed)):
                same = next((other for other in nodes if _is_same_file(other, found)), None)
                by_name[key] = same or found
                if not same:
                    nodes.append(found)
            if key in by_name and (needed == key or not system_library(platform, needed)):
                node.dependencies[needed] = by_name[key]
    return own, nodes[len(own) :]


def _is_same_file(one: Node, other: Node) -> bool:
    sizes = {node.binary.path.stat().st_size for node in (one, other)}
    return len(sizes) == 1 and one.digest == other.digest


def _find(search: Search, needer: Node, needed: str) -> Node | None:
    """Returns a node for a needed library, or `None` if it must not be bundled or is not found."""
    platform, settings, name = search.plan.platform, search.plan.settings.audit, file_name(needed)
    if (
        (system_library(platform, needed) and not _replaces_the_systems(search, name))
        or name_key(name, platform) in search.from_wheels
        or is_other_libc(platform, name)
        or matches(needed, settings.external)
        or vendors.is_nvidia_driver(name)  # It must match the user's kernel module.
        or vendors.is_python(name)
        or (vendors.is_restricted(name) and not matches(name, settings.bundle))
    ):
        return None
    for candidate in _candidates(search, needer, needed):
        file = find_file(candidate, platform)
        reads.file(file or candidate)
        if file:
            binary = read_binary(file, platform.arch)
            is_for_other_libc = any(is_other_libc(platform, other) for other in binary.needed)
            if fits(binary, platform) and binary.kind != "other" and not is_for_other_libc:
                return Node(name, binary, is_bundled=True)
    return None


def _replaces_the_systems(search: Search, name: str) -> bool:
    """Returns whether a library may be bundled even though the system has one of that name.

    On Linux, an input's library is bundled, because code that was built against it must not get an
    older one from the system. The C library and the unwinder are exceptions, since a process can
    have only one of each. On Windows, only the runtime that comes with Python may be bundled.
    """
    if search.plan.platform.binary_format != "elf":
        return vendors.comes_with_python(name)
    is_core = glibc.is_part(name) or name.startswith(("libgcc_s.", "libc."))
    return not is_core and any((p.root / "lib" / name).is_file() for p in search.inputs.prefixes)


def _candidates(search: Search, needer: Node, needed: str) -> Iterator[Path]:
    """Yields the paths at which to look for a needed library, in order of preference."""
    name, home = file_name(needed), needer.binary.path.parent
    yield from (path for path in search.runtime_files if path.name == name)
    own = search.prefix_with(home)
    for folder in (*(own.library_dirs if own else ()), *search.folders, home):
        yield folder / name
    recorded = [f"{folder}/{name}" for folder in needer.binary.run_paths]
    for text in (needed, *recorded):
        path = Path(ORIGIN.sub(lambda _: str(home), text, count=1))
        if path.is_absolute():
            yield path
    # Last come the libraries that the compiler links without being asked, such as libgomp or
    # MinGW's libstdc++.
    yield from search.toolchain.library_candidates(name)
