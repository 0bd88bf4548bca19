"""Installs a wheel with the target's pip, and tests it with the target's Python."""

import os
import re
from collections.abc import Callable
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement

from buildtool.base import platforms, process, progress
from buildtool.pack.description import TEST_PREFIX, Description
from buildtool.running.runners import Runner
from buildtool.testing.environments import Environment
from buildtool.testing.pythons import SCRIPTS

_NOT_IMPORTED = "not imported: "
# These are the standard library's modules that only Windows has, or that only Windows lacks.
_ON_SOME_SYSTEMS = (
    *("_winapi", "msvcrt", "nt", "winreg", "winsound"),
    *("_curses", "fcntl", "grp", "posix", "pwd", "readline", "resource", "syslog", "termios"),
)
_HINT = "correct the library or its test, and build again."
_IMPORT_HINT = (
    "correct the code, or add what it imports to project.dependencies or to an extra."
    " A test.script takes the place of this check."
)


def check(
    wheel: Path,
    description: Description,
    runner: Runner,
    work: Path,
    version: str | None,
    neighbours: Path,
) -> str:
    """Installs the wheel in a new environment, tests it, and describes what was done.

    The test is the recipe's script. Without one, it loads every library and imports the recipe's
    Python code. `neighbours` is searched for the wheels that this one depends on.
    """
    environment = Environment(runner.platform, work / "env", version=version)
    environment.require(description.test.requires)
    environment.install(wheel, find_links=neighbours if neighbours.is_dir() else None)
    environment.use_runner(runner)
    (folder,) = environment.site_packages.glob(f"{_distribution(wheel)}.dist-info")
    if script := description.test.script:
        file = folder / f"{TEST_PREFIX}{script}"
        finished = _run(environment, description, [file], f"{script} on {wheel.name}")
        # The last lines are where a suite says how many tests it ran, and how many it skipped.
        if ending := "\n".join([*filter(str.strip, finished.output.splitlines())][-3:]):
            progress.note(f"{script} ended with:\n{process.tail(ending)}")
        done = f"{script} passed"
    else:
        loading: process.Command = [
            SCRIPTS / "load_libraries.py",
            description.import_name,
            *description.libraries,
        ]
        _run(environment, description, loading, f"loading {wheel.name}", _loading_hint)
        names = (*description.libraries, *(description.extensions or ()))
        done = f"loaded {', '.join(names) or 'the package'}"
        builds = list(zip(*description.libraries.values(), strict=False))
        # The loader picks one CUDA major, so with several, each is also opened by its path.
        for build in builds if len(builds) > 1 else ():
            paths = [environment.site_packages / name for name in build]
            opening = [SCRIPTS / "open_files.py", *paths]
            _run(environment, description, opening, f"loading {wheel.name}")
        _import_own_code(environment, description, folder, wheel)
    return f"{done} in Python {environment.base.version} {environment.runner.how}"


def check_fallback(wheel: Path, description: Description, work: Path, version: str | None) -> str:
    """Checks that a fallback wheel imports and explains itself, and describes what was done."""
    environment = Environment(platforms.host(), work / "env", version=version)
    # Its dependencies need not exist for this machine, and its explanation must not need them.
    environment.pip("install", "--no-index", "--no-deps", "--no-compile", wheel)
    checking: process.Command = [SCRIPTS / "check_fallback.py", description.import_name]
    _run(environment, description, checking, f"checking {wheel.name}")
    return f"imports, and explains that it has no library, in Python {environment.base.version}"


def _import_own_code(
    environment: Environment, description: Description, dist_info: Path, wheel: Path
) -> None:
    """Imports the package's Python modules, and fails if one of them cannot be imported.

    It only warns if a submodule lacks a conditional dependency, such as an extra, or a standard
    module that only other systems have.
    """
    requirements = map(Requirement, PathDistribution(dist_info).requires or ())
    conditional = {each.name.lower().replace("-", "_") for each in requirements if each.marker}
    importing: process.Command = [
        SCRIPTS / "import_own_code.py",
        description.import_name,
        *sorted({*conditional, *_ON_SOME_SYSTEMS}),
    ]
    what = f"importing the Python code of {wheel.name}"
    for line in _run(environment, description, importing, what, _IMPORT_HINT).stdout.splitlines():
        if line.startswith(_NOT_IMPORTED):
            progress.warn(f"the test could not import {line.removeprefix(_NOT_IMPORTED)}")


def _loading_hint(output: str) -> str:
    missing = re.search(r"No module named '(\w+)", output)
    return f"add what provides {missing[1]} to project.dependencies." if missing else _HINT


def _run(
    environment: Environment,
    description: Description,
    arguments: process.Command,
    what: str,
    hint: str | Callable[[str], str] = _HINT,
) -> process.Finished:
    """Runs the environment's Python in an empty folder, with the test's time limit."""
    own_prefix = f"{description.import_name.upper()}_"
    # With an override such as NAME_LIBRARY, the test would run some other library.
    variables: dict[str, str | None] = {
        name: None
        for name in os.environ
        if name.startswith(own_prefix) and name.endswith("LIBRARY")
    }
    variables |= environment.runner.program_search([environment.python.parent])
    empty = environment.folder.with_name("run")
    empty.mkdir(exist_ok=True)
    return environment.run(
        ["-u", "-X", "faulthandler", *arguments],
        cwd=empty,
        env=variables,
        timeout=description.test.timeout,
        what=f"{what} {environment.runner.how}",
        hint=hint,
    )


def _distribution(wheel: Path) -> str:
    return "-".join(wheel.name.split("-")[:2])
