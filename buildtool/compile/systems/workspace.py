"""What a build system is, and what it is given."""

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
from buildtool.compile.systems.shims.config import COMPILE_LOG
from buildtool.compile.systems.tools import Tools
from buildtool.inputs.prefix import INSTALL_PREFIX

_NINJA_STATUS = re.compile(rb"(?m)^\[(\d+)/(\d+)\] ")


@dataclass(frozen=True)
class Layout:
    folder: Path
    """It is kept between runs."""

    @property
    def mirror(self) -> Path:
        return self.folder / "source"

    @property
    def generated(self) -> Path:
        """Holds the stubs and generated headers, in `lib` and `include`."""
        return self.folder / "prefix"

    @property
    def build_dir(self) -> Path:
        return self.folder / "build"

    @property
    def stage(self) -> Path:
        """The `DESTDIR` of the installation. It starts empty."""
        return self.folder / "stage"

    @property
    def configure_log(self) -> Path:
        """What the project printed while it looked for its dependencies."""
        return self.folder / "configure.log"

    @property
    def installed(self) -> Path:
        return self.stage / INSTALL_PREFIX.lstrip("/")


@dataclass(frozen=True)
class Workspace(Layout):
    job: Job
    original: Path
    """The folder that is mirrored."""
    source: Path
    tools: Tools
    host_tools: Tools
    """For programs that the build itself runs."""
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
        return (
            self.generated,
            *(self.python.prefixes if self.python else ()),
            *self.job.inputs.roots,
        )

    @property
    def is_native(self) -> bool:
        """Whether this machine runs what is built."""
        return self.job.plan.platform == platforms.host()

    @property
    def job_flags(self) -> tuple[str, ...]:
        """For Ninja and make. The load limit makes platforms that build at once share the cores.

        Ninja starts only as many commands as fit under the limit, and then waits for one to end. So
        with less room than this, a build that once fell to one command would stay there.
        """
        return f"-j{parallel.jobs()}", f"-l{max(parallel.jobs(), os.cpu_count() or 1) + 3}"

    def options(self, true: str, false: str) -> dict[str, str]:
        """The recipe's options as text, with the build system's words for the booleans."""
        return {
            name: (true if value else false)
            if isinstance(value, bool)
            else self.job.inputs.expand(str(value))
            for name, value in self.job.plan.settings.build.options.items()
        }

    def require(self, *names: str) -> None:
        """Checks that the source folder has one of these files."""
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

    def require_gcc_syntax(self) -> None:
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
        """With `configures`, the output is kept in `configure_log`."""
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
        return TestError(
            "test.project is set, and the project has no tests to run",
            hint="turn its tests on in build.options, or remove test.project.",
        )

    def _variables(self, env: Mapping[str, str | None] | None) -> dict[str, str | None]:
        # nvcc's host compiles and links go through the shims too.
        nvcc = {"NVCC_CCBIN": str(self.tools.cxx)} if self.cuda and self.cuda.nvcc else {}
        return {**self.environment, **nvcc, **(env or {})}

    def _counter(self, count: progress.Count, *, counts_compiles: bool) -> Callable[[bytes], None]:
        """Ninja counts its own steps. For make, the compiles so far are all that can be known."""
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
        """The user's editor should open the real file. One that the build made has no other."""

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
    build: Action
    outputs: Callable[[Layout], list[Path]]
    """Where to look for a binary that was not installed."""
    configure: Action | None = None
    """Generates Ninja's files in the build folder. Only such a folder is kept between builds."""
    install: Action | None = None
    """Installs into `Layout.stage`."""
    test: Action | None = None
    """Runs the project's own test suite."""
    modules: Callable[[Layout], set[str]] = lambda _: set()
    """The file names of the libraries that the project builds to be opened at run time."""
