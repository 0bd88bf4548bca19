"""Asks setuptools what it would build on each platform. This runs setup.py, in a copy."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from buildtool.base import cache, files, platforms, process, progress
from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from buildtool.base.source_tree import source_files
from buildtool.scaffold.draft import Project

_SCRIPT = Path(__file__).with_name("describe_setup.py")
_SECONDS = 60
_SYSTEMS = {"linux": "Linux", "macos": "Darwin", "win": "Windows"}
_MACHINES = {
    ("macos", "aarch64"): "arm64",
    ("win", "aarch64"): "ARM64",
    ("win", "x86_64"): "AMD64",
}


@dataclass
class Setup:
    """What setuptools reported for each platform, and warnings for the user about it."""

    by_platform: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What `describe_setup.py` wrote. A platform for which setup.py fails is left out."""
    doubts: list[str] = field(default_factory=list)

    def get(self, key: str) -> Any:
        """Returns a value that is the same on every platform, or `None` if there is no report."""
        return next(iter(self.by_platform.values()), {}).get(key)


def run(project: Project, version: str) -> Setup:
    """Runs setup.py once for each system and architecture, and collects what it would build.

    A failure of setup.py becomes a warning. `version` is used if the project states none.
    """
    setup, failures = Setup(), dict[str, list[str]]()
    by_target: dict[tuple[str, str], list[str]] = {}
    for platform in platforms.all_platforms().values():
        by_target.setdefault(_target(platform), []).append(platform.name)
    with progress.task("asking setuptools about the project"), cache.scratch() as work:
        copy = work / "project"
        for file in filter(Path.is_file, source_files(project.folder)):
            files.copy_file(file, copy / file.relative_to(project.folder))
        for target, names in by_target.items():
            try:
                setup.by_platform |= dict.fromkeys(names, _described(copy, version, target))
            except UsageError as error:
                failures.setdefault(error.message.splitlines()[-1].strip(), []).extend(names)
        written = [
            file.relative_to(copy).as_posix()
            for file in source_files(copy)
            if not (project.folder / file.relative_to(copy)).exists()
        ]
    for cause, names in failures.items():
        where = f" for {', '.join(names)}" * bool(setup.by_platform)
        setup.doubts.append(f"setup.py failed{where}, so compare the recipe with it: {cause}")
    if written:
        setup.doubts.append(f"setup.py writes {', '.join(written[:5])}; add that to the project.")
    if commands := ", ".join(setup.get("own_commands") or ()):
        setup.doubts.append(f"setup.py has its own {commands}; add what that does to the recipe.")
    if programs := ", ".join(setup.get("programs") or ()):
        setup.doubts.append(f"setup.py ran {programs}, whose answers may suit only this machine.")
    return setup


def _target(platform: Platform) -> tuple[str, str]:
    return _SYSTEMS[platform.system], _MACHINES.get((platform.system, platform.arch), platform.arch)


def _described(copy: Path, version: str, target: tuple[str, str]) -> dict[str, Any]:
    output = copy.with_name(f"{'-'.join(target)}.json")
    command: process.Command = [
        sys.executable,
        "-BP",
        "-Wignore",
        _SCRIPT,
        output,
        version,
        *target,
    ]
    process.run(command, what="running setup.py", cwd=copy, error=UsageError, timeout=_SECONDS)
    if not output.exists():
        raise UsageError("it never calls setuptools' setup()", hint="")
    # The project's own paths become relative.
    text = output.read_text("utf-8").replace(json.dumps(str(copy.resolve()))[1:-1], ".")
    return dict(json.loads(text))
