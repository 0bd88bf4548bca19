"""Manages one Wine prefix in the cache, which all running builds share.

A Wine session (its server and a few services) takes a second or two to start. It inherits the pipes
of the program that starts it, and those then never close. So the session is started separately,
with no pipes, and it ends by itself shortly after its last program.
"""

import functools
import os
import shutil
import time
from pathlib import Path

from buildtool.base import cache, process, progress, reads
from buildtool.base.errors import TestError

_LINGER_SECONDS = 20
_SET_UP_SECONDS = 600
_PREFIX_FORMAT = 1

_DLL_OVERRIDES = (
    # These would wait for a click (installers, the crash dialog) or write to the user's desktop.
    "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=",
    # Prefer Microsoft's runtimes if a program brings them: numpy needs functions that Wine's lack,
    # and with Wine's, an exception in jaxlib corrupts the heap.
    "ucrtbase,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1=n,b",
)


def find() -> str | None:
    """Returns the path of Wine, or `None` if it is not on PATH."""
    return reads.which("wine") or reads.which("wine64")


def start_session() -> dict[str, str | None]:
    """Makes sure that a Wine session is running, and returns the environment for a program.

    Call it just before each program, because an idle session ends.
    """
    key = f"prefix-{cache.digest(_PREFIX_FORMAT, _version())[:12]}"
    prefix = cache.entry("wine", key, _create_prefix, verify=False, ours=False)
    last_use = prefix / "last-use"
    with cache.locked("wine", f"{key}-session"):
        is_new = _run_detached(prefix, [_server(), f"-p{_LINGER_SECONDS}"], check=False)
        # A session that has been idle for a while could end between this check and the program.
        idle = time.time() - (last_use.stat().st_mtime if last_use.exists() else 0)
        if is_new or idle > _LINGER_SECONDS / 2:
            _run_detached(prefix, [str(find()), "cmd", "/c", "exit"])
        last_use.touch()
    return _environment(prefix)


def _environment(prefix: Path) -> dict[str, str | None]:
    return {
        **dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "WINEPATH")),
        "WINEPREFIX": str(prefix),
        "WINEARCH": "win64",
        "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),
        "WINEDLLOVERRIDES": ";".join(_DLL_OVERRIDES),
        # File names are UTF-8 whatever the user's locale, and Windows gets the Western code page.
        "LC_ALL": "C.UTF-8",
    }


def _create_prefix(prefix: Path) -> None:
    with progress.task("setting up Wine (once)"):
        try:
            _run_detached(prefix, [_server(), f"-p{_LINGER_SECONDS}"], check=False)
            _run_detached(prefix, [str(find()), "winecfg", "-v", "win10"])
        finally:
            # Ending the session saves the registry, and the next one starts as Windows 10.
            _run_detached(prefix, [_server(), "-k"], check=False)
            _run_detached(prefix, [_server(), "-w"], check=False)


def _run_detached(prefix: Path, command: list[str], *, check: bool = True) -> bool:
    """Runs one of Wine's commands without passing on our pipes. Returns whether it succeeded."""
    finished = process.run(
        ["sh", "-c", 'exec "$@" </dev/null >/dev/null 2>&1', "sh", *command],
        what="starting Wine",
        cwd=prefix,
        env=_environment(prefix),
        error=TestError,
        hint=f"run `WINEPREFIX={prefix} wine cmd /c exit` to see why.",
        timeout=_SET_UP_SECONDS,
        check=check,
    )
    return finished.returncode == 0


def _server() -> str:
    return shutil.which("wineserver") or str(Path(str(find())).resolve().with_name("wineserver"))


@functools.cache
def _version() -> str:
    return process.run([_server(), "--version"], what="starting Wine", error=TestError).output
