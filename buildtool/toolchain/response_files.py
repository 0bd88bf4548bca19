"""Reads and writes the files of arguments that `@FILE` names."""

import os
import shlex
from collections.abc import Iterable, Iterator

_MAX_DEPTH = 16


def response_text(words: Iterable[str]) -> str:
    """Returns the content of a response file that holds these words, with GNU's quoting."""
    escaped = (word.replace("\\", "\\\\").replace('"', '\\"') for word in words)
    return "".join(f'"{word}"\n' for word in escaped)


def expand(
    words: Iterable[str], cwd: str, seen: list[str], within: tuple[str, ...] = ()
) -> Iterator[str]:
    """Yields the words, with each `@FILE` replaced by the words in that file, recursively.

    A response file that is missing, is malformed, or names itself is left for the compiler to
    judge. Each path looked for is appended to `seen`. `within` holds the `@FILE` words being
    expanded.
    """
    for word in words:
        is_new = word[:1] == "@" and word not in within and len(within) < _MAX_DEPTH
        seen += [os.path.join(cwd, word[1:])] * is_new
        inside = _words_in(seen[-1]) if is_new else None
        yield from [word] if inside is None else expand(inside, cwd, seen, (*within, word))


def _words_in(path: str) -> list[str] | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return shlex.split(file.read())
    except ValueError:
        return None
