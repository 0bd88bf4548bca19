"""Fills the files in `ci/templates`, and writes the result into the user's repository."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from buildtool.base import files
from buildtool.base.errors import UsageError
from buildtool.base.resources import data_dir
from buildtool.base.text import read_text

_HEADER = "# Written by `buildtool ci`. Run that again instead of editing this file.\n"
_SECTION = re.compile(r"^#if (\w+)\n(.*?)^#end\n", re.MULTILINE | re.DOTALL)


def render(name: str, values: Mapping[str, str], sections: Mapping[str, bool]) -> str:
    """Returns a filled template, under a header that marks the file as generated.

    Each block from `#if NAME` to `#end` is kept or dropped as `sections` says. Then each `<<NAME>>`
    is replaced from `values`.
    """
    text = read_text(data_dir("ci") / "templates" / name)
    text = _SECTION.sub(lambda section: section[2] if sections[section[1]] else "", text)
    return _HEADER + re.sub(r"<<(\w+)>>", lambda slot: values[slot[1]], text)


def quoted(text: str) -> str:
    """Returns a string literal that YAML and TOML both read back as `text`."""
    if not text.isprintable():
        raise UsageError(f"{text!r} has a control character in it", hint="remove that.")
    return json.dumps(text, ensure_ascii=False)


def is_current(path: Path, content: str) -> bool:
    """Returns whether the file exists and already has this content."""
    return path.is_file() and read_text(path) == content


def write(path: Path, content: str) -> None:
    """Writes a generated file. Refuses to replace one that `buildtool ci` did not write."""
    if path.exists() and not read_text(path).startswith(_HEADER):
        raise UsageError(
            f"{path} was not written by `buildtool ci`, and would be replaced",
            hint="remove it, or choose another file with --out.",
        )
    files.write_file(path, content)
