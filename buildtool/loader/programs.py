"""Starts a package's executables, for its console scripts."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from typing import TYPE_CHECKING

from . import other_wheels

if TYPE_CHECKING:
    from . import Package

_CANNOT_EXECUTE = 126
_SEARCH_VARIABLES = {"win32": "PATH", "darwin": "DYLD_LIBRARY_PATH"}


def executable_path(package: Package, name: str) -> str:
    """Returns a program's path, and restores its permission to execute if that was lost."""
    executables = package.build()["executables"]
    if name not in executables:
        names = ", ".join(executables) or "none"
        raise ValueError(f"{package.module} has no program {name!r} here. It has: {names}.")
    path = package.path(executables[name])
    if not os.access(path, os.X_OK):
        # Some installers and archivers drop the permission.
        with contextlib.suppress(OSError):
            os.chmod(path, os.stat(path).st_mode | 0o111)
    return path


def run(package: Package, name: str) -> int:
    """Replaces this process with the program.

    It returns an exit code only on Windows, or if the program can't be started.
    """
    try:
        path = executable_path(package, name)
        return _replace_process([path, *sys.argv[1:]], _environment(package, path))
    except (ImportError, ValueError) as error:
        sys.stderr.write(f"{name}: {error}\n")
    except OSError as error:
        cure = f"Next: check that programs may run there, or run `{package.reinstall_command}`."
        sys.stderr.write(f"{name}: cannot start {path}: {error.strerror}.\n  {cure}\n")
    return _CANNOT_EXECUTE


def _environment(package: Package, path: str) -> dict[str, str]:
    """Returns the environment with the folders of CUDA and other wheels on the library path.

    A program runs without this loader, so it relies on the system's search.
    """
    environment = dict(os.environ)
    build, search = package.build(), package.cuda_search()
    file = os.path.basename(path)
    folders = other_wheels.folders(package)
    if search and any(
        build["files"][each]["has_stubs"] for each in (file, *build["files"][file]["needs"])
    ):
        found = search.found.values()
        folders += [os.path.dirname(each.path) for each in found if not each.is_default]
    if folders:
        variable = _SEARCH_VARIABLES.get(sys.platform, "LD_LIBRARY_PATH")
        listed = [*dict.fromkeys(folders), environment.get(variable, "")]
        environment[variable] = os.pathsep.join(filter(None, listed))
    return environment


def _replace_process(command: list[str], environment: dict[str, str]) -> int:
    if sys.platform == "win32":
        import subprocess

        # Windows has no exec. The console also sends Ctrl-C to the program, which handles it.
        signal.signal(signal.SIGINT, lambda *_: None)
        code = subprocess.call(command, env=environment)
        # `sys.exit` takes a signed number, and codes such as 0xC0000005 are not.
        return code - (code >> 31 << 32)
    # Python ignores these signals, and the program would inherit that setting.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    return os.execve(command[0], command, environment)
