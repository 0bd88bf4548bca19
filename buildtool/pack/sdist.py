"""Writes a project's source distribution, reproducibly and with its version frozen."""

import gzip
import io
import os
import tarfile
from collections.abc import Iterator
from pathlib import Path

from buildtool.base import files, git, process, progress
from buildtool.base.errors import UsageError
from buildtool.base.source_tree import source_files
from buildtool.inputs import lock
from buildtool.pack import metadata
from buildtool.recipe import find, version
from buildtool.recipe.model import Recipe

# Any fixed time serves, if it is after 1980, where the zip format's calendar starts.
_MODIFIED = 1_600_000_000
_RESULTS = "dist"


def write_sdist(recipe: Recipe, out: Path) -> Path:
    """Writes the recipe's sdist into the folder `out`, and returns its path."""
    _check_self_contained(recipe)
    # The sdist has to pin the inputs that its wheels were built from.
    lock.complete_lock(recipe)
    root, top = recipe.folder, f"{recipe.file_stem}-{recipe.version}"
    members: dict[str, Path | bytes] = {
        path.relative_to(root).as_posix(): path for path in _project_files(recipe, out)
    }
    members["PKG-INFO"] = metadata.core_metadata(recipe)
    members[version.FROZEN_FILE] = version.freeze(recipe.version, recipe.dirty)
    path = out / f"{top}.tar.gz"
    with (
        files.replacing(path) as temporary,
        temporary.open("wb") as output,
        gzip.GzipFile("", "wb", 6, output, mtime=_MODIFIED) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for name in sorted(members):
            _add(archive, f"{top}/{name}", members[name])
    return path


def _project_files(recipe: Recipe, out: Path) -> Iterator[Path]:
    """Yields the files that belong in the sdist.

    Those are the files that git tracks, the files that the recipe and its metadata need, and any
    others that are not ignored, hidden or a build's results.
    """
    root = recipe.folder
    tracked = _git_files(root, "--cached", "--recurse-submodules")
    untracked = set(source_files(root))
    untracked |= _folder_links(root, untracked)
    if tracked:
        untracked &= _git_files(root, "--others", "--exclude-standard")
    results = {root / _RESULTS, out} - {root, *root.parents}
    chosen = {
        path
        for path in untracked
        if results.isdisjoint(path.parents)
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
        and not (path.name.startswith(f"{recipe.file_stem}-") and path.name.endswith(".tar.gz"))
    }
    for path in sorted(chosen):
        # Bazel and Nix leave such links to their results, so this can't be an error.
        if path.is_dir() and not path.resolve().is_relative_to(root):
            progress.warn(f"{path} leads outside the project, so it is left out of the sdist")
            chosen.remove(path)
    needed = {recipe.file, root / find.PYPROJECT_FILE, lock.lock_path(recipe)}
    # PyPI refuses an sdist that lacks a declared licence file, so even ignored ones go in.
    needed |= {root / file for file in metadata.license_files(recipe)}
    for path in sorted({*tracked, *chosen, *needed, *metadata.project_files(recipe)}):
        if path.exists():
            _check_inside(path.resolve(), root, f"{path} leads")
            yield path


def _folder_links(root: Path, found: set[Path]) -> set[Path]:
    """Returns the links to folders that lie beside `found`, or in folders without files."""
    folders = {root, *(up for path in found for up in path.parents if up.is_relative_to(root))}
    links: set[Path] = set()
    pending = list(folders)
    while pending:
        folder = pending.pop()
        children = list(folder.iterdir())
        # Any other folder with files in it, such as a virtual environment, was skipped on purpose.
        if folder not in folders and any(map(Path.is_file, children)):
            continue
        for child in children:
            if child.is_dir() and child.is_symlink():
                links.add(child)
            elif child.is_dir() and child not in folders and not child.name.startswith("."):
                pending.append(child)
    return links


def _git_files(root: Path, *options: str) -> set[Path]:
    if not version.is_in_clone(root):
        return set()
    listing = process.run(
        ["git", "ls-files", "-z", *options],
        what="listing the sources",
        cwd=root,
        env=git.ENVIRONMENT,
        error=UsageError,
    )
    return {root / name for name in listing.stdout.split("\0") if name}


def _check_self_contained(recipe: Recipe) -> None:
    """Raises if the recipe names a path outside the project's folder."""
    for settings in recipe.by_platform.values():
        for name in (
            settings.build.source,
            settings.package.python,
            settings.test.script,
            *settings.build.patches,
            *settings.package.headers,
            *settings.package.data,
            *settings.package.modules,
            *settings.package.bindings,
            *(source.path or source.recipe for source in settings.inputs.values()),
            *(stub.symbols for stub in settings.stubs.values()),
            *(source for binary in settings.binaries for source in binary.sources),
        ):
            if name:
                path = Path(os.path.normpath(recipe.folder / name))
                _check_inside(path, recipe.folder, f"{recipe.file}: '{name}' is")


def _check_inside(path: Path, root: Path, subject: str) -> None:
    if not path.is_relative_to(root):
        raise UsageError(
            f"{subject} outside the project, so an sdist can't hold it",
            hint="move it into the project, or make it an input with a url or git source.",
        )


def _add(archive: tarfile.TarFile, name: str, content: Path | bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.mtime = _MODIFIED
    if isinstance(content, bytes):
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    elif content.is_file():
        status = content.stat()
        entry.size, entry.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
        with content.open("rb") as source:
            archive.addfile(entry, source)
    elif content.is_symlink():  # This links to a folder. A link to a file was stored as the file.
        target = os.path.relpath(content.resolve(), content.parent)
        entry.type, entry.linkname = tarfile.SYMTYPE, Path(target).as_posix()
        archive.addfile(entry)
