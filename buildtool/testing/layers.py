"""Installs third-party packages for a target once, into a *layer* that its environments share.

This machine's pip fetches them, because it has the user's index settings and is not slowed by
emulation.
"""

import re
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from buildtool.base import cache, offline, process, progress
from buildtool.base.errors import TransferError
from buildtool.inputs import pip_config
from buildtool.testing import resolution
from buildtool.testing.pythons import Python, Traits

_TIMEOUT_SECONDS = 3600
_HINT = (
    "check the network, and that each has a wheel for that platform; "
    "a marker such as `; sys_platform == 'linux'` limits where one is needed."
)
# pip has one exit code for every failure. These mean that it looked, and no version will do.
_NONE_FITS = re.compile("No matching distribution|ResolutionImpossible|requires a different Python")


def layer(requirements: Collection[str], python: Python, traits: Traits) -> Path:
    """Returns a cached folder for `sys.path` that holds the requirements and their dependencies.

    They are resolved together, and installed on first use.
    """
    wanted = sorted(requirements)
    needed = f"{', '.join(wanted)} for {python.platform.name}"
    what = f"installing {needed}"

    def install(folder: Path) -> None:
        offline.require_network(needed)
        with progress.task(f"{what} (once)"), cache.scratch() as temporary:
            _TargetPip(traits, temporary, what, python.version).install(wanted, folder)

    key = cache.digest(wanted, python.version, traits.platform_tags)[:16]
    return cache.entry("layer", f"{python.platform.name}-{key}", install, ours=False)


class _TargetPip:
    """This machine's pip, set to take the target's wheels and not to follow dependencies."""

    def __init__(self, traits: Traits, temporary: Path, what: str, version: str) -> None:
        self._traits, self._temporary, self._what = traits, temporary, what
        self._last_refusal = ""
        self._abis = [f"--abi=cp{version.replace('.', '')}"] * version.endswith("t")

    def install(self, requirements: Sequence[str], folder: Path) -> None:
        try:
            wheels = resolution.resolve(requirements, self._traits.markers, self._fetch)
        except resolution.UnsatisfiableError as error:
            message = f"{self._what} failed: no wheels satisfy {error}\n{self._last_refusal}"
            raise TransferError(message.rstrip(), hint=_HINT) from None
        options = ("--no-compile", "--no-user", "--no-warn-conflicts")
        self._run(["install", "--target", folder, *options], wheels, check=True)

    def _fetch(self, requirement: str) -> Path | None:
        folder = self._temporary / cache.digest(requirement)[:16]
        finished = self._run(["download", "--dest", folder], [requirement], check=False)
        if not finished.returncode and (wheel := next(folder.glob("*.whl"), None)):
            return wheel
        self._last_refusal = process.tail(finished.stderr)
        if _NONE_FITS.search(finished.output):
            return None
        message = f"{self._what} failed: pip got no wheel for {requirement}\n{self._last_refusal}"
        raise TransferError(message, hint=_HINT)

    def _run(
        self, command: process.Command, subjects: process.Command, *, check: bool
    ) -> process.Finished:
        return process.run(
            [
                *(sys.executable, "-P", "-m", "pip", *command),
                *("--no-deps", "--only-binary=:all:", "--no-input", "--disable-pip-version-check"),
                f"--python-version={self._traits.markers['python_full_version'].rstrip('+')}",
                *(f"--platform={tag}" for tag in self._traits.platform_tags),
                *(*self._abis, "--", *subjects),
            ],
            what=self._what,
            # On the cache's file system, pip's last step is a rename instead of a copy.
            env={
                "TMPDIR": str(self._temporary),
                "PIP_REQUIRE_VIRTUALENV": "0",
                **pip_config.stand_in_home(),
            },
            error=TransferError,
            hint=_HINT,
            timeout=_TIMEOUT_SECONDS,
            check=check,
        )
