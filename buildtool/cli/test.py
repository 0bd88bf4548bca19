"""`buildtool test`."""

import glob
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from buildtool import testing
from buildtool.base import offline, parallel
from buildtool.base.errors import EXPECTED, BuildtoolError, TestError, UsageError, reportable
from buildtool.cli.display import format_table

_Outcome = testing.Verdict | BuildtoolError

_EXAMPLES = """\b
Examples:
  buildtool test dist                           every wheel in the folder
  buildtool test dist/*win_amd64.whl            on Linux, under Wine
  buildtool test --python 3.9 --require-run dist/*.whl"""


@click.command("test", epilog=_EXAMPLES)
@click.argument("names", nargs=-1, required=True, metavar="WHEEL...")
@click.option("--python", metavar="X.Y", help="The Python to test with, where the wheel suits it.")
@click.option("--require-run", is_flag=True, help="Fail if a wheel could only be audited.")
@click.option("--offline", "is_offline", is_flag=True, help="Use only what is in the cache.")
@click.option("--json", "as_json", is_flag=True, help="Write the results to stdout as JSON.")
def command(
    names: tuple[str, ...], python: str | None, require_run: bool, is_offline: bool, as_json: bool
) -> int:
    """Install wheels on their targets and run their tests.

    Other platforms' wheels run under qemu or Wine. Each result says how far the wheel was
    checked: ran in Python, ran from C, or audited only.
    """
    if python is not None and not re.fullmatch(r"3\.[0-9]+t?", python):
        raise UsageError(f"--python {python} is not a minor version", hint="write it like 3.12.")
    if is_offline:
        offline.go_offline()
    wheels = _find_wheels(names)
    outcomes = parallel.map_parallel(lambda wheel: _test(wheel, python, require_run), wheels)

    if require_run:
        outcomes = _with_one_run_each(wheels, outcomes)

    rows = [("wheel", "checked", "")]
    for wheel, outcome in zip(wheels, outcomes, strict=True):
        if isinstance(outcome, BuildtoolError):
            click.echo(f"error: {outcome}", err=True)
            rows.append((wheel.name, "FAILED", ""))
        else:
            rows.append((wheel.name, outcome.level, outcome.detail))
    if as_json:
        click.echo(json.dumps({"results": list(map(_as_json, wheels, outcomes))}, indent=2))
    click.echo(format_table(rows), err=as_json)
    return next((each.exit_code for each in outcomes if isinstance(each, BuildtoolError)), 0)


def _find_wheels(names: Sequence[str]) -> list[Path]:
    """Expands files, folders and globs into absolute paths of wheels, without repeats."""
    wheels: list[Path] = []
    for name in names:
        if Path(name).is_dir():
            found = list(Path(name).glob("*.whl"))
        else:
            # Windows shells leave globs to the program.
            found = [Path(name)] if Path(name).exists() else list(map(Path, glob.glob(name)))
        if not found:
            raise UsageError(f"no wheel at {name}", hint="`buildtool build` writes them to dist.")
        wheels += sorted(wheel.absolute() for wheel in found)
    return list(dict.fromkeys(wheels))


def _test(wheel: Path, python: str | None, require_run: bool) -> _Outcome:
    """Tests one wheel. An error is returned and not raised, so that the others are still tested."""
    try:
        verdict = testing.test_wheel(wheel, python=python)
    except EXPECTED as error:
        return reportable(error)
    # A missing Python is not yet a failure. On a platform that conda lacks, a CI job has one Python
    # and cannot run the wheels for the others. `_with_one_run_each` judges those wheels.
    if require_run and verdict.level == "audited only" and not verdict.lacks_python:
        return _not_run(wheel, verdict)
    return verdict


def _with_one_run_each(wheels: Sequence[Path], outcomes: Sequence[_Outcome]) -> list[_Outcome]:
    """Returns the outcomes, with a failure for each wheel that `--require-run` cannot excuse.

    A wheel whose Python is missing is excused only if the same project has a wheel for the same
    platform whose Python was not missing.
    """

    def family(wheel: Path) -> tuple[str, str]:
        return wheel.name.split("-")[0], wheel.name.split("-")[-1]

    pairs = list(zip(wheels, outcomes, strict=True))
    lacking = {w for w, o in pairs if isinstance(o, testing.Verdict) and o.lacks_python}
    run = {family(wheel) for wheel in wheels if wheel not in lacking}
    return [
        _not_run(w, o) if isinstance(o, testing.Verdict) and family(w) not in run else o
        for w, o in pairs
    ]


def _not_run(wheel: Path, verdict: testing.Verdict) -> TestError:
    return TestError(
        f"{wheel.name} was not run: {verdict.detail}",
        hint="`buildtool doctor` shows what this machine can run.",
    )


def _as_json(wheel: Path, outcome: _Outcome) -> dict[str, Any]:
    if isinstance(outcome, BuildtoolError):
        error = {"exit_code": outcome.exit_code, "message": outcome.message, "hint": outcome.hint}
        return {"file": str(wheel), "checked": None, "detail": "", "error": error}
    return {"file": str(wheel), "checked": outcome.level, "detail": outcome.detail, "error": None}
