"""Looks up every undefined symbol, as the target's loader will."""

import fnmatch
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakKeyDictionary

from buildtool.audit.subject import Member, NeededLibrary, Subject
from buildtool.audit.system import glibc, macos, system_library
from buildtool.binary.model import Import
from buildtool.inputs.python.headers import PYTHON_API

Answer = Literal["resolved", "trusted", "missing"]
"""A lookup's outcome. "trusted" means that the symbol is assumed to exist, but not proved to."""

# These libraries are loaded in every Python process, whether or not a binary asks for them.
_ALWAYS_LOADED = {
    "glibc": glibc.IN_EVERY_PYTHON,
    "musl": ("libc.so",),
    "libsystem": (macos.LIBSYSTEM,),
    "ucrt": (),
}


@dataclass
class Resolution:
    """Counts the imports that were resolved or trusted, and lists each member's missing ones."""

    resolved: int = 0
    trusted: int = 0
    missing: dict[Member, list[Import]] = field(default_factory=dict)


_resolutions: WeakKeyDictionary[Subject, Resolution] = WeakKeyDictionary()


def _resolve(subject: Subject) -> Resolution:
    result, resolver = Resolution(), _Resolver(subject)
    for member in subject.native:
        by_name = {dependency.name: dependency for dependency in subject.dependencies[member]}
        scope = resolver.scope(member)
        for symbol in member.binary.imports:
            if symbol.is_weak:
                continue
            answer = resolver.look_up(symbol, by_name.get(symbol.library or ""), scope)
            if answer != "resolved" and subject.python and PYTHON_API.match(symbol.name):
                is_offered = (
                    member.binary.kind == "library" and symbol.name in subject.python.symbols
                )
                answer = "resolved" if is_offered else "missing"
            if answer == "missing" and _is_left_to_process(subject, symbol):
                answer = "trusted"
            result.resolved += answer == "resolved"
            result.trusted += answer == "trusted"
            if answer == "missing":
                result.missing.setdefault(member, []).append(symbol)
    return result


def _is_left_to_process(subject: Subject, symbol: Import) -> bool:
    """Returns whether the process that loads the binary is expected to provide the symbol."""
    if PYTHON_API.match(symbol.name) and not subject.is_ours:
        return True
    return any(fnmatch.fnmatchcase(symbol.name, glob) for glob in subject.external)


def resolution(subject: Subject) -> Resolution:
    """Looks up all of the subject's imports that are not weak.

    The result is cached, because several checks need it.
    """
    if subject not in _resolutions:
        _resolutions[subject] = _resolve(subject)
    return _resolutions[subject]


def label(symbol: Import) -> str:
    """Returns how messages show a symbol: `name`, `name@VERSION` or `#ordinal`."""
    name = symbol.name or f"#{symbol.ordinal}"
    return f"{name}@{symbol.version}" if symbol.version else name


class _Resolver:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._closures = [subject.closure(member) for member in subject.native]

    def scope(self, member: Member) -> list[NeededLibrary]:
        """Returns every library that is loaded along with the member.

        That includes the members that need it, because a library may use their symbols.
        """
        subject = self._subject
        loaded = dict.fromkeys(m for group in self._closures if member in group for m in group)
        others = {d.name: d for m in loaded for d in subject.dependencies[m] if not d.member}
        for name in _ALWAYS_LOADED[subject.platform.libc]:
            others.setdefault(
                name, NeededLibrary(name, system=system_library(subject.platform, name))
            )
        return [*others.values(), *(NeededLibrary(m.name, m) for m in loaded)]

    def look_up(
        self, symbol: Import, bound: NeededLibrary | None, scope: list[NeededLibrary]
    ) -> Answer:
        """Looks a symbol up in the library that it is bound to, or in `scope` if there is none."""
        if bound is None:
            return _best(self._ask(dependency, symbol, is_bound=False) for dependency in scope)
        answer = self._ask(bound, symbol, is_bound=True)
        if answer == "missing" and symbol.version:
            # ELF binds only the version to a library. The symbol may have moved to another.
            listed = (self._ask(d, symbol, is_bound=False) for d in scope)
            return "resolved" if "resolved" in listed else "missing"
        return answer

    def _ask(self, dependency: NeededLibrary, symbol: Import, *, is_bound: bool) -> Answer:
        if dependency.member:
            return self._ask_member(dependency.member, symbol, set())
        if dependency.in_other_wheel:
            return "resolved" if dependency.in_other_wheel.defines(symbol) else "missing"
        system = dependency.system
        if system is None:
            return "trusted"  # It is external, or is itself reported as missing.
        if symbol.name in system.symbols:
            return "resolved"
        might_have = system.unlisted and (is_bound or system.unlisted.match(symbol.name))
        return "trusted" if might_have or not symbol.name else "missing"

    def _ask_member(self, member: Member, symbol: Import, asked: set[Member]) -> Answer:
        """Looks a symbol up in a member, and in the libraries that the member re-exports."""
        if member.defines(symbol):
            return "resolved"
        if not member.binary.reexported or member in asked:
            return "missing"
        asked.add(member)
        return _best(
            self._ask_member(d.member, symbol, asked)
            if d.member
            else self._ask(d, symbol, is_bound=True)
            for d in self._subject.dependencies[member]
            if d.name in member.binary.reexported
        )


def _best(answers: Iterable[Answer]) -> Answer:
    best: Answer = "missing"
    for answer in answers:
        if answer == "resolved":
            return answer
        if answer == "trusted":
            best = answer
    return best
