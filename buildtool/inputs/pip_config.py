"""Reads the user's pip settings by asking pip itself."""

import ast
import contextvars
import functools
import math
import os
import re
import sys
from collections.abc import Mapping

from buildtool.base import cache, process
from buildtool.base.errors import UsageError

_DEFAULT_TIMEOUT = 60.0
_LONGEST_TIMEOUT = 24 * 3600.0
# In both of these lists, a later item overrides an earlier one.
_KINDS_OF_FILE = ("global", "user", "site", "env")
_SECTIONS = ("global", "install", "download")
# The user's own settings could silence the report, or add to it.
_PLAIN_OUTPUT = {"PIP_QUIET": "0", "PIP_VERBOSE": "0", "PYTHONIOENCODING": "utf-8"}

_HEADING = re.compile(r"^(\w+):\n", re.MULTILINE)
_VARIABLE = re.compile(r"^  PIP_(\w+)=(.+)", re.MULTILINE)
_KEY = r"    [^\s:]+\.[\w-]+:(?!\S)"
_SETTING = re.compile(
    rf"^    (\w+)\.([\w-]+):(?!\S)(.*(?:\n(?!{_KEY})(?:    .*|$))*)", re.MULTILINE
)


def settings() -> Mapping[str, str]:
    """Returns what `pip download` would be configured with, by option name."""
    return _settings_in(frozenset(os.environ.items()))


def timeout() -> float:
    """Returns the seconds for which a server may stay silent."""
    written = settings().get("timeout", _DEFAULT_TIMEOUT)
    try:
        seconds = float(written)
    except ValueError:
        seconds = math.nan
    return min(seconds, _LONGEST_TIMEOUT) if seconds > 0 else _DEFAULT_TIMEOUT


def stand_in_home() -> dict[str, str]:
    """Returns a `HOME` variable for pip if the user has no home folder, and otherwise nothing.

    pip does not start without a home folder.
    """
    return {"HOME": str(cache.root() / "home")} if os.path.expanduser("~") == "~" else {}


@functools.cache
def _settings_in(environment: frozenset[tuple[str, str]]) -> Mapping[str, str]:
    """Parses pip's report into the settings that take effect.

    `environment` is only the cache's key, so that pip is asked again when a variable changes.
    """
    _, *parts = _HEADING.split(_report())
    blocks = dict(zip(parts[::2], parts[1::2], strict=True))
    in_files = {
        (section, name): value.strip()
        for kind in _KINDS_OF_FILE
        for section, name, value in _SETTING.findall(blocks.get(kind, ""))
    }
    pairs = [
        (key[1], v) for section in _SECTIONS for key, v in in_files.items() if key[0] == section
    ]
    for name, value in _VARIABLE.findall(blocks.get("env_var", "")):
        pairs.append((name.lower().replace("_", "-"), ast.literal_eval(value)))
    return {name.replace("default-timeout", "timeout"): value for name, value in pairs if value}


def _report() -> str:
    """Runs `pip config debug`, because `pip config list` does not show which file wins."""
    # The report may hold passwords. Running in an empty context keeps it out of the log file.
    finished = contextvars.Context().run(
        process.run,
        [sys.executable, "-P", "-m", "pip", "config", "debug"],
        what="reading pip's configuration",
        env=_PLAIN_OUTPUT | stand_in_home(),
        error=UsageError,
        check=False,
    )
    if finished.returncode:
        raise UsageError(
            f"pip cannot read its configuration\n{process.tail(finished.output)}",
            hint="correct it, so that `pip config list` works.",
        )
    return finished.stdout
