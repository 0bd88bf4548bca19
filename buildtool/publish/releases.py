"""Reads the wheels and sdists in a folder, and groups them into releases."""

import io
import posixpath
import tarfile
import tomllib
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import IO

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from buildtool.base import cache, parallel, tables
from buildtool.base.archive_errors import DAMAGED_ARCHIVE
from buildtool.base.digests import stream_text_digest
from buildtool.base.errors import UsageError
from buildtool.inputs import lock_file
from buildtool.pack.description import read_description
from buildtool.pack.provenance import model as provenance
from buildtool.pack.provenance import pin_of
from buildtool.pack.provenance.naming import portable
from buildtool.publish.model import Distribution, Release
from buildtool.recipe import version as versions

MAX_METADATA_BYTES = 16 << 20

_UNREADABLE = (*DAMAGED_ARCHIVE, OSError)


def read_releases(folder: Path) -> list[Release]:
    """Returns one release for each project in the folder, in the order of upload."""
    paths = sorted(
        path
        for pattern in ("*.whl", "*.tar.gz")
        for path in folder.glob(pattern)
        if not path.name.startswith(".")  # macOS leaves `._NAME` beside the files that it copies
    )
    if not paths:
        raise UsageError(
            f"{folder} holds no wheels", hint="run `buildtool build --platform all` first."
        )
    by_project = defaultdict(list)
    for file in parallel.map_parallel(read_distribution, paths):
        by_project[file.project].append(file)
    return _in_order([_release(project, files) for project, files in by_project.items()])


def requirements_of(release: Release) -> list[Requirement]:
    """Returns a release's requirements, except those of extras.

    Malformed ones are skipped, because `check_pypi_rules` reports them.
    """
    found = []
    for text in parse_email(release.files[0].metadata)[0].get("requires_dist", ()):
        with suppress(InvalidRequirement):
            found.append(Requirement(text))
    return [each for each in found if "extra" not in str(each.marker)]


def _in_order(releases: list[Release]) -> list[Release]:
    """Sorts each release after those that it needs, so that no user sees it without them."""
    needs = {r.project: {canonicalize_name(e.name) for e in requirements_of(r)} for r in releases}
    ordered: list[Release] = []
    while pending := [each for each in releases if each not in ordered]:
        names = {each.project for each in pending}
        ready = (each for each in pending if not needs[each.project] & (names - {each.project}))
        ordered.append(next(ready, pending[0]))
    return ordered


def version_of(name: str) -> Version | None:
    """Returns the version in the name of a wheel or an sdist, or `None` for any other name."""
    with suppress(ValueError):
        if name.endswith(".whl"):
            return parse_wheel_filename(name)[1]
        if name.endswith(".tar.gz"):
            return parse_sdist_filename(name)[1]
    return None


def _release(project: str, files: list[Distribution]) -> Release:
    found = sorted({file.version for file in files})
    if len(found) > 1:
        raise UsageError(
            f"{files[0].path.parent} holds {len(found)} versions of {project}: "
            f"{', '.join(map(str, found))}",
            hint="remove the files of all but the one to publish.",
        )
    # The largest file goes first, so that an unknown size limit stops the release at its start.
    files = sorted(files, key=lambda file: -file.size)
    return Release(
        project,
        found[0],
        platform_wheels=tuple(f for f in files if f.platform_tags and not f.is_fallback),
        sdists=tuple(f for f in files if not f.platform_tags),
        fallbacks=tuple(f for f in files if f.is_fallback),
    )


def read_distribution(path: Path) -> Distribution:
    """Reads a wheel or an sdist. Raises `UsageError` if it is damaged or wrongly named."""
    try:
        file = _read_wheel(path) if path.suffix == ".whl" else _read_sdist(path)
        fields, _ = parse_email(file.metadata)
        inside = canonicalize_name(fields.get("name", "")), Version(fields.get("version", ""))
        if inside != (file.project, file.version):
            raise ValueError(f"its metadata is that of {inside[0]} {inside[1]}")
    except _UNREADABLE as error:
        raise UsageError(
            f"{path} cannot be published: {error}", hint="build it again, or remove it."
        ) from None
    return file


def _read_wheel(path: Path) -> Distribution:
    project, version, _, tags = parse_wheel_filename(path.name)
    with zipfile.ZipFile(path) as archive:
        members = {member.filename: member.file_size for member in archive.infolist()}
        names = [
            name
            for name in archive.namelist()
            if name.endswith(".dist-info/METADATA") and name.count("/") == 1
        ]
        if len(names) != 1:
            raise ValueError(f"it has {len(names)} METADATA files")
        folder = posixpath.dirname(names[0])
        metadata, entry_points, recorded = (
            _read_limited(archive.open(f"{folder}/{name}"))
            if f"{folder}/{name}" in members
            else b""
            for name in ("METADATA", "entry_points.txt", provenance.FILE)
        )
    description = read_description(path)
    origin = f"{path}/{folder}/{provenance.FILE}"
    return Distribution(
        path,
        project,
        version,
        path.stat().st_size,
        cache.file_digest(path),
        metadata,
        folder,
        members,
        provenance.parse_provenance(recorded, origin) if recorded else None,
        frozenset(tag.platform for tag in tags),
        description,
        dirty=bool(description and description.dirty),
        entry_points=entry_points,
    )


def _read_sdist(path: Path) -> Distribution:
    project, version = parse_sdist_filename(path.name)
    top, members, texts, digests, links = "", {}, {}, {}, {}
    with tarfile.open(path) as archive:
        for member in archive:
            top, _, inside = posixpath.normpath(member.name).partition("/")
            members[f"{top}/{inside}"] = member.size
            if member.issym():
                target = posixpath.join(posixpath.dirname(inside), member.linkname)
                links[portable(inside)] = portable(target)
            elif member.isfile() and (content := archive.extractfile(member)):
                if inside in ("PKG-INFO", versions.FROZEN_FILE, lock_file.FILE):
                    texts[inside] = _read_limited(content)
                    content = io.BytesIO(texts[inside])
                digest = stream_text_digest(content)
                digests[portable(inside)] = digest[: provenance.DIGEST_LENGTH]
    if "PKG-INFO" not in texts:
        raise ValueError("it has no PKG-INFO")
    held = provenance.Provenance(
        files=_behind_links(digests, links) | digests,
        pins=_pins(texts.get(lock_file.FILE, b""), path),
    )
    return Distribution(
        path,
        project,
        version,
        path.stat().st_size,
        cache.file_digest(path),
        texts["PKG-INFO"],
        top,
        members,
        # Another tool's sdist may have another layout, so its files cannot be compared.
        held if versions.FROZEN_FILE in texts else None,
        dirty=texts.get(versions.FROZEN_FILE) == versions.freeze(str(version), dirty=True),
    )


def _behind_links(digests: dict[str, str], links: dict[str, str]) -> dict[str, str]:
    """Returns the digests of the files that lie behind links to folders, by their linked names."""
    return {
        link + name.removeprefix(target): digest
        for link, target in links.items()
        for name, digest in digests.items()
        if name.startswith(f"{target}/")
    }


def _pins(content: bytes, sdist: Path) -> dict[str, str]:
    place = tables.Place(f"{sdist}/{lock_file.FILE}")
    pinned = tables.parse(lock_file.Lock, tomllib.loads(content.decode("utf-8-sig")), place)
    return dict([*map(pin_of, pinned.file), *map(pin_of, pinned.repository)])


def _read_limited(source: IO[bytes]) -> bytes:
    with source:
        content = source.read(MAX_METADATA_BYTES + 1)
    if len(content) > MAX_METADATA_BYTES:
        raise ValueError(f"its metadata is over the limit of {MAX_METADATA_BYTES >> 20} MiB")
    return content
