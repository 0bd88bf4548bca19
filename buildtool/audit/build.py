"""The audit stage: bundles what a build needs, and fails it unless the result will load."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from buildtool.audit.bundle import bundle
from buildtool.audit.bundle.search import Search
from buildtool.audit.checks import run_checks
from buildtool.audit.model import Audited
from buildtool.audit.python_api import api_of
from buildtool.audit.report import Finding, counted
from buildtool.audit.subject import Member, Subject, file_name, name_key
from buildtool.base import cache, progress
from buildtool.base.errors import AuditError
from buildtool.binary.model import BinaryError
from buildtool.binary.read import read_binary
from buildtool.compile.model import Artifact, Compiled
from buildtool.inputs.model import Inputs
from buildtool.inputs.prefix import Prefix
from buildtool.plan import Plan
from buildtool.toolchain.model import Toolchain


def audit_build(plan: Plan, toolchain: Toolchain, inputs: Inputs, compiled: Compiled) -> Audited:
    """Bundles the libraries that the compiled binaries need, and runs every check on the result.

    Each CUDA major's binaries are handled as a group of their own. Notes become warnings, and any
    other findings are raised together as one `AuditError`.
    """
    search = _search(plan, toolchain, inputs, compiled)
    majors = dict.fromkeys(artifact.cuda for artifact in compiled.artifacts)
    with progress.task("auditing"):
        try:
            groups = [
                bundle(search, [a for a in compiled.artifacts if a.cuda == m]) for m in majors
            ]
            subjects = [_subject(search, group) for group in groups]
        except BinaryError as error:
            raise AuditError(error.message, hint=error.hint) from None
        report = run_checks(subjects, _check_size(plan, subjects))
    progress.log(
        f"resolved {counted(report.resolved_symbols, 'symbol')};"
        f" {report.trusted_symbols} more come from libraries with no list of exports"
    )
    for note in report.notes:
        progress.warn(str(note))
    report.raise_for_findings(f"{plan.recipe.name} for {plan.platform.name}")
    return Audited(
        tuple(artifact for group in groups for artifact in group.artifacts),
        tuple(bundled for group in groups for bundled in group.bundled),
        tuple(dict.fromkeys(component for group in groups for component in group.components)),
        _from_wheels(search, [member for subject in subjects for member in subject.members]),
    )


def _search(plan: Plan, toolchain: Toolchain, inputs: Inputs, compiled: Compiled) -> Search:
    """Collects the places in which to look for libraries to bundle."""
    prefixes = inputs.prefixes
    folders = (
        *inputs.paths(plan.settings.audit.search_dirs),
        *compiled.search_dirs,
        *(folder for each in prefixes for folder in (*each.library_dirs, *each.search_dirs)),
    )
    as_they_are = (*compiled.runtime_files, *(p for each in prefixes for p in each.runtime_files))
    owners = {name: owner for each in prefixes for name, owner in each.dependency.owners.items()}
    distinct = tuple(dict.fromkeys(folders))
    return Search(plan, inputs, distinct, toolchain, as_they_are, {**owners, **compiled.owners})


def _from_wheels(search: Search, members: Sequence[Member]) -> dict[str, Prefix]:
    """Maps each library that a member needs from another wheel to that wheel's prefix."""
    platform = search.plan.platform
    needed = {name_key(file_name(n), platform) for each in members for n in each.binary.needed}
    return {
        file: prefix
        for prefix in search.inputs.prefixes
        for file in (prefix.wheel.libraries if prefix.wheel else ())
        if name_key(file, platform) in needed
    }


def _subject(search: Search, group: Audited) -> Subject:
    """Describes one CUDA major's binaries and bundled libraries as they will be installed."""
    plan, cuda = search.plan, group.artifacts[0].cuda

    # Messages leave out the folders that all the binaries are in.
    package = f"/{plan.recipe.import_name}"
    folders_used = [f"{package}/{plan.binary_folder(cuda, a.folder)}" for a in group.artifacts]
    start = posixpath.commonpath([f"{package}/lib", *map(posixpath.normpath, folders_used)])

    def member(path: Path, artifact: Artifact | None = None) -> Member:
        place = plan.binary_folder(cuda, artifact.place if artifact else path.name)
        name, binary = (
            posixpath.relpath(f"{package}/{place}", start),
            read_binary(path, plan.platform.arch),
        )
        if artifact is None:
            return Member(name, binary)
        return Member(name, binary, artifact.exports, not search.is_prebuilt)

    own = [member(each.path, each) for each in group.artifacts]
    supplied = {
        key: Member(key, read_binary(prefix.root / "lib" / file))
        for key, prefix in search.from_wheels.items()
        for file in (prefix.wheel.libraries if prefix.wheel else ())
        if name_key(file, plan.platform) == key
    }
    folders = [cache.root(), plan.recipe.folder, *search.inputs.folders.values()]
    if plan.is_debug:
        folders = []  # A debugger needs those paths, and such a wheel is never published.
    return Subject(
        plan.platform,
        (*own, *(member(bundled.path) for bundled in group.bundled)),
        plan.settings.audit.external,
        is_ours=True,
        build_folders=tuple(path for f in folders for path in (f.absolute(), f.resolve())),
        search_dirs=search.folders,
        from_wheels=supplied,
        python=api_of(plan.python, plan.platform),
    )


def _check_size(plan: Plan, subjects: list[Subject]) -> Iterator[Finding]:
    """Reports binaries that together exceed the recipe's `size-budget-mib`."""
    budget = plan.settings.build.size_budget_mib
    sizes = {m.name: m.binary.path.stat().st_size / (1 << 20) for s in subjects for m in s.members}
    if budget is not None and sum(sizes.values()) > budget:
        largest = max(sizes, key=sizes.__getitem__)
        yield Finding(
            "size",
            largest,
            f"is {sizes[largest]:,.1f} MiB, and the binaries total {sum(sizes.values()):,.1f} MiB,"
            f" over the budget of {budget} MiB",
            "narrow `exports`, drop GPU architectures, or raise [build] size-budget-mib.",
        )
