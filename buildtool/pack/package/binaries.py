"""Places a wheel's binaries, and records what the loader must know before it opens one."""

import mmap
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from buildtool.audit.model import Audited
from buildtool.base.errors import UsageError
from buildtool.binary.read import read_binary
from buildtool.compile.link.symbols import pdb_of
from buildtool.compile.model import Compiled
from buildtool.generate import hook
from buildtool.loader.manifest import Build, File, GpuImage
from buildtool.pack.archive import WheelFile
from buildtool.pack.package import c_projects, gpu_code, layout
from buildtool.plan import Plan

# These names go into CMake and pkg-config files, and onto command lines.
_PLAIN_FILE_NAME = re.compile(r"\w[\w.+-]*", re.ASCII)
_PLAIN_FOLDER = re.compile(r"[\w.+/-]*", re.ASCII)


def binary_members(plan: Plan, compiled: Compiled, audited: Audited) -> Iterator[WheelFile]:
    """Yields the built and bundled binaries, their import libraries, and a debug build's PDBs."""
    pdbs = {path.name: path for path in compiled.debug_files if plan.is_debug}
    for artifact in audited.artifacts:
        place = plan.binary_folder(artifact.cuda, artifact.place)
        yield WheelFile(place, artifact.path, artifact.kind.is_runnable)
        if pdb := pdbs.get(pdb_of(artifact.path).name):
            yield WheelFile(posixpath.join(posixpath.dirname(place), pdb.name), pdb)
        if artifact.import_library and artifact.kind.is_library and artifact.is_listed:
            place = plan.binary_folder(artifact.cuda, f"{artifact.name}.lib")
            yield WheelFile(place, artifact.import_library)
    for bundled in audited.bundled:
        yield WheelFile(plan.binary_folder(bundled.cuda, bundled.path.name), bundled.path)


def describe_build(plan: Plan, audited: Audited, major: int | None) -> Build:
    """Returns the manifest's record of the binaries for one CUDA major.

    Raises if a binary's name is not safe in CMake and pkg-config files.
    """
    artifacts = [each for each in audited.artifacts if each.cuda == major]
    bundled = [each.path for each in audited.bundled if each.cuda == major]
    paths = {**{each.name: each for each in bundled}, **{a.place: a.path for a in artifacts}}
    direct = _direct_needs(paths)

    may_have_stubs = any(each.stubs for each in plan.settings.binaries)

    def describe(place: str, lists_stubs: bool) -> File:
        path = paths[place]
        has_hook, image_sets = _scan(path) if may_have_stubs else (False, [])
        gpu_code.warn_of_gaps(plan, path.name, image_sets)
        return File(
            size=path.stat().st_size,
            needs=_in_load_order(place, direct, {place})[:-1],
            is_bundled=path in bundled,
            has_stubs=lists_stubs or has_hook,
            gpu_code=image_sets,
        )

    files = {path.name: describe(path.name, lists_stubs=False) for path in bundled}
    for artifact in artifacts:
        if not _PLAIN_FILE_NAME.fullmatch(artifact.path.name) or not _PLAIN_FOLDER.fullmatch(
            artifact.folder
        ):
            raise UsageError(
                f"{plan.recipe.file}: '{artifact.name}' has the file name {artifact.place!r}",
                hint="give it a name of ASCII letters, digits, '_', '.', '+' and '-'.",
            )
        listed = artifact.kind.listed_in(plan.settings)
        lists_stubs = any(each.stubs for each in listed if each.name == artifact.name)
        files[artifact.place] = describe(artifact.place, lists_stubs)
    libraries = {a.name: a.place for a in artifacts if a.kind.is_library and a.is_listed}
    return Build(
        cuda=major or 0,
        folder=plan.binary_folder(major),
        share=layout.share_folder(plan, major),
        files=files,
        libraries=libraries,
        executables={each.name: each.path.name for each in artifacts if each.kind.is_runnable},
        extensions={
            plan.recipe.module_of(each): plan.place_of(each) for each in plan.settings.extension
        },
        link_arguments=c_projects.link_arguments(plan.platform, libraries),
    )


def _direct_needs(paths: Mapping[str, Path]) -> dict[str, list[str]]:
    """Returns the siblings that each file links directly.

    The argument and the result both name files by their paths from the folder of the binaries.
    """
    # Reading a large library is slow, and a lone one has no sibling to need.
    if len(paths) == 1:
        return {place: [] for place in paths}
    siblings = {path.name.lower(): place for place, path in paths.items()}
    needs = {}
    for place, path in paths.items():
        names = (PurePosixPath(each).name.lower() for each in read_binary(path).needed)
        needs[place] = [siblings[name] for name in names if name in siblings]
    return needs


def _in_load_order(file: str, direct: Mapping[str, list[str]], seen: set[str]) -> list[str]:
    """Returns the unseen files that `file` needs, dependencies first, and then `file` itself."""
    order = []
    for need in direct[file]:
        if need not in seen:
            seen.add(need)
            order += _in_load_order(need, direct, seen)
    return [*order, file]


def _scan(path: Path) -> tuple[bool, list[list[GpuImage]]]:
    """Returns whether the file has the loader's hook, and its GPU code."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(hook.SYMBOL.encode()) >= 0, gpu_code.image_sets(content)
