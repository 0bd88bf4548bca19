"""Matches symbols against a list in which most entries are plain names and some are globs."""

import fnmatch
import re
from collections.abc import Callable, Iterable


def is_glob(pattern: str) -> bool:
    """Returns whether a pattern has a wildcard, as opposed to being a plain name."""
    return any(special in pattern for special in "*?[")


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Returns a function that says whether a symbol matches any of the patterns.

    Plain names are looked up in a set, so a long list of them does not slow it down.
    """
    names = set(patterns)
    globs = [fnmatch.translate(pattern) for pattern in names if is_glob(pattern)]
    expression = re.compile("|".join(globs))
    return lambda name: name in names or bool(globs and expression.match(name))
