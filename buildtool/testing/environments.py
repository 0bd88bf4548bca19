"""A clean virtual environment of a target's Python, into which that Python's own pip installs."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from buildtool.base import files, process, python_abi
from buildtool.base.platforms import Platform
from buildtool.inputs import pip_config
from buildtool.running.runners import DEFAULT_TIMEOUT, Runner, runner_for
from buildtool.testing import layers, pythons, resolution

_PIP_TIMEOUT = 1800
_INSTALL_ALONE = ("install", "--no-deps", "--no-compile")


class Environment:
    """A virtual environment in which to install wheels and run a platform's Python.

    Creating one takes milliseconds, once the platform's Python is in the cache.
    """

    def __init__(
        self,
        platform: Platform,
        folder: Path,
        *,
        version: str | None = None,
        cpu: str | None = None,
    ) -> None:
        """Creates the environment in `folder`, which must be empty or absent.

        `version` is a Python version such as "3.9", and `cpu` is a qemu CPU model.
        """
        self.runner = runner_for(platform, cpu=cpu)
        self.folder = Path(os.path.abspath(folder))
        self.base = pythons.find_python(platform, version)
        self.python = pythons.create_venv(self.base, self.runner, self.folder)
        self.site_packages = self.folder / self.base.site_packages
        self._third_party: set[str] = set()

    def run(
        self,
        arguments: process.Command,
        *,
        program: str | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str | None] | None = None,
        library_path: Sequence[Path] = (),
        timeout: float = DEFAULT_TIMEOUT,
        check: bool = True,
        what: str = "",
        hint: str | Callable[[str], str] = "",
    ) -> process.Finished:
        """Runs Python, or the console script called `program`. See `Runner.run` for the rest."""
        runner = self.runner
        if runner.how == "under qemu":
            runner = replace(runner, launcher=())  # this environment's `python` starts qemu itself
        executable = self.python.with_name(runner.platform.executable_name(program or "python"))
        return runner.run(
            [executable, *arguments],
            cwd=cwd or self.folder,
            env={**pythons.ISOLATION, **(env or {})},
            library_path=library_path,
            timeout=timeout,
            check=check,
            what=what,
            hint=hint,
        )

    def pip(self, *arguments: str | Path, check: bool = True) -> process.Finished:
        """Runs pip in the target's Python, with none of the user's pip settings."""
        no_file = "nul" if self.base.platform.system == "win" else "/dev/null"
        options = ("--isolated", "--disable-pip-version-check", "--no-input", "--no-cache-dir")
        return self.run(
            [self.base.pip / "__pip-runner__.py", *options, *arguments],
            env={"PIP_CONFIG_FILE": no_file, **pip_config.stand_in_home()},
            timeout=_PIP_TIMEOUT,
            check=check,
            what=f"pip {arguments[0]} for {self.base.platform.name}",
        )

    def install(
        self,
        wheel_or_requirement: Path | str,
        *,
        extras: Sequence[str] = (),
        find_links: Path | None = None,
        index_url: str | None = None,
    ) -> None:
        """Installs a wheel file, or what pip picks for a requirement from a folder or an index.

        Its dependencies come from `find_links` if they are there, and otherwise from `require`.
        """
        if isinstance(wheel_or_requirement, Path):
            wanted = Requirement(wheel_or_requirement.name.partition("-")[0])
        else:
            wanted = Requirement(wheel_or_requirement)
        wanted.extras.update(extras)
        source: list[str | Path] = ["--index-url", index_url] if index_url else ["--no-index"]
        if find_links:
            source += ["--find-links", find_links]
        self.pip(*_INSTALL_ALONE, *source, wheel_or_requirement)

        seen: set[Requirement] = set()
        self.require(list(self._third_party_needs(wanted, find_links, seen)))
        if len(seen) > 1:
            # With no index, this passes only if the target's pip finds every dependency in place.
            self.pip("install", "--no-index", str(wanted))

    def require(self, requirements: Iterable[str]) -> None:
        """Makes packages from the user's index importable in the environment.

        They live in a cached folder that other environments share, so they must not be modified.
        """
        added = set(map(str, self._applicable(requirements))) - self._third_party
        if added:
            self._third_party |= added
            folder = layers.layer(self._third_party, self.base, self._traits)
            # An ASCII-only line, because Python before 3.13 reads this file in the locale's codec.
            line = f"import site; site.addsitedir({self.runner.path(folder)!a})\n"
            files.write_file(self.site_packages / "buildtool-layer.pth", line)

    def use_runner(self, runner: Runner) -> None:
        """Switches to `runner` for the programs that are run from now on.

        Python will load the runner's libraries at start-up, so that no others of the same names are
        loaded in their place.
        """
        self.runner = runner
        loads = (f"; ctypes.CDLL({runner.path(library)!a})" for library in runner.libraries)
        if runner.libraries:
            line = f"import ctypes{''.join(loads)}\n"
            files.write_file(self.site_packages / "buildtool-libraries.pth", line)

    def _third_party_needs(
        self, wanted: Requirement, folder: Path | None, seen: set[Requirement]
    ) -> Iterator[str]:
        """Walks the dependencies, installing those that `folder` has, and yields the others."""
        if wanted in seen:
            return
        seen.add(wanted)
        if not self._installed(wanted) and folder and self._has_wheel(folder, wanted):
            self.pip(*_INSTALL_ALONE, "--no-index", "--find-links", folder, str(wanted))
        if installed := self._installed(wanted):
            for needed in self._applicable(installed.requires or (), wanted.extras):
                yield from self._third_party_needs(needed, folder, seen)
        else:
            yield str(wanted)

    def _installed(self, wanted: Requirement) -> metadata.Distribution | None:
        found = metadata.distributions(name=wanted.name, path=[str(self.site_packages)])
        return next(iter(found), None)

    def _has_wheel(self, folder: Path, wanted: Requirement) -> bool:
        """Returns whether `folder` has a wheel that meets the requirement and suits this Python."""
        usable = {"any", *self._traits.platform_tags}
        for wheel in folder.glob("*.whl"):
            with suppress(InvalidWheelFilename):
                name, version, _, tags = parse_wheel_filename(wheel.name)
                if (
                    name == canonicalize_name(wanted.name)
                    and wanted.specifier.contains(version, prereleases=True)
                    and any(tag.platform in usable for tag in tags)
                    and self._suits(wheel, tags)
                ):
                    return True
        return False

    def _suits(self, wheel: Path, tags: Iterable[Tag]) -> bool:
        abi = python_abi.of_wheel(wheel.name)
        is_pure = any(tag.interpreter == "py3" for tag in tags)
        return abi.serves(python_abi.named(self.base.version)) if abi else is_pure

    def _applicable(self, texts: Iterable[str], extras: Iterable[str] = ()) -> list[Requirement]:
        # Getting the markers may start the target's Python, so skip that for an empty list.
        listed = list(texts)
        return resolution.applicable(listed, self._traits.markers, extras) if listed else []

    @functools.cached_property
    def _traits(self) -> pythons.Traits:
        return self.base.describe(self.runner)
