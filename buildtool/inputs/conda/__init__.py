"""Installs conda-forge environments, for programs with no wheel: other Pythons, Bazel, conda-build.

No conda needs to be installed. The user's mirror settings apply (see `mirror`).
"""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from buildtool.base import cache, offline, platforms, process, progress
from buildtool.base.errors import TransferError, UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.inputs import pins
from buildtool.inputs.conda.mirror import conda_forge_location

_TIMEOUT_SECONDS = 3600
PROGRAM_FOLDERS = ("", "Library/bin", "Scripts", "bin") if sys.platform == "win32" else ("bin",)


def environment(specs: Sequence[str]) -> Path:
    """Returns the folder of a cached environment for this machine, with specs like "bazel=7"."""
    key = identity(specs, platforms.host())
    return cache.entry("conda", key, lambda prefix: create(prefix, specs), verify=False, ours=False)


def identity(specs: Sequence[str], platform: Platform) -> str:
    """Returns a cache key for an environment, which changes when its pins are renewed."""
    packages = pins.conda_packages(specs, platform.conda_subdir)
    return cache.digest(sorted(specs), platform.name, packages)[:16]


def create(
    prefix: Path,
    specs: Sequence[str],
    *,
    platform: Platform | None = None,
    channels: Sequence[str] = (),
) -> None:
    """Installs into `prefix` the pinned packages for these specs, or else the newest that fit.

    `channels` are URLs that take priority over conda-forge. With any, no pins apply.
    """
    host = platforms.host()
    target = platform or host
    what = f"installing {', '.join(specs)} for {target.name} from conda-forge"
    if target.conda_subdir is None:
        raise UnsupportedError(
            f"{what} is not possible: conda has no such platform",
            hint="install it with the system's package manager, and put it on PATH.",
        )
    offline.require_network(f"conda-forge's {', '.join(specs)} for {target.name}")
    pinned = [] if channels else pins.conda_packages(specs, target.conda_subdir)
    if not pinned and not channels:
        progress.note(f"buildtool has no pins for {', '.join(specs)}, so it takes the newest")
    request = {
        "pins": pinned,
        "prefix": str(prefix),
        "specs": list(specs),
        "subdir": target.conda_subdir,
        "is_native": target == host,
    }
    ask_rattler(request, what, channels)


def ask_rattler(request: Mapping[str, object], what: str, channels: Sequence[str] = ()) -> str:
    """Runs `installer.py` on a request, and returns its standard output.

    `what` names the step in messages. `channels` take priority over conda-forge.
    """
    offline.require_network(f"the result of {what}")
    places = {
        "channels": [*channels, conda_forge_location()],
        "cache": str(cache.root() / "conda-packages"),
    }
    # In a process of its own, rattler's threads can be interrupted and its memory is returned.
    installer = Path(__file__).with_name("installer.py")
    with progress.task(f"{what} (once)"):
        return process.run(
            [sys.executable, "-P", installer],
            what=what,
            # The request is not passed as an argument, because commands are logged and a mirror's
            # URL may hold a token.
            env={"BUILDTOOL_CONDA_REQUEST": json.dumps({**request, **places})},
            error=TransferError,
            hint="check the network; behind a mirror, set channel_alias in ~/.condarc.",
            timeout=_TIMEOUT_SECONDS,
        ).stdout


def activation(prefix: Path, path: str | None = None) -> dict[str, str]:
    """Returns the variables that activate an environment, with its programs first on `PATH`.

    The rest of `PATH` is `path`, or by default that of this process.
    """
    rest = path or os.environ.get("PATH", os.defpath)
    folders = (*(str(prefix / each) for each in PROGRAM_FOLDERS), rest)
    return {"CONDA_PREFIX": str(prefix), "PATH": os.pathsep.join(folders)}
