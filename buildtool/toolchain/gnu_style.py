"""What the compilers that take gcc's flags have in common."""

from collections.abc import Mapping
from pathlib import Path

from buildtool.base.platforms import Platform
from buildtool.toolchain.flags import Argument, input_file, parse


class GnuStyle:
    """A mixin with the `Toolchain` methods that choose flags, for compilers with gcc's syntax."""

    platform: Platform

    def debug_flags(self, *, is_optimized: bool) -> list[str]:
        for_pdb = ["-gcodeview"] if self.platform.binary_format == "pe" else []
        return ["-g", *for_pdb, *([] if is_optimized else ["-O0", "-UNDEBUG"])]

    def release_flags(self, *, is_cxx: bool, is_program: bool) -> list[str]:
        return ["-O2", "-DNDEBUG"]

    def file_flags(self, source: Path, output: Path, *, is_cxx: bool) -> list[Argument]:
        return [*parse(["-c"]), input_file(source), *parse(["-o", str(output)])]

    def path_flags(self, labels: Mapping[Path, str]) -> list[str]:
        # The last match wins, so a folder comes after any folder that holds it.
        outermost_first = sorted(labels, key=lambda folder: len(folder.parts))
        return [f"-ffile-prefix-map={folder}={labels[folder]}" for folder in outermost_first]
