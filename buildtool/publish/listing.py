"""Reads what an index server lists, in either form of the simple repository API."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import pypi_simple
import requests

from buildtool.base import cache, parallel
from buildtool.base.errors import TransferError
from buildtool.publish.model import RETRY_PAUSES

TIMEOUT = (30, 300)
"""The seconds allowed for connecting, and then for silence on the connection."""

_Result = TypeVar("_Result")
_MAX_REDIRECTS = 10


def is_passing(status: int) -> bool:
    """Returns whether an HTTP status means a temporary failure, which is worth a retry."""
    return status in (408, 429) or status >= 500


def same_server(first: str, second: str) -> bool:
    """Returns whether two URLs spell the same host and port, whatever their credentials."""
    one, other = urlsplit(first), urlsplit(second)
    return one.netloc.rpartition("@")[2].lower() == other.netloc.rpartition("@")[2].lower()


class IndexListing:
    """A reader of an index's project pages, which retries after temporary failures.

    The credentials from `login` go only to the server of `url`. `redact` is applied to every
    message.
    """

    def __init__(
        self,
        url: str,
        session: requests.Session,
        login: Callable[[], tuple[str, str] | None],
        redact: Callable[[str], str],
    ) -> None:
        self._url = url.rstrip("/") + "/"
        self._session = session
        self._login = login
        self._redact = redact

    def files(self, project: str) -> list[pypi_simple.DistributionPackage]:
        """Returns the files on a project's page. A project that the index lacks has none."""
        return self._retrying(lambda: self._read_page(project))

    def sha256(self, file: pypi_simple.DistributionPackage) -> str:
        """Returns a file's SHA-256 from the page, or downloads the file if the page has none."""
        if listed := file.digests.get("sha256"):
            return listed.lower()
        with cache.scratch() as folder:
            self.download(file, folder / "file")
            return cache.file_digest(folder / "file")

    def download(self, file: pypi_simple.DistributionPackage, path: Path) -> None:
        """Saves a listed file as `path`."""
        self._retrying(lambda: self._download(file, path))

    def _read_page(self, project: str) -> list[pypi_simple.DistributionPackage]:
        url = f"{self._url}{project}/"
        for _ in range(_MAX_REDIRECTS):
            response = self._get(url, allow_redirects=False)
            if not response.is_redirect:
                break
            url = urljoin(url, response.headers["Location"])
            # Private indexes send pip on to a public one for the projects that they lack.
            if not same_server(url, self._url):
                return []
        if response.status_code == 404:
            return []
        response.raise_for_status()
        return pypi_simple.ProjectPage.from_response(response, project).packages

    def _download(self, file: pypi_simple.DistributionPackage, path: Path) -> None:
        with self._get(file.url, stream=True) as response, path.open("wb") as output:
            response.raise_for_status()
            output.writelines(response.iter_content(1 << 20))

    def _get(
        self, url: str, *, allow_redirects: bool = True, stream: bool = False
    ) -> requests.Response:
        return self._session.get(
            url,
            auth=self._login() if same_server(url, self._url) else None,
            headers={
                "Accept": f"{pypi_simple.ACCEPT_ANY}, */*;q=0.001",
                "Cache-Control": "no-cache",
            },
            allow_redirects=allow_redirects,
            stream=stream,
            timeout=TIMEOUT,
        )

    def _retrying(self, read: Callable[[], _Result]) -> _Result:
        pauses = list(RETRY_PAUSES)
        self._login()  # This may prompt for a password, which only the calling thread should do.
        while True:
            try:
                return parallel.interruptible(read)
            except (
                requests.RequestException,
                ValueError,
                pypi_simple.UnsupportedRepoVersionError,
            ) as error:
                if not pauses or not _may_pass(error):
                    raise TransferError(
                        self._redact(f"cannot read the index at {self._url}: {error}"),
                        hint="check the address and the credentials. If pip reads this index at "
                        "another address, pass that as --index-url.",
                    ) from None
                time.sleep(pauses.pop(0))


def _may_pass(error: Exception) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return is_passing(error.response.status_code)
    return not isinstance(error, ValueError | requests.exceptions.SSLError)
