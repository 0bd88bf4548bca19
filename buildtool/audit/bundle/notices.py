"""Finds the licence notices of a bundled library."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from buildtool.audit.bundle.search import Node, Search
from buildtool.base import cache, process, progress, reads
from buildtool.base.components import Component
from buildtool.freshness import states
from buildtool.inputs.licenses import notices_among_libraries

_NAME = re.compile(r"(?P<name>.+?)(\.so\.?(?P<a>[\d.]*)|\.?(?P<b>[\d.]*)\.dylib|\.dll|)", re.I)
# How many folders to search, from the library's own upwards. This reaches PREFIX from
# PREFIX/lib/x86_64/libfoo.so.
_MAX_DEPTH = 3
_PACKAGED_NOTICES = ("*.dist-info", "*.dist-info/licenses", "info/licenses", "licenses")


def component(search: Search, node: Node) -> Component:
    """Returns the SBOM entry of a bundled library, with its licence notices.

    If `search.owners` lacks the library, it asks dpkg, and failing that searches the folders around
    the file. It warns if that finds no notice.
    """
    path = reads.resolved(node.binary.path)
    if owner := search.owners.get(node.file_name) or search.owners.get(path.name):
        return replace(owner, role="bundled", sha256=node.digest)
    parts = _NAME.fullmatch(path.name)
    name = parts["name"] if parts else path.name
    version = (parts and (parts["a"] or parts["b"])) or "unknown"
    if package := _debian_package(path):
        package_name, version = package
        found = [
            file for file in [Path("/usr/share/doc", package_name, "copyright")] if file.exists()
        ]
    else:
        beside = notices_among_libraries(path.parent)
        found = [file for file in beside if file.name.lower().startswith(name.lower())]
        found = found or next(filter(None, (_notices(f, name) for f in _homes(search, path))), [])
    if not found:
        progress.warn(
            f"found no licence notice for the bundled {path}; save its terms as"
            f" {own_notice(node)}, and the wheel will carry them"
        )
    return Component(name, version, "bundled", sha256=node.digest, license_files=tuple(found))


def own_notice(node: Node) -> Path:
    """Returns the path at which the user is told to save a missing notice."""
    path = node.binary.path.resolve()
    return path.with_name(f"{path.name}.LICENSE")


def _homes(search: Search, library: Path) -> Iterator[Path]:
    """Yields the library's folder and its parents, while they are likely to belong to it alone."""
    inputs = {folder.resolve() for folder in search.inputs.folders.values()}
    # A notice in the recipe's folder is the project's own.
    shared = (
        search.plan.recipe.folder.resolve(),
        cache.root().resolve(),
        Path(os.path.expanduser("~")),
    )
    is_in_input = not inputs.isdisjoint(library.parents)
    for folder in library.parents if is_in_input else library.parents[:_MAX_DEPTH]:
        if any(other.is_relative_to(folder) for other in shared):
            return
        yield folder
        if folder in inputs:
            return


def _notices(folder: Path, name: str) -> list[Path]:
    """Returns the notices for the library `name` in a folder, and in its usual subfolders."""
    stem = re.sub(r"^lib|[-\d]+$", "", name).lower()
    folders = [
        folder,
        *(found for glob in _PACKAGED_NOTICES for found in _matches(folder, glob)),
    ]
    for shared in ("share/licenses", "share/doc"):
        packages = _matches(folder, f"{shared}/*")
        folders += [p for p in packages if len(packages) == 1 or stem in p.name.lower()]
    return [file for place in folders for file in notices_among_libraries(place)]


def _matches(folder: Path, pattern: str) -> list[Path]:
    return [folder / name for name in states.glob_matches(folder, pattern)]


def _debian_package(library: Path) -> tuple[str, str] | None:
    """Returns the name and version of the Debian package that installed the library, if any did."""
    text = library.as_posix()
    if not text.startswith(("/usr/lib", "/lib")) or not shutil.which("dpkg-query"):
        return None

    def query(*arguments: str) -> str:
        return process.run(["dpkg-query", *arguments], what="asking dpkg", check=False).stdout

    # Packages may still list /usr/lib's files under /lib.
    owner = query("--search", text, text.removeprefix("/usr")).partition(": ")[0]
    if not owner:
        return None
    return owner.partition(":")[0], query("--show", "--showformat=${Version}", owner)
