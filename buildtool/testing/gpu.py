"""Lets a Windows wheel's test use this machine's GPU under Wine, through the relay DLLs."""

import os
import re
import sys
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from buildtool import relay
from buildtool.base import files, process, progress
from buildtool.base.errors import TestError
from buildtool.inputs.wheel_prefix import read_manifest
from buildtool.loader.cuda import places
from buildtool.pack.description import Description
from buildtool.pack.package import cuda
from buildtool.running.runners import Runner
from buildtool.testing.pythons import SCRIPTS
from stubgen import catalogue
from stubgen.catalogue import calls

# Calls of these functions do not count as use of the GPU. Merely loading a library that has kernels
# calls them, and they need no GPU.
_WITHOUT_GPU = re.compile(r"__cuda(Register|Unregister|Init)\w+|\w+Get(Version|Error\w+)\w*")
_DESCRIBING_SECONDS = 120


@dataclass(frozen=True)
class LentGpu:
    """This machine's GPU, with the relay DLLs through which a test under Wine reaches it."""

    name: str
    dlls: tuple[Path, ...]
    """The relay DLLs, which are all in one folder, in the order to load them."""
    variables: Mapping[str, str]
    """The environment variables that the test needs."""

    def runner(self, plain: Runner) -> Runner:
        """Returns a copy of `plain` whose programs can reach the GPU."""
        return replace(plain, variables=self.variables, libraries=self.dlls)

    def report(self) -> str:
        """Describes the test's use of the GPU so far, and warns of calls that the relay refused."""
        lines = Path(self.variables[relay.LOG_VARIABLE]).read_text("ascii").splitlines()
        outcomes = {name: outcome for outcome, name in map(str.split, lines)}
        if refused := sorted(name for name, outcome in outcomes.items() if outcome == "refused"):
            progress.warn(f"the relay answered 'not supported' to {progress.listed(refused)}")
        used = [n for n in outcomes if n not in refused and not _WITHOUT_GPU.fullmatch(n)]
        if not used:
            return f"the test did not call the GPU ({self.name})"
        return f"used a GPU ({self.name}) through the relay, for {len(used)} of CUDA's functions"


def lend(wheel: Path, description: Description, runner: Runner, work: Path) -> LentGpu | None:
    """Prepares the relay DLLs that a wheel's test needs, in the folder `work`.

    Returns `None` unless the wheel calls CUDA, runs under Wine, and this machine has a GPU.
    """
    needed = _libraries_by_major(wheel, description) if runner.how == "under Wine" else {}
    if not needed:
        return None
    answer = process.run(
        [sys.executable, "-I", SCRIPTS / "describe_gpu.py"],
        what="asking NVIDIA's driver for a GPU",
        error=TestError,
        hint="repair the driver, or hide the GPU with CUDA_VISIBLE_DEVICES=-1.",
        timeout=_DESCRIBING_SECONDS,
    ).stdout
    if not answer:
        return None
    newest, _, name = answer.partition(" ")
    entries, folders = _choose(needed, int(newest))
    dlls = []
    for made in relay.make_all(entries):
        dlls.append(work / "relay" / made.dll.name)
        files.copy_file(made.dll, dlls[-1])
    files.write_file(log := work / "relay.log", "")
    search = os.pathsep.join(filter(None, (*folders, os.environ.get("LD_LIBRARY_PATH"))))
    return LentGpu(name, tuple(dlls), {relay.LOG_VARIABLE: str(log), "LD_LIBRARY_PATH": search})


def _libraries_by_major(wheel: Path, description: Description) -> dict[int, list[str]]:
    """Returns the CUDA libraries that the wheel uses for each major, from the loader's manifest.

    The major is 0 for a wheel that needs only the driver.
    """
    with zipfile.ZipFile(wheel) as archive:
        manifest = read_manifest(zipfile.Path(archive) / description.import_name)
    if not (manifest and manifest["cuda"]):
        return {}
    majors = (build["cuda"] for build in manifest["builds"])
    return {major: list(manifest["cuda"][major]) for major in majors}


def _choose(
    needed: Mapping[int, list[str]], newest: int
) -> tuple[list[catalogue.Entry], list[str]]:
    """Returns the libraries to relay, and the folders in which this machine has them."""
    driver = catalogue.entry(relay.DRIVER)
    problem = f"the driver supports only CUDA {newest}. Upgrade it"
    for major in sorted((each for each in needed if each <= newest), reverse=True):
        entries = [catalogue.entry(name, major or None) for name in needed[major]]
        toolkit = [each for each in entries if each.name in calls.names() and not each.in_driver]
        if (folders := _folders_with(toolkit)) is not None:
            if others := [each.title for each in entries if each.name not in calls.names()]:
                progress.note(f"there is no relay for {progress.listed(others)}")
            return [driver, *toolkit], folders
        wanted = " ".join(f"'{each.on(relay.LINUX).requirement}'" for each in toolkit)
        problem = f"this machine lacks CUDA {major}. Set CUDA_HOME, or run `pip install {wanted}`"
    progress.warn(f"the test can reach only the GPU's driver: {problem}.")
    return [driver], []


def _folders_with(toolkit: Iterable[catalogue.Entry]) -> list[str] | None:
    """Returns the folders of the first place that has all these libraries, or `None`.

    It searches the same places as a Linux wheel's loader.
    """
    libraries = list(cuda.described(relay.LINUX, list(toolkit)).values())
    for place in places.for_toolkit(libraries, []):
        if all(found := [place.files(library) for library in libraries]):
            return list(dict.fromkeys(os.path.dirname(paths[0]) for paths in found))
    return None
