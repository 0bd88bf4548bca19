"""What the test stage reports."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ran in Python", "ran from C", "audited only"]


@dataclass(frozen=True)
class Verdict:
    """The result of a test that did not fail: how far the wheel was checked, and how."""

    level: Level
    detail: str
    """What was run and how, or why nothing was."""
    lacks_python: bool = False
    """Whether the platform's code runs here, and only the wheel's version of Python is missing."""
