"""Defines a build system's actions, `System`, and the `Workspace` that they run in."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import files, parallel, platforms, process, progress, reads
from buildtool.base.errors import CompileError, TestError, UnsupportedError, UsageError
from buildtool.compile import advice
from buildtool.compile.cuda.support import CudaToolkit
from buildtool.compile.model import Job
from buildtool.compile.python.interpreter import BuildPython
from buildtool.compile.systems.layout import Layout
from buildtool.compile.systems.shims.config import COMPILE_LOG
from buildtool.compile.systems.tools import Tools

_NINJA_STATUS = re.compile(rb"(?m)^\[(\d+)/(\d+)\] ")


@dataclass(frozen=True)
class Workspace(Layout):
    """A build tree, with the job, tools and environment that a system's actions use."""

    job: Job
    original: Path
    """The folder that is mirrored."""
    source: Path
    """The mirror's copy of `build.source`."""
    tools: Tools
    host_tools: Tools
    """The tools for programs that the build itself runs on this machine."""
    is_isolated: bool
    """Whether this machine's headers and libraries are off limits."""
    environment: Mapping[str, str | None]
    cuda: CudaToolkit | None
    runner: Path | None = None
    """In a cross build, the program that runs the target's programs, if this machine can."""
    python: BuildPython | None = None
    is_confined: bool = False
    """Whether the programs that run now can write only into the cache."""

    @property
    def prefixes(self) -> tuple[Path, ...]:
        """The prefixes in which the project may look for its dependencies."""
        return (
            self.generated,
            *(self.python.prefixes if self.python else ()),
            *self.job.inputs.roots,
        )

    @property
    def is_native(self) -> bool:
        """Whether the target is this machine's own platform."""
        return self.job.plan.platform == platforms.host()

    @property
    def job_flags(self) -> tuple[str, ...]:
        """The `-j` and `-l` flags for Ninja and make.

        The load limit makes platforms that build at once share the cores. It has some headroom,
        because Ninja starts only as many commands as fit under it, and then waits for one to end.
        With a lower limit, a build that once fell to one command would stay there.
        """
        return f"-j{parallel.jobs()}", f"-l{max(parallel.jobs(), os.cpu_count() or 1) + 3}"

    def options(self, true: str, false: str) -> dict[str, str]:
        """Returns `build.options` as text, with `true` and `false` as the words for booleans."""
        return {
            name: (true if value else false)
            if isinstance(value, bool)
            else self.job.inputs.expand(str(value))
            for name, value in self.job.plan.settings.build.options.items()
        }

    def require(self, *names: str) -> None:
        """Raises `UsageError` unless the source folder has one of these files."""
        present = [name for name in names if (self.source / name).is_file()]
        for name in names:
            reads.note("present" if name in present else "absent", self.source / name)
        if not present:
            build = self.job.plan.settings.build
            raise UsageError(
                f"{self.job.plan.recipe.file}: {self.job.inputs.path(build.source)} has no"
                f" {' or '.join(names)}",
                hint=f'set build.source to the folder that has it, or change "{build.system}".',
            )

    def write_settings(self, name: str, text: str) -> Path:
        """Writes a file into the tree for configuring to read, and returns its path.

        The read is noted here, because the tracer does not watch the top of the tree.
        """
        files.write_file(path := self.folder / name, text)
        reads.note("file", path)
        return path

    def require_gcc_syntax(self) -> None:
        """Raises `UnsupportedError` if the toolchain is MSVC."""
        if self.job.toolchain.build_tools().syntax != "gnu":
            raise UnsupportedError(
                f'system = "{self.job.plan.settings.build.system}" cannot build with MSVC',
                hint="leave out --toolchain system, or set CC to MinGW's gcc or clang.",
            )

    def run(
        self,
        command: process.Command,
        *,
        what: str,
        cwd: Path | None = None,
        env: Mapping[str, str | None] | None = None,
        check: bool = True,
        configures: bool = False,
    ) -> process.Finished:
        """Runs a build command with the workspace's environment, and shows its progress.

        A failure raises `CompileError` with a hint, and names the user's files instead of their
        copies. With `configures`, the output is saved in `configure_log`.
        """
        usual = (
            "the cause is in the output above. build.options, a binary's cflags and build.patches"
            f" change how the project builds, and its build tree is {self.folder}."
        )
        try:
            with progress.steps(what) as count:
                finished = process.run(
                    command,
                    what=what,
                    cwd=cwd or self.folder,
                    env=self._variables(env),
                    hint=advice.for_output(self.job, usual),
                    check=check,
                    watch=self._counter(count, counts_compiles=cwd == self.source),
                )
        except CompileError as error:
            raise CompileError(self._with_users_paths(error.message), hint=error.hint) from None
        if configures:
            files.write_file(self.configure_log, finished.output)
        return finished

    def run_tests(
        self, command: process.Command, cwd: Path, env: Mapping[str, str | None] | None = None
    ) -> process.Finished:
        """Runs the project's test command, and raises `TestError` if it fails."""
        what = "running the project's tests"
        with progress.task(what):
            return process.run(
                command,
                what=what,
                cwd=cwd,
                env=self._variables(env),
                error=TestError,
                hint=f"the tests' logs are in {cwd}. If the suite cannot pass on this platform, set"
                f' project = false under [platform."{self.job.plan.platform.name}".test].',
                timeout=self.job.plan.settings.test.timeout,
            )

    def no_tests(self) -> TestError:
        """Returns the error for a recipe that sets `test.project` when there are no tests."""
        return TestError(
            "test.project is set, and the project has no tests to run",
            hint="turn its tests on in build.options, or remove test.project.",
        )

    def _variables(self, env: Mapping[str, str | None] | None) -> dict[str, str | None]:
        # nvcc's host compiles and links go through the shims too.
        nvcc = {"NVCC_CCBIN": str(self.tools.cxx)} if self.cuda and self.cuda.nvcc else {}
        return {**self.environment, **nvcc, **(env or {})}

    def _counter(self, count: progress.Count, *, counts_compiles: bool) -> Callable[[bytes], None]:
        """Returns a callback that reports progress: Ninja's own count, or else compiles so far."""
        log = self.folder / COMPILE_LOG
        size = log.stat().st_size if log.exists() else 0
        compiles = 0

        def watch(output: bytes) -> None:
            nonlocal size, compiles
            if found := _NINJA_STATUS.findall(output):
                count(int(found[-1][0]), int(found[-1][1]))
            elif counts_compiles and log.exists() and log.stat().st_size > size:
                with log.open("rb") as file:
                    file.seek(size)
                    added = file.read()
                size, compiles = size + len(added), compiles + added.count(b"\n")
                count(compiles, None)

        return watch

    def _with_users_paths(self, message: str) -> str:
        """Replaces the mirror's paths in a message with the originals, for an editor to open.

        A file that the build made has no original, so it keeps its path in the mirror.
        """

        def replace(found: re.Match[str]) -> str:
            original = f"{self.original}{found[1]}"
            return original if os.path.exists(original) else f"{self.mirror}{found[1]}"

        starts = (re.escape(str(self.mirror)), r"(?<![\w./])\.\./source")
        return re.sub(
            rf"(?:{'|'.join(starts)})((?:[/\\][^\s:\"'`(),;]*)?)(?![\w.])", replace, message
        )


Action = Callable[[Workspace], object]


@dataclass(frozen=True)
class System:
    """The actions with which `project.build` drives one build system."""

    build: Action
    outputs: Callable[[Layout], list[Path]]
    """Returns the folders in which to look for a binary that was not installed."""
    configure: Action | None = None
    """Generates Ninja's files in the build folder. Only such a folder is kept between builds."""
    install: Action | None = None
    """Installs into `Layout.stage`."""
    test: Action | None = None
    """Runs the project's own test suite."""
    modules: Callable[[Layout], set[str]] = lambda _: set()
    """Returns the file names of the libraries that are built to be opened at run time."""
