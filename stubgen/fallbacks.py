"""Parses a return kind, which says what a stub does when its library or symbol is absent."""

import re
import typing

from buildtool.base.errors import UsageError
from stubgen.checks import shown
from stubgen.model import Fallback, ReturnKind

SPELLINGS = "an integer, string, pointer, size, void, abort or describe=INTEGER"

_KINDS: dict[str, ReturnKind] = {kind: kind for kind in typing.get_args(ReturnKind)}
_WITH_VALUE = re.compile(r"(?:(status|describe)\s*=\s*)?([+-]?(?:(0x)[0-9a-f]{1,16}|[0-9]{1,20}))")


def parse_fallback(text: str) -> Fallback:
    """Parses one of the forms in `SPELLINGS`, or raises `UsageError`."""
    word = text.strip().lower()
    if match := _WITH_VALUE.fullmatch(word):
        return Fallback(_KINDS[match[1] or "status"], int(match[2], 16 if match[3] else 10))
    if word in _KINDS and word not in ("status", "describe"):
        return Fallback(_KINDS[word])
    raise UsageError(f"{shown(text)} is not a return kind", hint=f"use {SPELLINGS}.")


def as_fallback(given: Fallback | int | str) -> Fallback:
    """Returns a `Fallback` for any form that the API accepts. An integer is a status to return."""
    if isinstance(given, int):
        return Fallback("status", given)
    return given if isinstance(given, Fallback) else parse_fallback(given)
