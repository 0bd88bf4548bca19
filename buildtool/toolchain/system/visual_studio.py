"""Finds MSVC outside a developer prompt, as on a CI runner."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path

from buildtool.base import cache, files, platforms, process
from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.base.text import read_text

_SAVING_SCRIPT = Path(__file__).with_suffix(".bat")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_TIMEOUT_SECONDS = 120


@functools.cache
def environment(platform: Platform) -> Mapping[str, str]:
    """Returns the variables that the newest Visual Studio's developer prompt adds or changes.

    The result is empty if no Visual Studio is installed.
    """
    vcvars = _find_vcvars()
    if vcvars is None:
        return {}
    host, target = (_ARCHITECTURES.get(p.arch, p.arch) for p in (platforms.host(), platform))
    # The path travels in a variable, out of reach of cmd's quoting rules.
    request = {
        "BUILDTOOL_VCVARS": str(vcvars),
        "BUILDTOOL_VCARCH": host if host == target else f"{host}_{target}",
    }
    with cache.scratch() as work:
        files.copy_file(_SAVING_SCRIPT, work / "save.bat")
        _run(["cmd", "/d", "/c", r".\save.bat"], work, request)
        lines = read_text(work / "variables.txt").splitlines()
    pairs = ((name.upper(), value) for name, _, value in (line.partition("=") for line in lines))
    return {
        name: value
        for name, value in pairs
        if name and name not in request and os.environ.get(name) != value
    }


def _find_vcvars() -> Path | None:
    programs = os.environ.get("PROGRAMFILES(X86)", "")
    vswhere = Path(programs, "Microsoft Visual Studio", "Installer", "vswhere.exe")
    if not programs or not vswhere.is_file():
        return None
    found = _run([vswhere, "-products", "*", "-sort", "-property", "installationPath", "-utf8"])
    scripts = (Path(line, "VC/Auxiliary/Build/vcvarsall.bat") for line in found.splitlines())
    return next(filter(Path.is_file, scripts), None)


def _run(
    command: process.Command, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> str:
    return process.run(
        command,
        what="setting up Visual Studio's compiler",
        cwd=cwd,
        env=env,
        error=UnsupportedError,
        hint="install Visual Studio's C++ tools for this target, or run from a developer prompt.",
        timeout=_TIMEOUT_SECONDS,
    ).stdout
