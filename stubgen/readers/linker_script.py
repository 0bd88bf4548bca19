"""Recognises a GNU linker script that stands in for a library, as Debian's `libm.so` does.

It is not followed. It may name several libraries where a stub opens one, and its absolute paths
may be meant for a sysroot, so that the file at that path here could be another system's.
"""

import os
import re
from pathlib import Path

from buildtool.base.errors import UsageError

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_FIRST_COMMAND = re.compile(r"\s*(GROUP|INPUT|OUTPUT_FORMAT|OUTPUT_ARCH|SEARCH_DIR|TARGET)\s*\(")
_FILE_LIST = re.compile(r"\b(?:GROUP|INPUT)\s*\(")
_WORD = re.compile(r'"([^"]*)"|([^\s(),;"]+)')
_SHARED_LIBRARY = re.compile(r"-l.+|.+\.(so(\.\w+)*|dylib|dll(\.a)?)")


def refuse_linker_script(text: str, path: Path) -> None:
    """Raises `UsageError`, with the libraries to name instead, if the text is such a script."""
    commands = _COMMENT.sub(" ", text)
    if not _FIRST_COMMAND.match(commands):
        return
    lists = " ".join(_FILE_LIST.split(commands)[1:])
    names = (quoted or bare for quoted, bare in _WORD.findall(lists))
    libraries = [_located(name, path) for name in names if _SHARED_LIBRARY.fullmatch(name)]
    if not libraries:
        hint = "it names no shared library, so find the one that it stands for, and name that."
    else:
        first, *others = dict.fromkeys(libraries)
        more = f" It also links {', '.join(others)}; each library needs its own stub."
        hint = f"name the library that it stands for, {first}.{more if others else ''}"
    raise UsageError(f"{path} is a GNU linker script, not a library", hint=hint)


def _located(name: str, script: Path) -> str:
    """Returns the file that a name in the script means, with its folder if it is beside the script.

    The linker looks there first. A leading `=` stands for the sysroot, and is dropped.
    """
    file = f"lib{name[2:]}.so" if name.startswith("-l") else name.removeprefix("=")
    return str(script.parent / file) if os.path.isfile(script.parent / file) else file
