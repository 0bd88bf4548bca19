"""Records what a wheel was built from, so that `publish` can refuse a release of mixed sources.

The record is part of the wheel, so it holds nothing of the machine or of the checkout's location.
"""

import functools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from buildtool.base import cache, reads
from buildtool.base.digests import text_digest
from buildtool.base.reads import Read
from buildtool.inputs import lock
from buildtool.inputs.lock_file import LockedEnvironment, LockedFile, LockedRequirement, LockEntry
from buildtool.inputs.model import Inputs
from buildtool.pack.provenance.model import ABSENT, DIGEST_LENGTH, Provenance
from buildtool.pack.provenance.naming import ProjectPaths
from buildtool.pack.provenance.selection import data_groups, survey
from buildtool.plan import Plan
from buildtool.recipe.model import INPUT_REFERENCE, Recipe, Settings

_MACHINE_CODE_NAME = re.compile(r"\.(a|lib|o|obj|dll|exe|dylib|tbd|so(\.\d+)*)$", re.IGNORECASE)
_MACHINE_CODE_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def record(
    recipe: Recipe,
    plan: Plan | None,
    inputs: Inputs,
    found: Iterable[Read],
    read_folders: Sequence[Path],
) -> Provenance:
    """Returns the provenance of one platform's wheel, or with no plan, of the fallback wheel.

    `found` is everything that the build read, including files of the machine. `read_folders` are
    the folders from which the build may have read any file.
    """
    settings = plan.settings if plan else recipe.common
    project = ProjectPaths(recipe, settings)

    digest_of = functools.cache(_digest_of)

    def digests(paths: Iterable[str]) -> dict[str, str]:
        named = ((project.name(path), path) for path in paths)
        return {name: digest for name, path in named if name and (digest := digest_of(path))}

    every = list(found)
    opened = {str(recipe.file), *(path for kind, path in every if kind in ("file", "mirrored"))}
    read = digests(opened)
    # Failed lookups in surveyed folders are left out. The survey finds a new header there anyway,
    # and a build system's lookups vary from run to run.
    surveyed = tuple(os.path.join(folder, "") for folder in read_folders)
    missing = (path for kind, path in every if kind == "absent" and not path.startswith(surveyed))
    absent = _absent_rivals(project, missing, read)
    folders: dict[str, dict[str, str]] = {}
    for name in filter(None, map(project.name, _shipped_folders(plan, settings, inputs))):
        # The slash keeps this list apart from a survey of the same folder, which has other rules.
        folders[f"{name}/"] = {n: d for n, d in read.items() if n.startswith(f"{name}/")}
    for folder in dict.fromkeys(read_folders):
        if label := project.name(folder):
            sources, mentioned = survey(folder, settings.build.script or "")
            folders[label] = digests(sources)
            read |= digests(mentioned)
            listed = {path for kind, path in every if kind == "sources"}
            for pattern, paths in data_groups(opened.difference(sources), listed).items():
                if label := project.name(pattern):
                    folders[label] = digests(paths)

    globs: dict[str, dict[str, str]] = {}
    for pattern in _patterns(settings) if plan else ():
        label = project.name(recipe.folder / inputs.expand(pattern))
        if label and (matched := digests(inputs.matching_names(pattern))):
            globs[label] = matched

    grouped = Provenance(globs, folders).all_files()
    others = {name: digest for name, digest in read.items() if name not in grouped}
    return Provenance(globs, folders, absent | others, _pins(plan) if plan else {})


def pin_of(entry: LockEntry) -> tuple[str, str]:
    """Returns a label for a locked input, and the hash or commit that it is pinned to."""
    if isinstance(entry, LockedFile):
        return " ".join(filter(None, (entry.pypi, entry.platform, entry.kind))), entry.sha256
    if isinstance(entry, LockedRequirement):
        return " ".join((entry.requirement, entry.platform or "any", *entry.pythons)), entry.sha256
    if isinstance(entry, LockedEnvironment):
        return f"{', '.join(entry.conda)} for {entry.platform}", cache.digest(entry.packages)
    # The repository's address may be private, or a path on this machine.
    return f"revision {entry.rev} of repository {cache.digest(entry.git)[:8]}", entry.commit


def _absent_rivals(
    project: ProjectPaths, missing: Iterable[str], read: dict[str, str]
) -> dict[str, str]:
    """Returns the paths that the build tried in vain before it found a file of the same name.

    A header that is later created at such a path takes over, although no file that was read has
    changed.
    """
    found = {name.rpartition("/")[2] for name in read}
    names = (project.name(path) for path in missing if os.path.basename(path) in found)
    return dict.fromkeys(filter(None, names), ABSENT)


def _pins(plan: Plan) -> dict[str, str]:
    return dict(map(pin_of, lock.pins_used(plan.recipe, plan.platform.name, plan.python)))


def _patterns(settings: Settings) -> list[str]:
    """Returns the recipe's globs for sources, patches and headers."""
    sources = (pattern for binary in settings.binaries for pattern in binary.sources)
    return [*sources, *settings.build.patches, *settings.package.headers]


def _shipped_folders(plan: Plan | None, settings: Settings, inputs: Inputs) -> list[Path]:
    """Returns the folders of Python code and headers that go into the wheel whole.

    The fallback wheel ships no headers, and no Python code that comes from an input.
    """
    named = filter(None, (settings.package.python, *(settings.package.headers if plan else ())))
    usable = (
        text
        for text in (*named, *settings.package.modules)
        if plan or not INPUT_REFERENCE.match(text)
    )
    return [path for text in usable for path in inputs.matches(text) if path.is_dir()]


def _digest_of(path: str) -> str | None:
    """Returns a file's short digest, or `None` for machine code and for anything but a file.

    Prebuilt code belongs to one platform, even where each build job puts it at the same path.
    """
    if _MACHINE_CODE_NAME.search(path) or not os.path.isfile(path):
        return None
    reads.note("file", path)
    if "." not in os.path.basename(path):
        with open(path, "rb") as file:
            if file.read(4) in _MACHINE_CODE_STARTS:
                return None
    return text_digest(path)[:DIGEST_LENGTH]
