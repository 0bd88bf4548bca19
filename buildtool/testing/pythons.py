"""Finds, or sets up once, the CPython that a platform's test environments are made from."""

import json
import shlex
import sys
import sysconfig
import venv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pip
from packaging.specifiers import SpecifierSet

from buildtool.base import cache, files, platforms, python_abi
from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.inputs import conda, pins
from buildtool.inputs.python.headers import conda_specs
from buildtool.running.runners import Runner

DEFAULT_VERSION = "3.12"
_RUNNING_VERSION = python_abi.running().version
_RUNNING = Path(getattr(sys, "_base_executable", sys.executable))
_FORMAT = 1
_ANY = python_abi.PythonAbi(python_abi.OLDEST_MINOR, is_stable=True)

SCRIPTS = Path(__file__).with_name("scripts")

ISOLATION: Mapping[str, str | None] = {
    **dict.fromkeys(("PYTHONHOME", "PYTHONPATH", "PYTHONSTARTUP", "PYTHONOPTIMIZE")),
    **dict.fromkeys(("PYTHONWARNINGS", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")),
    **dict.fromkeys(("VIRTUAL_ENV", "CONDA_PREFIX", "__PYVENV_LAUNCHER__")),
    "PYTHONNOUSERSITE": "1",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
}
"""Environment changes that hide the user's Python settings from the target. `None` unsets."""


@dataclass(frozen=True)
class Python:
    """An installed CPython for a platform, from which test environments are made."""

    platform: Platform
    version: str
    """Such as "3.12", or "3.14t" for a free-threaded one."""
    executable: Path
    pip: Path
    """The folder of a pip package that this Python can run."""
    site_packages: Path
    """Relative to an environment's folder."""

    def describe(self, runner: Runner) -> "Traits":
        """Returns this Python's markers and platform tags. It is run once, and they are cached."""

        def probe(entry: Path) -> None:
            command = [self.executable, SCRIPTS / "describe_python.py", self.pip.parent]
            files.write_file(entry / "traits.json", runner.run(command, env=ISOLATION).stdout)

        key = cache.digest(_FORMAT, self, self.executable.stat().st_mtime_ns)
        recorded = cache.entry("python-traits", key, probe) / "traits.json"
        return Traits(**json.loads(recorded.read_bytes()))


@dataclass(frozen=True)
class Traits:
    """What decides which requirements and which wheels apply to a Python."""

    markers: dict[str, str]
    platform_tags: list[str]


def has_python(platform: Platform) -> bool:
    """Returns whether a Python for the platform is available: conda-forge's, or the running one."""
    return platform.run.conda_python or platform == platforms.host()


def version_for(
    abi: python_abi.PythonAbi, allowed: SpecifierSet, platform: Platform, asked: str | None
) -> str | None:
    """Returns the Python version in which to test a wheel for `abi`, or `None` if none is at hand.

    It prefers `asked`, then the running Python, then the default version. `allowed` is the wheel's
    `requires-python`.
    """
    running = python_abi.running() if platform == platforms.host() else None
    first = (python_abi.parse(asked or ""), running, python_abi.parse(DEFAULT_VERSION))
    for each in filter(None, (*first, *python_abi.supported(platform))):
        is_pinned = pins.conda_packages(conda_specs(each), platform.conda_subdir)
        can_install = platform.run.conda_python and (is_pinned or each.version == asked)
        if abi.serves(each) and each.is_in(allowed) and (each == running or can_install):
            return each.version
    return None


def version_allowed(allowed: SpecifierSet, platform: Platform) -> str | None:
    """Returns the Python version in which to test a wheel that has no extension module.

    Returns `None`, which stands for the usual Python, if `allowed` includes that one or if no
    allowed version is available.
    """
    usual = _RUNNING_VERSION if platform == platforms.host() else DEFAULT_VERSION
    if python_abi.named(usual).is_in(allowed):
        return None
    return version_for(_ANY, allowed, platform, None)


def find_python(platform: Platform, version: str | None = None) -> Python:
    """Returns a Python for the platform, installing conda-forge's into the cache if necessary.

    The running Python is used where it fits, since it needs no download.
    """
    if platform == platforms.host() and version in (None, _RUNNING_VERSION):
        return _running_python(platform)
    if not platform.run.conda_python:
        raise UnsupportedError(
            f"conda-forge has no CPython for {platform.name}",
            hint=f"run buildtool with that Python on a {platform.name} machine.",
        )
    chosen = version or DEFAULT_VERSION
    specs = conda_specs(python_abi.parse(chosen) or python_abi.named(chosen))

    def install(prefix: Path) -> None:
        conda.create(prefix, specs, platform=platform)
        if platform != platforms.host():
            # Without this module `platform` falls back to calls that don't crash Wine 8.
            for module in prefix.glob("DLLs/_wmi*.pyd"):
                module.unlink()

    key = f"{platform.name}-{chosen}-{conda.identity(specs, platform)[:8]}"
    prefix = cache.entry("python", key, install, ours=False)
    is_windows = platform.system == "win"
    executable = prefix / ("python.exe" if is_windows else "bin/python")
    packages = Path("Lib" if is_windows else f"lib/python{chosen}", "site-packages")
    # conda puts a free-threaded Python's pip into the folder of an ordinary one.
    own_pip = prefix / str(packages).replace(chosen, chosen.removesuffix("t")) / "pip"
    return Python(platform, chosen, executable, own_pip, packages)


def _running_python(platform: Platform) -> Python:
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": "."}))
    return Python(platform, _RUNNING_VERSION, _RUNNING, Path(pip.__file__).parent, packages)


def create_venv(python: Python, runner: Runner, folder: Path) -> Path:
    """Creates a virtual environment without starting an emulator, and returns its `python`."""
    scripts = folder / ("Scripts" if python.platform.system == "win" else "bin")
    executable = scripts / python.platform.executable_name("python")
    if python.executable == _RUNNING and not runner.launcher:
        # `venv` knows this Python's quirks: macOS frameworks, the Microsoft Store, free threading.
        venv.create(folder, symlinks=sys.platform != "win32")
        return executable

    (folder / python.site_packages).mkdir(parents=True)
    scripts.mkdir()
    home = python.executable.parent
    settings = f"home = {runner.path(home)}\ninclude-system-site-packages = false\n"
    files.write_file(folder / "pyvenv.cfg", settings)
    if python.platform.system == "win":
        launchers = home / "Lib" / "venv" / "scripts" / "nt"
        candidates = (launchers / "venvlauncher.exe", launchers / "python.exe", python.executable)
        files.copy_file(next(filter(Path.exists, candidates)), executable)
    elif runner.launcher:
        # The kernel cannot start a foreign binary, so `python` is a shell script that starts qemu.
        # That keeps `sys.executable` and console scripts working. qemu's -0 sets argv[0], so that
        # Python takes the script for its own executable.
        command = [*runner.launcher, "-0", str(executable), str(python.executable)]
        files.write_file(executable, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        executable.chmod(0o755)
    else:
        executable.symlink_to(python.executable)
    return executable
