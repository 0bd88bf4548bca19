"""`buildtool audit`."""

import json
import textwrap
from pathlib import Path

import click

from buildtool import audit
from buildtool.audit import tags
from buildtool.audit.report import Finding, Report, counted
from buildtool.base import platforms, progress
from buildtool.base.errors import AuditError
from buildtool.base.platforms import Platform

_JSON_FORMAT = 1
_EXAMPLES = """\b
Examples:
  buildtool audit dist/*.whl
  buildtool audit libfoo.so --platform linux-aarch64
  buildtool audit libfoo.so --platform manylinux_2_28_x86_64 --json
  buildtool audit plugin-1.0-py3-none-win_amd64.whl --external 'torch*.dll'"""


@click.command(epilog=_EXAMPLES)
@click.argument(
    "paths", metavar="WHEEL|LIBRARY...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--platform",
    "platform_name",
    metavar="P",
    help="The platform, or platform tag, to hold it to. Default: the one that it is made for.",
)
@click.option(
    "--external",
    metavar="GLOB",
    multiple=True,
    help="A library or symbol that the user's machine provides. Repeats.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def command(
    paths: tuple[Path, ...], platform_name: str | None, external: tuple[str, ...], as_json: bool
) -> None:
    """Check that a wheel or a library, anyone's, will load where it claims to."""
    platform = _platform(platform_name) if platform_name else None
    reports = {}
    for path in paths:
        is_wheel = path.suffix.lower() == ".whl"
        inspect = audit.inspect_wheel if is_wheel else audit.inspect_library
        with progress.task(f"auditing {path.name}"):
            reports[path] = inspect(path, platform, external=external)
        if not as_json:
            click.echo(_as_text(path, reports[path]))
    failed = [path for path, report in reports.items() if report.findings]
    if as_json:
        results = [_as_table(path, report) for path, report in reports.items()]
        document = {"format": _JSON_FORMAT, "ok": not failed, "results": results}
        click.echo(json.dumps(document, indent=2))
    if failed:
        raise AuditError(f"the audit failed for {', '.join(path.name for path in failed)}")


def _platform(name: str) -> Platform:
    """Returns the platform for a name of buildtool's, or for a wheel's platform tag."""
    promised = [] if platforms.matching(name) else tags.promised_by([name.strip().lower()])
    return promised[0] if len(promised) == 1 else platforms.get(name)


def _as_text(path: Path, report: Report) -> str:
    verdict = counted(len(report.findings), "problem") if report.findings else "no problems"
    lines = [f"{path}: {verdict}"]
    if report.binaries:
        trusted = f", {report.trusted_symbols:,} taken on trust" if report.trusted_symbols else ""
        lines.append(
            f"  {counted(len(report.binaries), 'file')} for {' and '.join(report.platforms)};"
            f" {counted(report.resolved_symbols, 'symbol')} resolved{trusted}; audited only"
        )
    lines += [textwrap.indent(str(finding), "  ") for finding in report.findings]
    lines += [textwrap.indent(f"note: {note}", "  ") for note in report.notes]
    return "\n".join(lines)


def _as_table(path: Path, report: Report) -> dict[str, object]:
    """Returns one file's entry in the JSON output."""

    def row(finding: Finding) -> dict[str, object]:
        return {
            key: getattr(finding, key) for key in ("check", "file", "problem", "fix", "symbols")
        }

    return {
        "file": str(path),
        "ok": not report.findings,
        "checked": "audited only",
        "platforms": report.platforms,
        "binaries": report.binaries,
        "symbols": {"resolved": report.resolved_symbols, "trusted": report.trusted_symbols},
        "findings": [row(finding) for finding in report.findings],
        "notes": [row(note) for note in report.notes],
    }
