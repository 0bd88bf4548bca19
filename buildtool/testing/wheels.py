"""Chooses and runs the strongest check of a wheel that this machine allows."""

import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from buildtool import audit
from buildtool.base import cache, platforms, progress, python_abi
from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from buildtool.pack.description import Description, read_description
from buildtool.running.runners import runner_for
from buildtool.testing import from_c, gpu, in_python, pythons
from buildtool.testing.model import Verdict
from buildtool.testing.reach import reach


def check(wheel: Path, python: str | None, neighbours: Path) -> Verdict:
    """Tests a wheel in Python if possible, or else from C, or else only audits it.

    This is the implementation of `testing.test_wheel`, which describes the arguments.
    """
    description = read_description(wheel)
    if description is None:
        raise UsageError(
            f"{wheel} was not built by buildtool, so it carries no test",
            hint="`buildtool audit` checks any wheel without running it.",
        )
    _check_name(wheel)
    with progress.task(f"testing {wheel.name}"), cache.scratch() as work:
        allowed = _requires_python(wheel)
        if description.platform is None:
            python = python or pythons.version_allowed(allowed, platforms.host())
            return Verdict(
                "ran in Python", in_python.check_fallback(wheel, description, work, python)
            )
        platform = platforms.get(description.platform)
        possible, test = reach(platform), description.test
        if possible.missing:
            # A missing emulator is an error if the test could otherwise run in Python. Passing
            # would hide that the recipe's test was skipped for lack of one package.
            if pythons.has_python(platform):
                raise possible.missing
            progress.warn(str(possible.missing))

        abi = python_abi.of_wheel(wheel.name)
        if abi and possible.level != "audited only":
            python = pythons.version_for(abi, allowed, platform, python)
            if python is None:
                return _audit(wheel, f"this machine can get no Python {abi} for it", lacks=True)
        if possible.level == "ran in Python":
            python = python or pythons.version_allowed(allowed, platform)
            detail = _run(wheel, description, platform, work, python, neighbours)
            return Verdict("ran in Python", detail)
        if possible.level == "ran from C":
            if description.libraries or test.program:
                detail = from_c.check(wheel, description, runner_for(platform), work, neighbours)
                skipped = f"; no Python here to run {test.script}" if test.script else ""
                return Verdict("ran from C", f"{detail} {possible.detail}{skipped}")
            return _audit(wheel, "it has no library to load and no test program")
        return _audit(wheel, possible.detail)


def _run(
    wheel: Path,
    description: Description,
    platform: Platform,
    work: Path,
    python: str | None,
    neighbours: Path,
) -> str:
    """Tests a wheel in Python, and describes what was done.

    If the recipe has a test program and no script, the program is run as well.
    """
    runner = runner_for(platform)
    if lent := gpu.lend(wheel, description, runner, work):
        runner = lent.runner(runner)
    done = [in_python.check(wheel, description, runner, work, python, neighbours)]
    if description.test.program and not description.test.script:
        done.append(from_c.check(wheel, description, runner, work, neighbours))
    return "; ".join([*done, lent.report()] if lent else done)


def _requires_python(wheel: Path) -> SpecifierSet:
    with zipfile.ZipFile(wheel) as archive:
        folders = (f for f in zipfile.Path(archive).iterdir() if f.name.endswith(".dist-info"))
        stated = PathDistribution(next(folders)).metadata.get_all("Requires-Python") or ()
    return SpecifierSet(",".join(stated))


def _check_name(wheel: Path) -> None:
    try:
        parse_wheel_filename(wheel.name)
    except InvalidWheelFilename as error:
        raise UsageError(
            f"{error}", hint="give the file the name that it was built with."
        ) from None


def _audit(wheel: Path, reason: str, *, lacks: bool = False) -> Verdict:
    audit.audit_wheel(wheel)
    return Verdict("audited only", reason, lacks_python=lacks)
