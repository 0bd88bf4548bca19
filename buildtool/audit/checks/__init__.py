"""Each check is one function from a `Subject` to its findings."""

from collections.abc import Callable, Iterable, Sequence

from buildtool.audit import symbols
from buildtool.audit.checks import hygiene, libraries, loading, process, tag, undefined
from buildtool.audit.report import Finding, Report
from buildtool.audit.subject import Subject

CHECKS: tuple[Callable[[Subject], Iterable[Finding]], ...] = (
    loading.architecture,
    tag.glibc_version,
    tag.c_library,
    tag.macos_version,
    tag.macos_functions,
    libraries.cuda_links,
    libraries.relays,
    libraries.microsoft_runtime,
    libraries.pythons_runtime,
    libraries.missing_libraries,
    libraries.unreachable_libraries,
    undefined.undefined_symbols,
    loading.executable_stack,
    loading.page_alignment,
    loading.code_signature,
    loading.duplicate_run_paths,
    process.static_tls,
    process.flushed_subnormals,
    hygiene.leaked_exports,
    hygiene.leaked_runtime,
    hygiene.run_paths,
    hygiene.build_paths,
)


def run_checks(subjects: Sequence[Subject], earlier: Iterable[Finding] = ()) -> Report:
    """Runs every check on each subject, and returns one report without repeated findings.

    `earlier` holds the findings about the container, such as a wheel, to include in the report.
    """
    found = [*earlier, *(f for subject in subjects for check in CHECKS for f in check(subject))]
    unique = list(dict.fromkeys(found))
    resolutions = [symbols.resolution(subject) for subject in subjects]
    return Report(
        platforms=tuple(dict.fromkeys(subject.platform.name for subject in subjects)),
        binaries=tuple(dict.fromkeys(m.name for subject in subjects for m in subject.members)),
        findings=tuple(finding for finding in unique if not finding.is_note),
        notes=tuple(finding for finding in unique if finding.is_note),
        resolved_symbols=sum(resolution.resolved for resolution in resolutions),
        trusted_symbols=sum(resolution.trusted for resolution in resolutions),
    )
