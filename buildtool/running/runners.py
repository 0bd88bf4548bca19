"""Runs a platform's programs on this machine: natively, under qemu-user, or under Wine."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Literal

from buildtool.base import platforms, process, reads
from buildtool.base.errors import TestError, UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.running import wine

DEFAULT_TIMEOUT = 300

_LIBRARY_PATH_VARIABLES = {"linux": "LD_LIBRARY_PATH", "macos": "DYLD_LIBRARY_PATH", "win": "PATH"}


class MissingEmulatorError(TestError):
    """This machine could run the platform's code, with the packages that the hint names."""


@dataclass(frozen=True)
class Runner:
    """A way to run one platform's programs on this machine. `runner_for` chooses one."""

    platform: Platform
    how: Literal["natively", "under qemu", "under Wine"]
    launcher: tuple[str, ...] = ()
    """The words that go before a program on the command line, such as the emulator's path."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Every program gets these in its environment."""
    libraries: tuple[Path, ...] = ()
    """Under Wine, every program has the folder of these DLLs first on its PATH."""

    def run(
        self,
        command: process.Command,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str | None] | None = None,
        library_path: Sequence[Path] = (),
        timeout: float = DEFAULT_TIMEOUT,
        check: bool = True,
        what: str = "",
        hint: str | Callable[[str], str] = "",
    ) -> process.Finished:
        """Runs one of the platform's programs, as `process.run` does, but raises `TestError`.

        Arguments that are `Path`s are translated for the target, and strings are passed as they
        are. `library_path` is searched for shared libraries before the system's folders.
        """
        program, *arguments = command
        environment = {**self.variables, **(env or {})}
        if library_path or (self.libraries and "WINEPATH" not in environment):
            variable = _LIBRARY_PATH_VARIABLES[self.platform.system]
            environment.update(self._prepended(variable, library_path))
        if self.how == "under Wine":
            environment = {**wine.start_session(), **environment}
        return process.run(
            [
                *self.launcher,
                program,
                *(self.path(part) if isinstance(part, Path) else part for part in arguments),
            ],
            what=what or f"running {Path(program).name} {self.how}",
            cwd=cwd,
            env=environment,
            error=TestError,
            hint=hint,
            timeout=timeout,
            check=check,
        )

    def path(self, path: Path) -> str:
        """Returns a path of this machine in absolute form, as the target's programs spell it."""
        absolute = os.path.abspath(path)
        return str(PureWindowsPath("Z:", absolute)) if self.how == "under Wine" else absolute

    def program_search(self, folders: Sequence[Path]) -> dict[str, str]:
        """Returns the environment variable that puts `folders` first on the target's PATH."""
        return self._prepended("PATH", folders)

    def _prepended(self, variable: str, folders: Sequence[Path]) -> dict[str, str]:
        if self.how == "under Wine":
            own = dict.fromkeys(library.parent for library in self.libraries)
            return {"WINEPATH": ";".join(map(self.path, (*own, *folders)))}
        parts = [*map(self.path, folders), os.environ.get(variable, "")]
        return {variable: os.pathsep.join(filter(None, parts))}


def runner_for(platform: Platform, *, cpu: str | None = None) -> Runner:
    """Returns a runner for the platform's programs, which is native if possible.

    `cpu` is a qemu CPU model, such as "Nehalem", and forces emulation. Raises
    `MissingEmulatorError` if something has to be installed first, and `UnsupportedError` if this
    machine can never run the platform's code.
    """
    host, facts = platforms.host(), platform.run
    same_machine = (host.system, host.arch) == (platform.system, platform.arch)
    same_system = same_machine and host.libc == platform.libc
    if same_system and not cpu:
        return Runner(platform, "natively")
    if host.system == "linux" and facts.wine and host.arch == platform.arch and not cpu:
        return Runner(platform, "under Wine", (_require(platform, "Wine", wine.find()),))
    if host.system == platform.system and facts.loader:
        if same_machine and not cpu:
            return Runner(platform, "natively", (_find_loader(platform),))
        if facts.qemu:
            found = reads.which(f"{facts.qemu}-static") or reads.which(facts.qemu)
            launcher = [_require(platform, facts.qemu, found), *(("-cpu", cpu) if cpu else ())]
            if not same_system:
                # qemu looks under this root for every file, the program's loader included.
                launcher += ["-L", str(Path(_find_loader(platform)).parents[1])]
            return Runner(platform, "under qemu", tuple(launcher))
    wanted = f"{platform.name} on a {cpu} CPU" if cpu else platform.name
    raise UnsupportedError(
        f"{host.name} cannot run code for {wanted}",
        hint=f"test on a {platform.name} machine; `buildtool ci` writes a workflow that does.",
    )


def emulator_for(platform: Platform) -> Runner | None:
    """Returns a runner for another platform than this machine's own.

    Returns `None` for the machine's own platform, on hosts other than Linux, and if the machine
    cannot run the platform's code with what is installed.
    """
    if platform == platforms.host() or platforms.host().system != "linux":
        return None
    try:
        return runner_for(platform)
    except (MissingEmulatorError, UnsupportedError):
        return None


def can_run(platform: Platform) -> bool:
    """Returns whether a build for this platform can run the programs that it makes."""
    return platform == platforms.host() or emulator_for(platform) is not None


def install_command(platform: Platform) -> str:
    """Returns the Debian or Ubuntu command that installs what running the platform's code needs."""
    packages = platform.run.apt
    foreign = sorted({package.partition(":")[2] for package in packages} - {""})
    steps = [f"sudo dpkg --add-architecture {architecture}" for architecture in foreign]
    if steps:
        steps.append("sudo apt-get update")
    return " && ".join([*steps, f"sudo apt-get install {' '.join(packages)}"])


def _find_loader(platform: Platform) -> str:
    facts = platform.run
    roots = [root for root in (facts.sysroot, "/") if root]
    candidates = [Path(root, lib, str(facts.loader)) for root in roots for lib in ("lib", "lib64")]
    found = next((str(file) for file in candidates if file.exists()), None)
    return _require(platform, f"its C library ({facts.loader})", found)


def _require(platform: Platform, name: str, found: str | None) -> str:
    if found is None:
        raise MissingEmulatorError(
            f"running code for {platform.name} needs {name}, which is not installed",
            hint=f"on Debian or Ubuntu, run `{install_command(platform)}`.",
        )
    return found
