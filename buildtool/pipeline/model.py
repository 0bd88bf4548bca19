"""What a build is asked for, and what it reports."""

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
"""Stands where a platform's name would, for the fallback wheel."""


@dataclass(frozen=True)
class Options:
    out: Path
    format: Literal["wheel", "conda"] = "wheel"
    toolchain: ToolchainName = "zig"
    launcher: str | None = None
    test: bool = False
    fallback: bool = True
    """Whether to write the fallback wheel of the recipes that have one."""
    rebuild: bool = False
    needed_wheels: bool = True
    """Whether to write the wheels that supply some of a recipe's libraries too."""
    pythons: tuple[PythonAbi, ...] = ()
    """Build only the wheels that serve these interpreters. The default is all of the recipe's."""
    debug: bool = False
    symbols: Path | None = None


@dataclass(frozen=True)
class Result:
    recipe: str
    version: str
    platform: str
    status: Literal["built", "up-to-date", "skipped", "failed"]
    file: Path | None = None
    seconds: float = 0.0
    checked: str | None = None
    """"ran in Python", "ran from C" or "audited only"."""
    detail: str = ""
    """How it was run, or why it was skipped."""
    log: Path | None = None
    error: BuildtoolError | None = None
    python: PythonAbi | None = None

    @property
    def title(self) -> str:
        return f"{self.platform} {self.python}" if self.python else self.platform


@dataclass(frozen=True)
class Task:
    """One file to make or to test."""

    recipe: Recipe
    plan: Plan | None
    """`None` for the fallback wheel."""
    wheel: Path
    receipt_key: str
    log: Path
    result: Result
    """What is known so far."""
    started_ns: int = field(default_factory=time.time_ns)
