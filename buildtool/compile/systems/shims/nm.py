"""`nm` for Mach-O and COFF objects, as far as libtool's `-export-symbols-regex` needs it."""

import sys
from pathlib import Path

from buildtool.binary.objects import offered_symbols


def main(prefix: str) -> int:
    """Prints the symbols that the given objects define, with `prefix` before each name.

    `prefix` is what the target puts before the name of each C symbol.
    """
    for path in (Path(word) for word in sys.argv[1:] if not word.startswith("-")):
        for symbol in offered_symbols(path):
            sys.stdout.write(f"{0:016} {'D' if symbol.is_data else 'T'} {prefix}{symbol.name}\n")
    return 0
