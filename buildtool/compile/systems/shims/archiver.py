"""The `ar` shim."""

import re
import sys
from collections.abc import Mapping, Sequence

from buildtool.compile.systems.shims import system


def main(program: Sequence[str], environment: Mapping[str, str | None]) -> int:
    """Runs the real `ar`, without the options that make a thin archive.

    A link is cached by the content of its inputs, and a thin archive only names its members.
    """
    system.enter(environment)
    words = [word for word in sys.argv[1:] if word != "--thin"]
    if words and re.fullmatch(r"-?[a-zA-Z]+", words[0]):
        words[0] = words[0].replace("T", "")
    return system.become(program, words)
