"""Reads the symbols of a library from any kind of file that lists them."""

import re
from pathlib import Path

from buildtool.base.platforms import Platform
from buildtool.base.text import read_text
from buildtool.binary.archive import is_archive
from buildtool.binary.formats import format_of
from stubgen.readers import import_library, module_definition, shared_library, symbol_list
from stubgen.readers.linker_script import refuse_linker_script
from stubgen.readers.listing import SymbolListing

_EXPORTS_LINE = re.compile(r"^[ \t]*EXPORTS[ \t]*$", re.MULTILINE)


def read_listing(path: Path, platform: Platform, load_names: tuple[str, ...] = ()) -> SymbolListing:
    """Reads a file's symbols, with the reader that suits its content or else its suffix.

    `load_names` chooses the DLL if an import library covers several.
    """
    if format_of(path):
        return shared_library.read(path, platform)
    if is_archive(path):
        return import_library.read(path, load_names)
    text = read_text(path)
    refuse_linker_script(text, path)
    if path.suffix.lower() == ".def" or _EXPORTS_LINE.search(text):
        return module_definition.parse(text, str(path))
    return symbol_list.parse(text, str(path))
