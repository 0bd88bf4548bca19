"""Reads the CPU flags with which each of a project's objects was compiled."""

import os
from collections.abc import Iterable
from pathlib import Path

from buildtool.base import files, progress
from buildtool.compile.systems.shims.config import COMPILE_LOG
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Words


class CompileLog:
    """The log that the compiler shim writes. Opening it compacts it if it is mostly outdated."""

    def __init__(self, folder: Path) -> None:
        file = folder / COMPILE_LOG
        lines = os.fsdecode(file.read_bytes()).splitlines() if file.exists() else []
        latest = {line.partition("\0")[0]: line for line in lines}
        if len(lines) > 2 * len(latest):
            files.write_file(file, os.fsencode("".join(f"{line}\n" for line in latest.values())))
        self._flags = {path: tuple(line.split("\0")[1:]) for path, line in latest.items()}

    def machine_flags(self, objects: Iterable[str]) -> set[Words]:
        """Returns the distinct sets of CPU flags with which these objects were compiled.

        If the log has none of them, as when all are archives, every logged object that still exists
        counts instead.
        """
        known = [path for path in map(os.path.normpath, objects) if path in self._flags]
        chosen = {self._flags[path] for path in known or filter(os.path.exists, self._flags)}
        return {flags.machine_flags(flags.parse(words)) for words in chosen}

    def warn_of_native(self, objects: Iterable[str] | None) -> None:
        """Warns about flags such as `-march=native`, which the shim left out of a compile.

        A compile counts if its object is in `objects` or still exists, which excludes configure
        probes. If `objects` is `None`, every compile counts.
        """
        linked = set(map(os.path.normpath, objects or ()))
        used = {
            words
            for path, words in self._flags.items()
            if words and (objects is None or path in linked or os.path.exists(path))
        }
        native = (each for words in used for each in flags.parse(words) if flags.is_native(each))
        for word in sorted(set(flags.words_of(native))):
            progress.warn(flags.native_warning(word, "the project's own build"))
