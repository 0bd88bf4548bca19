"""Reads the export lists among a link's flags, for the linkers that cannot apply them all."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from buildtool.base import files, text
from buildtool.base.name_patterns import matcher
from buildtool.binary.read import read_binary
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.zig import install
from stubgen.readers import module_definition


@dataclass
class ExportLists:
    """The export rules that a link's flags and `.def` files state."""

    work: Path
    definitions: dict[str, str] = field(default_factory=dict)
    """The lines of `.def` files, by the name that each exports."""
    aliases: list[str] = field(default_factory=list)
    """The names that `--defsym` adds."""
    included: list[str] | None = None
    excluded: list[str] = field(default_factory=list)
    excluded_libraries: list[str] = field(default_factory=list)
    version_scripts: list[str] = field(default_factory=list)
    exports_all: bool = False

    def has_library(self, path: str) -> bool:
        """Returns false for a static library whose symbols `--exclude-libs` hides."""
        name = os.path.basename(path)
        excluded = {"ALL", name, name.removesuffix(".a")}.intersection(self.excluded_libraries)
        return not (name.endswith((".a", ".lib")) and excluded)

    def allowed(self, names: Sequence[str]) -> set[str]:
        """Returns those of `names` that the symbol lists and version scripts leave visible."""
        is_included = matcher("*" if self.included is None else self.included)
        is_excluded = matcher(self.excluded)
        kept = {name for name in names if is_included(name) and not is_excluded(name)}
        return self._in_version_scripts(kept) if self.version_scripts else kept

    def _in_version_scripts(self, names: Iterable[str]) -> set[str]:
        """Returns those of `names` that the version scripts export.

        Only an ELF linker knows the scripts' whole syntax. So this links a dummy ELF library that
        defines the names, and reads its exports.
        """
        lines = (f'.globl "{name}"\n"{name}":\n' for name in sorted(names) if "@" not in name)
        files.write_file(self.work / "names.s", "".join(lines))
        scripts = (f"--version-script={path}" for path in self.version_scripts)
        for command in (
            ["clang", "-target", "x86_64-linux-gnu", "-c", "names.s", "-o", "names.o"],
            ["ld.lld", "-shared", "--undefined-version", *scripts, "names.o", "-o", "names.so"],
        ):
            install.run(command, what="reading the version script", cwd=self.work)
        return {export.name for export in read_binary(self.work / "names.so").exports}


def read(arguments: Sequence[Argument], work: Path) -> tuple[ExportLists, list[Argument]]:
    """Splits a link's arguments into its export lists and the remaining arguments."""
    lists, rest = ExportLists(work), []
    for argument in arguments:
        option, value = argument.option.removeprefix(flags.LINKER), argument.value
        if not argument.option and value.endswith(".def"):
            lists.definitions |= module_definition.export_lines(text.read_text(Path(value)), value)
        elif option == "version-script":
            lists.version_scripts.append(value)
        elif option in ("exported_symbols_list", "exported_symbol"):
            lists.included = [*(lists.included or ()), *_apple_names(argument)]
        elif option in ("unexported_symbols_list", "unexported_symbol"):
            lists.excluded += _apple_names(argument)
        elif option == "exclude-symbols":
            lists.excluded += re.split("[,:]", value)
        elif option == "exclude-libs":
            lists.excluded_libraries += re.split("[,:]", value)
        elif option == "export-all-symbols":
            lists.exports_all = True
        else:
            lists.aliases += [value.partition("=")[0]] * (option == "defsym")
            rest.append(argument)
    return lists, rest


def whole_archives(arguments: Iterable[Argument]) -> set[str]:
    """Returns the input files between `--whole-archive` and `--no-whole-archive`."""
    found, is_whole = set(), False
    for argument in arguments:
        if argument.option in ("-Wl,whole-archive", "-Wl,no-whole-archive"):
            is_whole = argument.option == "-Wl,whole-archive"
        elif is_whole and not argument.option:
            found.add(argument.value)
    return found


def _apple_names(argument: Argument) -> list[str]:
    is_file = argument.option.endswith("_list")
    lines = text.read_text(Path(argument.value)).splitlines() if is_file else [argument.value]
    names = (line.partition("#")[0].strip() for line in lines)
    return [name.removeprefix("_") for name in names if name]
