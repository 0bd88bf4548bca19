"""The findings of an audit, and the report that collects them."""

from dataclasses import dataclass

from buildtool.base.errors import AuditError

_FINDINGS_SHOWN = 20


@dataclass(frozen=True)
class Finding:
    """Describes one problem that a check found in a file, and how to fix it."""

    check: str
    file: str
    problem: str
    """The rest of a sentence that starts with `file`, such as "needs libfoo.so"."""
    fix: str
    symbols: tuple[str, ...] = ()
    """Every symbol concerned, since `problem` may name only the first few."""
    is_note: bool = False
    """Whether it is only a note, which is shown but does not fail the audit."""

    def __str__(self) -> str:
        return f"[{self.check}] {self.file} {self.problem}\n  Fix: {self.fix}"


@dataclass(frozen=True)
class Report:
    """Holds the outcome of an audit, which has passed if `findings` is empty."""

    platforms: tuple[str, ...]
    """The platforms checked against: none for a pure Python wheel, two for a universal one."""
    binaries: tuple[str, ...]
    findings: tuple[Finding, ...]
    notes: tuple[Finding, ...]
    resolved_symbols: int
    trusted_symbols: int
    """The number of imports taken on trust, because their library's exports are not known."""

    def raise_for_findings(self, subject: str) -> None:
        """Raises `AuditError` if there are findings. `subject` names what was audited."""
        if not self.findings:
            return
        count = len(self.findings)
        lines = [line for f in self.findings[:_FINDINGS_SHOWN] for line in str(f).splitlines()]
        if count > _FINDINGS_SHOWN:
            lines.append(f"and {count - _FINDINGS_SHOWN} more")
        heading = f"the audit of {subject} found {counted(count, 'problem')}"
        raise AuditError("\n  ".join((heading, *lines)))


def counted(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 symbol" or "2,000 symbols"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
