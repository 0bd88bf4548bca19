"""Finds a project's version in a git tag or a file, as the `[version]` table directs."""

import dataclasses
import json
import re
from pathlib import Path

from packaging.version import Version

from buildtool.base import git, process, progress, tables
from buildtool.base.errors import UsageError
from buildtool.base.text import read_text

FORMAT = 1
FROZEN_FILE = "recipe.version"
"""The file beside the recipe in which an sdist records its version.

It takes priority over `[version]`, because an sdist has no git history of its own.
"""

_MAX_FILE_BYTES = 4 << 20


@dataclasses.dataclass(frozen=True)
class VersionSource:
    file: str | None = None
    """A file that holds the version. Default: the nearest git tag."""
    pattern: str | None = None
    """A regular expression whose first group is the version in `file`. Default: the whole file."""
    tag_prefix: str = "v"
    """What comes before the version in a release's git tag."""


@dataclasses.dataclass(frozen=True)
class _Frozen:
    version: str
    dirty: bool
    format: int = FORMAT


def resolve_version(folder: Path, table: object, place: tables.Place) -> tuple[str, bool]:
    """Returns the project's version, and whether tracked files have uncommitted changes.

    `table` is the `[version]` table, raw or already parsed, or `None` if there is none. `place` is
    its location, for error messages.
    """
    if not isinstance(table, VersionSource):
        table = tables.parse(VersionSource, {} if table is None else table, place)
    if table.pattern is not None and table.file is None:
        raise (place / "pattern").error("has no file to search", "add `file`, or remove it.")
    if (folder / FROZEN_FILE).is_file():
        return _thaw(folder / FROZEN_FILE)
    if table.file is not None:
        return _from_file(folder / table.file, table.pattern, place), _is_dirty(folder)
    return _from_tag(folder, table.tag_prefix, place), _is_dirty(folder)


def freeze(version: str, dirty: bool) -> bytes:
    """Returns the content of a `FROZEN_FILE` that records this version."""
    fields = dataclasses.asdict(_Frozen(version, dirty))
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items()).encode()


def is_in_clone(folder: Path) -> bool:
    """Returns whether git tracks any file in `folder`.

    A `.git` further up is not enough, because the project may only have been unpacked inside some
    other clone.
    """
    has_git = any((place / ".git").exists() for place in (folder, *folder.parents))
    return has_git and bool(_git(folder, "ls-files").stdout)


def _thaw(path: Path) -> tuple[str, bool]:
    """Reads the version and the dirty flag from a `FROZEN_FILE`."""
    table, place = tables.read_toml(path), tables.Place(str(path))
    tables.check_format(table.get("format"), FORMAT, place)
    frozen = tables.parse(_Frozen, table, place)
    return str(_parse(frozen.version, str(path))), frozen.dirty


def _parse(text: str, origin: str) -> Version:
    try:
        return Version(text)
    except ValueError:
        raise UsageError(
            f"{origin}: {text.strip()[:60]!r} is not a version",
            hint='write it as PEP 440 does, such as "1.2.0" or "1.2.0rc1".',
        ) from None


def _from_file(path: Path, pattern: str | None, place: tables.Place) -> str:
    text = read_text(path, limit=_MAX_FILE_BYTES)
    if pattern is None:
        lines = (line.partition("#")[0].strip() for line in text.split("\n"))
        return str(_parse(" ".join(dict.fromkeys(filter(None, lines))), str(path)))
    try:
        expression = re.compile(pattern, re.MULTILINE)
    except (re.error, RecursionError, OverflowError) as error:
        raise (place / "pattern").error(f"is not valid: {error}", "correct it.") from None
    match = expression.search(text)
    if not match or not expression.groups or match[1] is None:
        raise (place / "pattern").error(
            f"captures nothing in {path}", "put parentheses round the version, as in 'V=(.+)'."
        )
    return str(_parse(match[1], str(path)))


def _from_tag(folder: Path, prefix: str, place: tables.Place) -> str:
    """Returns the nearest tag's version, or a development version if there are later commits."""
    commit = _git(folder, "rev-parse", "--verify", "HEAD")
    if commit.returncode:
        raise place.error(
            f"comes from a git tag, and git finds no commit in {folder}\n"
            f"{process.tail(commit.stderr)}",
            "build from a clone or an sdist, or set `file` in [version].",
        )
    if not is_in_clone(folder):
        progress.warn(
            f"the version comes from the tags of a clone that tracks no file in {folder}. If that"
            " clone is another project's, set `file` in [version]."
        )
    glob = re.sub(r"([*?[\\])", r"\\\1", prefix) + "[0-9]*"
    # `describe` picks any of several tags on one commit, and 1.0 has to win over 1.0rc1.
    nearest = _git(folder, "describe", "--tags", "--abbrev=0", f"--match={glob}").stdout.strip()
    since = f"refs/tags/{nearest}..HEAD" if nearest else "HEAD"
    distance = int(_git(folder, "rev-list", "--count", since, "--").stdout)
    if distance and _git(folder, "rev-parse", "--is-shallow-repository").stdout.strip() == "true":
        raise place.error(
            "comes from a git tag, and this clone is shallow",
            "run `git fetch --unshallow --tags`.",
        )
    tagged = Version("0.0.0")
    if nearest:
        at = f"--points-at=refs/tags/{nearest}^{{commit}}"
        tags = _git(folder, "tag", "--list", at, "--", glob).stdout.split()
        tagged = max(_parse(tag.removeprefix(prefix), f"git tag {tag}") for tag in tags)
    return _after(tagged, distance, commit.stdout[:9]) if distance else str(tagged)


def _after(tagged: Version, distance: int, commit: str) -> str:
    """Returns a development version that sorts after the tag and before the next release."""
    if tagged.dev is not None:
        upcoming = tagged.public.rpartition(".dev")[0]
        distance += tagged.dev
    else:
        upcoming = re.sub(r"\d+$", lambda last: str(int(last[0]) + 1), tagged.public)
    return f"{upcoming}.dev{distance}+g{commit}"


def _is_dirty(folder: Path) -> bool:
    status = ("status", "--porcelain", "--untracked-files=no")
    return is_in_clone(folder) and bool(_git(folder, *status).stdout)


def _git(folder: Path, *arguments: str) -> process.Finished:
    return process.run(
        ["git", "--no-optional-locks", *arguments],
        what="reading the version from git",
        cwd=folder,
        env=git.ENVIRONMENT,
        error=UsageError,
        check=False,
    )
