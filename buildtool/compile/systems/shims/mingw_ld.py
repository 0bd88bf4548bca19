"""A stand-in `ld` for libtool, which builds no DLL until `ld` says that it is like MinGW's.

zig has no such `ld`. None is needed, because libtool links through the compiler.
"""

import sys


def main() -> int:
    """Answers `-v`, `--version` and `--help`, and fails for any real link."""
    if set(sys.argv[1:]) <= {"-v", "--version", "--help"}:
        sys.stdout.write("buildtool's ld (compatible with GNU linkers; has auto-import)\n")
        return 0
    sys.stderr.write("buildtool: error: there is no ld for this target; link with $CC\n")
    return 1
