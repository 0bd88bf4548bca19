"""The test stage: runs what was built, on its own platform or an emulation of it."""

from pathlib import Path

from buildtool.testing import wheels
from buildtool.testing.model import Verdict

__all__ = ["Verdict", "test_wheel"]


def test_wheel(
    wheel: Path,
    *,
    python: str | None = None,  # noqa: PT028
    neighbours: Path | None = None,  # noqa: PT028
) -> Verdict:
    """Checks a wheel as far as this machine can. `python` is a version, such as "3.9".

    The wheels that it depends on are looked for in `neighbours`, or else beside it.
    Raises `TestError` with the test's output, or `AuditError` where only the audit is possible.
    """
    return wheels.check(wheel, python, neighbours or wheel.parent)
