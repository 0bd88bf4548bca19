"""The options, tasks and results of a build."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from buildtool.base.errors import BuildtoolError
from buildtool.base.python_abi import PythonAbi
from buildtool.plan import Plan
from buildtool.recipe.model import Recipe
from buildtool.toolchain import ToolchainName

AUDITED_ONLY = "audited only"
EDITABLE_FOLDER = ".buildtool-editable"
FALLBACK = "any"
"""Used in place of a platform's name for the fallback wheel."""


@dataclass(frozen=True)
class Options:
    """Holds the caller's choices, which apply to every recipe and platform of a build."""

    out: Path
    format: Literal["wheel", "conda"] = "wheel"
    toolchain: ToolchainName = "zig"
    launcher: str | None = None
    test: bool = False
    fallback: bool = True
    """Whether to write the fallback wheel of the recipes that have one."""
    rebuild: bool = False
    needed_wheels: bool = True
    """Whether to also build the input recipes whose wheels a recipe depends on."""
    pythons: tuple[PythonAbi, ...] = ()
    """Build only the wheels that serve these interpreters. The default is all of the recipe's."""
    debug: bool = False
    symbols: Path | None = None


@dataclass(frozen=True)
class Result:
    """Reports the outcome for one wheel or conda package."""

    recipe: str
    version: str
    platform: str
    status: Literal["built", "up-to-date", "skipped", "failed"]
    file: Path | None = None
    seconds: float = 0.0
    checked: str | None = None
    """How far the file was tested: "ran in Python", "ran from C" or "audited only"."""
    detail: str = ""
    """What the test did, or why the platform was skipped."""
    log: Path | None = None
    error: BuildtoolError | None = None
    python: PythonAbi | None = None

    @property
    def title(self) -> str:
        """Returns the platform's name for messages, followed by the Python if there is one."""
        return f"{self.platform} {self.python}" if self.python else self.platform


@dataclass(frozen=True)
class Task:
    """Describes one file that has to be made, or that is up to date and only has to be tested."""

    recipe: Recipe
    plan: Plan | None
    """`None` for the fallback wheel."""
    wheel: Path
    receipt_key: str
    log: Path
    result: Result
    """The result so far. Its status is "up-to-date" if the file only has to be tested."""
    started_ns: int = field(default_factory=time.time_ns)
