"""Chooses the wheels that satisfy some requirements on another platform's Python.

pip's `--platform` chooses wheels for the target, but it follows their dependencies with this
machine's markers. So pip only fetches one wheel at a time here, and resolvelib, the resolver
inside pip, follows the dependencies with the target's markers.
"""

import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path

import resolvelib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version
from resolvelib.structs import RequirementInformation

from buildtool.base.errors import UsageError

Fetch = Callable[[str], Path | None]
"""A function that downloads the best wheel for one requirement, or returns `None` if none fits."""

# Each attempt is a download, so a hopeless search must not go through a project's whole history.
_MAX_VERSIONS_TRIED = 20
_MAX_ROUNDS = 2000


class UnsatisfiableError(Exception):
    """No choice of wheels meets the requirements that the message lists."""


@dataclass(frozen=True)
class _Candidate:
    name: str
    version: Version
    wheel: Path
    requires: tuple[str, ...] = field(compare=False)
    extras: frozenset[str] = frozenset()


def applicable(
    texts: Iterable[str], markers: Mapping[str, str], extras: Iterable[str] = ()
) -> list[Requirement]:
    """Returns the requirements whose markers hold for the target, with the markers removed."""
    found = []
    for text in texts:
        try:
            requirement = Requirement(text)
            marker, requirement.marker = requirement.marker, None
            if marker is None or any(
                marker.evaluate({**markers, "extra": extra}) for extra in ("", *extras)
            ):
                found.append(requirement)
        except (ValueError, KeyError) as error:
            raise UsageError(
                f"'{text}' is not a usable requirement: {error}",
                hint="correct it in the recipe, and build again.",
            ) from None
    return found


def resolve(requirements: Iterable[str], markers: Mapping[str, str], fetch: Fetch) -> list[Path]:
    """Returns one wheel for each project that the requirements need, directly or not.

    Raises `UnsatisfiableError` if no choice of wheels meets them all.
    """
    resolver = resolvelib.Resolver(_Provider(markers, fetch), resolvelib.BaseReporter())
    try:
        chosen = resolver.resolve(applicable(requirements, markers), _MAX_ROUNDS).mapping
    except resolvelib.ResolutionImpossible as error:
        causes = (
            f"{wanted} (for {parent.name} {parent.version})" if parent else str(wanted)
            for wanted, parent in error.causes
        )
        raise UnsatisfiableError(", ".join(list(dict.fromkeys(causes))[:8])) from None
    except resolvelib.ResolutionTooDeep:
        raise UnsatisfiableError("requirements that conflict in too many ways") from None
    return sorted({each.wheel for each in chosen.values() if not each.extras})


class _Provider(resolvelib.AbstractProvider[Requirement, _Candidate, str]):
    """Answers resolvelib's questions by downloading wheels and reading their metadata.

    A project with extras counts as a separate project, which depends on the same version of the
    plain one.
    """

    def __init__(self, markers: Mapping[str, str], fetch: Fetch) -> None:
        self._markers, self._fetch = markers, fetch
        self._answers: dict[str, _Candidate | None] = {}

    def identify(self, requirement_or_candidate: Requirement | _Candidate) -> str:
        extras = sorted(map(canonicalize_name, requirement_or_candidate.extras))
        return " ".join((canonicalize_name(requirement_or_candidate.name), *extras))

    def get_preference(
        self,
        identifier: str,
        resolutions: Mapping[str, _Candidate],
        candidates: Mapping[str, Iterator[_Candidate]],
        information: Mapping[str, Iterator[RequirementInformation[Requirement, _Candidate]]],
        backtrack_causes: Sequence[RequirementInformation[Requirement, _Candidate]],
    ) -> tuple[bool, str]:
        conflicting = {self.identify(cause.requirement) for cause in backtrack_causes}
        return identifier not in conflicting, identifier

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Requirement]],
        incompatibilities: Mapping[str, Iterator[_Candidate]],
    ) -> Callable[[], Iterator[_Candidate]]:
        name, *extras = identifier.split()
        wanted = [*requirements[identifier], *(requirements.get(name, ()) if extras else ())]
        refused = {each.version for each in incompatibilities[identifier]}
        return lambda: (
            replace(each, extras=frozenset(extras))
            for each in self._versions(name, wanted)
            if each.version not in refused and all(self.is_satisfied_by(r, each) for r in wanted)
        )

    def is_satisfied_by(self, requirement: Requirement, candidate: _Candidate) -> bool:
        if requirement.url:
            direct = self._best(f"{candidate.name} @ {requirement.url}")
            return direct is not None and direct.wheel == candidate.wheel
        return requirement.specifier.contains(candidate.version, prereleases=True)

    def get_dependencies(self, candidate: _Candidate) -> list[Requirement]:
        plain = [f"{candidate.name}=={candidate.version}"] if candidate.extras else []
        return applicable((*plain, *candidate.requires), self._markers, candidate.extras)

    def _versions(self, name: str, wanted: Sequence[Requirement]) -> Iterator[_Candidate]:
        """Yields pip's choice, then its choice among the remaining versions, and so on."""
        if url := next((each.url for each in wanted if each.url), None):
            yield from filter(None, [self._best(f"{name} @ {url}")])
            return
        limits = sorted({str(limit) for each in wanted for limit in each.specifier})
        # A wheel that is already here saves a download, and was pip's choice for other limits.
        known = {
            each.version: each for each in self._answers.values() if each and each.name == name
        }
        for version in sorted(known, reverse=True):
            if all(self.is_satisfied_by(each, known[version]) for each in wanted):
                yield known[version]
                limits.append(f"!={version}")
        for _ in range(len(known), _MAX_VERSIONS_TRIED):
            if (found := self._best(name + ",".join(limits))) is None:
                return
            yield found
            limits.append(f"!={found.version}")

    def _best(self, requirement: str) -> _Candidate | None:
        """Returns pip's choice for a requirement, or `None`. Each requirement is fetched once."""
        if requirement not in self._answers:
            wheel = self._fetch(requirement)
            self._answers[requirement] = _read_candidate(wheel) if wheel else None
        return self._answers[requirement]


def _read_candidate(wheel: Path) -> _Candidate:
    name, version, _, _ = parse_wheel_filename(wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        (folder,) = (f for f in zipfile.Path(archive).iterdir() if f.name.endswith(".dist-info"))
        requires = metadata.PathDistribution(folder).requires
    return _Candidate(name, version, wheel, tuple(requires or ()))
