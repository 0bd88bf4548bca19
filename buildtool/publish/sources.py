"""Refuses a release whose files were built from different sources."""

import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from buildtool.base import progress
from buildtool.base.errors import UsageError
from buildtool.pack.provenance.model import ABSENT, Provenance
from buildtool.publish.model import Distribution

_SHOWN = 10


def check_sources(files: Sequence[Distribution]) -> None:
    """Compares the files of one release with each other, and warns of what it cannot compare."""
    if unrecorded := [file.path.name for file in files if file.provenance is None]:
        progress.warn(
            f"cannot tell whether the release was built from one state of the sources, because "
            f"these files record no sources: {', '.join(unrecorded)}. Build them again to have "
            "them checked."
        )
    hint = "run `buildtool build --platform all`, and make any sdist again, from one checkout."
    for first, second in combinations(files, 2):
        _compare(first, second, "", hint)

    wheels = [file.provenance for file in files if file.platform_tags and file.provenance]
    read = {name for wheel in wheels for name, d in wheel.all_files().items() if d != ABSENT}
    for file in files:
        held = None if file.platform_tags else file.provenance
        if held and (absent := sorted(read - held.files.keys())):
            progress.warn(
                f"{file.path.name} lacks files that the wheels were built from: "
                f"{', '.join(_abridged(absent))}"
            )


def check_against_published(files: Sequence[Distribution], there: Distribution, index: str) -> None:
    """Compares a release with a file of the same version that an index already has."""
    if there.provenance is None:
        progress.warn(f"{there.path.name} on {index} records no sources to compare with")
    for file in files:
        _compare(file, there, f", which is on {index},", "publish these files as a new version.")


def _compare(first: Distribution, second: Distribution, where: str, hint: str) -> None:
    """Raises if two files record different sources. `where` follows the second file's name."""
    if first.provenance is None or second.provenance is None:
        return
    found = sorted(
        {
            *_changed(first.provenance, second.provenance),
            *(f"{name} is only in the first" for name in _only_in(first, second)),
            *(f"{name} is only in the second" for name in _only_in(second, first)),
        }
    )
    if found:
        raise UsageError(
            f"{first.path.name} and {second.path.name}{where} were built from different sources"
            + "".join(f"\n  {line}" for line in _abridged(found)),
            hint=hint,
        )


def _changed(first: Provenance, second: Provenance) -> Iterator[str]:
    """Yields each source or pin that both record, with different digests."""

    def differing(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
        return [name for name, digest in one.items() if other.get(name, digest) != digest]

    yield from (f"{name} differs" for name in differing(first.all_files(), second.all_files()))
    yield from (f"recipe.lock differs for {name}" for name in differing(first.pins, second.pins))


def _only_in(file: Distribution, other: Distribution) -> Iterator[str]:
    """Yields the sources of `file` that `other` lacks, but would have used had they existed."""
    mine, theirs = file.provenance or Provenance(), other.provenance or Provenance()
    if not file.platform_tags:
        names = [(name, name.split("/")) for name in mine.files]
        for glob, matched in theirs.globs.items():
            pattern = glob.split("/")
            if glob not in matched:
                yield from (n for n, parts in names if n not in matched and _fits(parts, pattern))
    elif not other.platform_tags:
        yield from (n for group in mine.globs.values() for n in group if n not in theirs.files)
    else:
        for own, others in ((mine.globs, theirs.globs), (mine.folders, theirs.folders)):
            for label in own.keys() & others.keys():
                yield from own[label].keys() - others[label].keys()


def _fits(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Returns whether `glob.glob` would match a path. Its wildcards skip hidden names."""
    if not parts or not pattern:
        return not parts and not pattern
    is_visible = pattern[0].startswith(".") or not parts[0].startswith(".")
    if pattern[0] == "**":
        rest = pattern[1:] or ["*"]
        return _fits(parts, rest) or (is_visible and _fits(parts[1:], pattern))
    is_match = is_visible and fnmatch.fnmatchcase(parts[0], pattern[0])
    return is_match and _fits(parts[1:], pattern[1:])


def _abridged(lines: Sequence[str]) -> list[str]:
    more = [f"and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    return [*lines[:_SHOWN], *more]
