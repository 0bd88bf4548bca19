"""The shim for `link.exe` and `lld-link`. It records the link in GCC's syntax, like any other."""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence

from buildtool.compile.systems.shims import linker, system
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument

_TRANSLATED = {
    "def": "{}",
    "libpath": "-L{}",
    "implib": "-Wl,--out-implib={}",
    "wholearchive": "-Wl,-force_load,{}",
}
# The final link decides these for itself.
_DROPPED = ("out", "pdb", "dll", "debug", "incremental", "manifest", "manifestfile", "nologo")


def main(file: str, program: Sequence[str]) -> int:
    """Runs the real linker with the recipe's libraries added, and records a link that succeeds."""
    settings, (real, *own) = linker.load(file), program
    words = list(_expanded(sys.argv[1:]))
    outputs = [value for name, value in map(_option, words) if name == "out"]
    if not outputs:
        return system.call([real], sys.argv[1:])
    folders = [f"-libpath:{folder}" for folder in settings.config.library_dirs]
    added = [*folders, *flags.words_of(settings.libraries), *own]
    status = system.call([real], [*sys.argv[1:], *added])
    if status == 0:
        translated = [each for word in [*folders, *words] for each in _in_gcc_syntax(word)]
        linker.record(settings, False, translated, os.path.abspath(outputs[-1]))
    return status


def _expanded(words: Sequence[str]) -> Iterator[str]:
    """Yields the words, with each `@file` replaced by the words in that file."""
    for word in words:
        if not word.startswith("@"):
            yield word
            continue
        with open(word[1:], "rb") as file:
            data = file.read()
        text = data.decode(json.detect_encoding(data), "replace")
        yield from (each.replace('"', "") for each in re.findall(r'(?:"[^"]*"|[^\s"])+', text))


def _option(word: str) -> tuple[str, str]:
    """Returns an option's lower-case name and its value. For a file, the name is empty."""
    if not word.startswith(("-", "/")) or os.path.isfile(word):
        return "", word
    name, _, value = word[1:].partition(":")
    return name.lower(), value


def _in_gcc_syntax(word: str) -> list[Argument]:
    name, value = _option(word)
    if name in _TRANSLATED and value:
        option, _, _ = _TRANSLATED[name].partition("{}")
        return [each.with_value(value) for each in flags.parse([f"{option}?"])]
    if name in _DROPPED:
        return []
    # With a slash, no option can be taken for one of GCC's.
    return [Argument(f"/{name}", "", (f"/{word[1:]}",)) if name else flags.input_file(word)]
