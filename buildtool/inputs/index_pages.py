"""Reads the pages of package indexes, and the folders that stand in for them."""

import re
from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import urlsplit

import pypi_simple
from packaging.utils import canonicalize_name, canonicalize_version, parse_wheel_filename

from buildtool.base.errors import TransferError
from buildtool.inputs import network, pip_config
from buildtool.inputs.index import IndexFile

# The last two are what a JSON page of the wrong shape can raise.
_BAD_PAGE = (ValueError, pypi_simple.UnsupportedRepoVersionError, RecursionError, TypeError)


def files_of(project: str, version: str | None) -> Iterator[IndexFile]:
    """Yields the project's files from pip's `find-links` locations, and then from its indexes.

    With `version`, it yields only the files of that release.
    """
    name = canonicalize_name(project)
    for file in _project_files(name):
        release = _release_of(file.filename, project)
        if release and release == (name, canonicalize_version(version or release[1])):
            yield file


def _release_of(filename: str, project: str) -> tuple[str, str] | None:
    """Returns the normalized project and version in a file's name, or `None` if it has none."""
    try:
        if filename.endswith(".whl"):
            name, version, _, _ = parse_wheel_filename(filename)
            return name, canonicalize_version(version)
        # pypi-simple parses these, because `packaging` knows only the two kinds of sdist that are
        # still being published.
        written_name, written_version, _ = pypi_simple.parse_filename(filename, project)
        return canonicalize_name(written_name), canonicalize_version(written_version)
    except ValueError:
        return None


def _project_files(project: str) -> Iterator[IndexFile]:
    settings = pip_config.settings()
    for location in settings.get("find-links", "").split():
        yield from _page_files(project, location)
    if settings.get("no-index", "").lower() not in ("1", "true", "yes", "on", "y", "t"):
        extra = settings.get("extra-index-url", "").split()
        for index in (settings.get("index-url", pypi_simple.PYPI_SIMPLE_ENDPOINT), *extra):
            yield from _page_files(project, f"{index.rstrip('/')}/{project}/")


def _page_files(project: str, url: str) -> list[IndexFile]:
    """Lists the files on an index page, or those in a local folder that has no index.html."""
    path = network.local_path(url)
    try:
        if path is None:
            packages = network.retrying(lambda: _remote_page(project, url))
        elif (page := path / "index.html" if path.is_dir() else path).is_file():
            html, base = page.read_bytes(), page.resolve().as_uri()
            packages = pypi_simple.ProjectPage.from_html(project, html, base).packages
        else:
            return [IndexFile(file.name, file.resolve().as_uri(), None) for file in path.glob("*")]
        return [
            IndexFile(
                p.filename, _with_login(p.url, url), _sha256(p), p.requires_python, p.is_yanked
            )
            for p in packages
        ]
    except _BAD_PAGE as error:
        raise TransferError(
            f"cannot read the index page {url}: {error}",
            hint="check the index in `pip config list`.",
        ) from None


def _remote_page(project: str, url: str) -> list[pypi_simple.DistributionPackage]:
    headers = {"Accept": pypi_simple.ACCEPT_ANY}
    with network.get(url, headers, what=f"reading the index page {url}") as reply:
        if reply.response.status_code == HTTPStatus.NOT_FOUND:
            return []
        reply.check_status()
        reply.read()
        return pypi_simple.ProjectPage.from_response(reply.response, project).packages


def _sha256(package: pypi_simple.DistributionPackage) -> str | None:
    """Returns the file's SHA-256 as the index gives it, or `None` unless it is well formed.

    The check matters because the hash becomes the name of a cache entry.
    """
    digest = package.digests.get("sha256", "").lower()
    return digest if re.fullmatch(r"[0-9a-f]{64}", digest) else None


def _with_login(file_url: str, index_url: str) -> str:
    """Adds the index's credentials to a file's URL, if the scheme, host and port are the same."""
    file, index = urlsplit(file_url), urlsplit(index_url)
    if (file.scheme, file.netloc) == (index.scheme, index.netloc.rpartition("@")[2]):
        return file._replace(netloc=index.netloc).geturl()
    return file_url
