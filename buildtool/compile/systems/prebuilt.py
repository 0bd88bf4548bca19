"""Implements `system = "prebuilt"`, which ships binaries that were built elsewhere as they are."""

import posixpath
from pathlib import Path

from buildtool.base import cache, files, reads
from buildtool.base.errors import UsageError
from buildtool.binary.model import BinaryFile
from buildtool.compile.model import Artifact, Compiled, Job
from buildtool.compile.systems import locate
from buildtool.recipe.kinds import exports_of, kind_of
from buildtool.recipe.model import Binary, Extension


def collect(job: Job) -> Compiled:
    """Finds the file for each of the recipe's binaries, and returns them without linking."""
    found = [(wanted, _find(job, wanted)) for wanted in job.plan.settings.binaries]
    artifacts = tuple(as_it_is(job, wanted, file) for wanted, file in found)
    folders = dict.fromkeys(file.path.parent for _, file in found)
    return Compiled(artifacts, search_dirs=tuple(folders))


def as_it_is(
    job: Job, wanted: Binary, file: BinaryFile, *, copy: bool = False, place: str | None = None
) -> Artifact:
    """Returns the artifact for a binary that we did not link, named as its dependants expect.

    With `copy`, the file is always copied into the cache. `place` is a plugin's path, as in
    `LinkTarget`. Raises if the binary needs something that only our link can add, such as stubs.
    """
    if wanted.stubs or wanted.enzyme or wanted.sources or isinstance(wanted, Extension):
        raise UsageError(
            f"{job.plan.recipe.file}: '{wanted.name}' is an extension or lists sources, stubs or"
            f" Enzyme steps, but {file.path.name} was not linked by buildtool's compiler",
            hint="build it from source with $CC, or link `buildtool stubgen`'s archive into it.",
        )
    path, (folder, name) = file.path, posixpath.split(place or locate.name_when_loaded(file))
    if copy or name != path.name:
        key = cache.digest(name, cache.file_digest(path))
        path = cache.entry("renamed", key, lambda to: files.copy_file(file.path, to / name)) / name
    return Artifact(
        wanted.name,
        path,
        kind_of(wanted),
        cuda=job.generated.cuda,
        import_library=_import_library(file),
        exports=exports_of(wanted),
        folder=folder,
    )


def _find(job: Job, wanted: Binary) -> BinaryFile:
    matches = job.inputs.matches(locate.pattern_of(wanted))
    for path in matches:
        reads.file(path)
    found = locate.candidates(wanted, matches, job.plan.platform)
    where = f"for {job.plan.recipe.file}"
    return locate.only(wanted, found, matches, where=where, error=UsageError)


def _import_library(file: BinaryFile) -> Path | None:
    """Returns a DLL's import library, from its own folder or from the `lib` beside that."""
    if (file.format, file.kind) != ("pe", "library"):
        return None
    stem = file.path.stem
    for folder in (file.path.parent, file.path.parent.parent / "lib"):
        for name in (f"{stem}.lib", f"{stem}.dll.a", f"lib{stem}.dll.a"):
            reads.file(folder / name)
            # A static library can have the same name, but does not mention the DLL.
            if (folder / name).is_file() and file.path.name.encode() in (
                folder / name
            ).read_bytes():
                return folder / name
    return None
