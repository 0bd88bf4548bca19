"""Finds out what this machine can build and test, and what it lacks, without using the network."""

import platform as interpreter
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from buildtool import __version__
from buildtool.base import cache, offline, platforms
from buildtool.base.errors import BuildtoolError, UsageError
from buildtool.base.platforms import Platform
from buildtool.base.redaction import redact
from buildtool.inputs import pip_config
from buildtool.inputs.conda.mirror import conda_forge_location
from buildtool.testing.reach import reach
from buildtool.toolchain import choice
from buildtool.toolchain.zig import install

_LEAST_FREE_BYTES = 1 << 30


@dataclass(frozen=True)
class Observation:
    """One line of the report of `buildtool doctor`."""

    subject: str
    status: Literal["ok", "warning", "error"]
    """An error stops every build. A warning affects only some kinds of work."""
    detail: str
    hint: str = ""


def examine() -> list[Observation]:
    """Checks the tools and settings that builds use, and then how each platform can be tested."""
    findings = [
        _try("buildtool", _installation, "warning"),
        _try("cache", _cache_space, "error"),
        _try("compiler", _embedded_compiler, "error"),
        _try("package index", _index, "error"),
        _try("conda-forge", _conda_forge, "warning"),
        _try("system compiler", _system_compiler, "warning"),
        _program("git", "git inputs, patches and versions from tags need it"),
    ]
    return findings + [_testing(platform) for platform in platforms.all_platforms().values()]


def _try(
    subject: str, probe: Callable[[], str], failure: Literal["warning", "error"]
) -> Observation:
    """Runs a probe. If it raises, the observation has the status `failure` and the error's text."""
    try:
        return Observation(subject, "ok", probe())
    except BuildtoolError as error:
        return Observation(subject, failure, error.message, error.hint)


def _installation() -> str:
    python = f"{interpreter.python_implementation()} {interpreter.python_version()}"
    return f"{__version__} on {platforms.host().name}, {python}"


def _cache_space() -> str:
    with cache.scratch() as folder:
        free = shutil.disk_usage(folder).free
    detail = f"{cache.root()}, {free / (1 << 30):.1f} GiB free"
    if free < _LEAST_FREE_BYTES:
        raise UsageError(detail, hint=f"free some space, or set {cache.DIRECTORY_VARIABLE}.")
    return detail


def _embedded_compiler() -> str:
    version = install.run(
        ["version"], what="starting zig", cwd=install.folder().parent
    ).stdout.strip()
    return f"zig {version}"


def _index() -> str:
    index = redact(pip_config.settings().get("index-url", "pip's default"))
    return f"{index} (unused: {offline.VARIABLE} is set)" if offline.is_offline() else index


def _conda_forge() -> str:
    location = conda_forge_location()
    # Show only the host, because conda keeps access tokens in the path.
    return f"mirrored at {urlsplit(location).hostname}" if "://" in location else "conda's default"


def _system_compiler() -> str:
    found = choice.create("system", platforms.host())
    program = found.compiler(is_cxx=False).program[0]
    return f"{program} ({found.description}), for --toolchain system"


def _program(name: str, use: str) -> Observation:
    if found := shutil.which(name):
        return Observation(name, "ok", found)
    return Observation(name, "warning", f"not found; {use}", f"install {name}.")


def _testing(platform: Platform) -> Observation:
    possible, subject = reach(platform), f"testing {platform.name}"
    if possible.missing:
        return Observation(subject, "warning", possible.missing.message, possible.missing.hint)
    wording = {
        "ran in Python": f"runs in Python, {possible.detail}",
        "ran from C": f"runs from C, {possible.detail}",
        "audited only": "audit only; its code cannot run here",
    }
    return Observation(subject, "ok", wording[possible.level])
