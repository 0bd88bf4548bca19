"""Publishes to an index server. twine finds the credentials and sends the files."""

import io
import logging
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import (
    AbstractContextManager,
    closing,
    contextmanager,
    nullcontext,
    redirect_stdout,
    suppress,
)
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pypi_simple
import requests
import requests.adapters
import twine.exceptions
import twine.package
import twine.settings
import twine.utils
from packaging.version import Version

from buildtool.base import parallel, progress
from buildtool.base.errors import TransferError, UsageError
from buildtool.base.redaction import redact
from buildtool.publish.listing import TIMEOUT, IndexListing, is_passing, same_server
from buildtool.publish.model import Distribution, PassingError
from buildtool.publish.releases import version_of

DEFAULT_SIZE_LIMIT = 100 << 20
"""PyPI's limit for one file. It is assumed everywhere, because no index reports its own."""

_PYPI_OPEN_DAYS = 14
_CREDENTIALS_HINT = (
    "set TWINE_USERNAME and TWINE_PASSWORD, fill in ~/.pypirc, or set up trusted publishing."
)

# twine's warnings repeat our errors, and are not redacted.
logging.getLogger("twine").addHandler(logging.NullHandler())


class ServerIndex:
    """An `Index` that takes uploads over HTTP."""

    def __init__(self, target: str, index_url: str | None, size_limit: int | None) -> None:
        """Reads the settings for `target`, which is an upload URL or a section of `.pypirc`."""
        self._secret: tuple[str | None, str | None] = (None, None)
        with self._configuring(f"cannot publish to {target}", "check it, and ~/.pypirc."):
            self._settings = _settings(target)
            self._upload_url = str(self._settings.repository_config["repository"])
            self._index_url = index_url or _index_url(self._upload_url)
        self.name, self.url = redact(target), redact(self._index_url)
        self.is_pypi = self._settings.auth.is_pypi()
        self.size_limit = DEFAULT_SIZE_LIMIT if size_limit is None else size_limit
        session = requests.Session()
        session.verify = self._settings.cacert or True
        session.cert = self._settings.client_cert
        session.headers["Connection"] = "close"
        self._listing = IndexListing(self._index_url, session, self._reading_login, self._redact)

    def exclusive(self) -> AbstractContextManager[object]:
        """Takes no lock, because a server orders its uploads by itself."""
        return nullcontext()

    def check(self, files: Sequence[Distribution], *, dry_run: bool) -> None:
        for file in files:
            self._package(file)
        if self.is_pypi:
            for project, version in dict.fromkeys((f.project, f.version) for f in files):
                self._check_still_open(project, version)
        if not dry_run:
            self._login()

    def file_names(self, project: str) -> list[str]:
        return [file.filename for file in self._listing.files(project) if not file.is_yanked]

    def hashes(self, project: str, names: Sequence[str]) -> dict[str, str]:
        listed = self._listing.files(project)
        return {f.filename: self._listing.sha256(f) for f in listed if f.filename in names}

    def fetch(self, project: str, name: str, folder: Path) -> Path | None:
        for file in self._listing.files(project):
            # The name comes from the server, and must not lead out of the folder.
            if file.filename == name == Path(name).name:
                with progress.task(f"downloading {name}"):
                    self._listing.download(file, folder / name)
                return folder / name
        return None

    def add(self, file: Distribution) -> None:
        package, failed = self._package(file), f"uploading {file.path.name} to {self.name} failed"
        try:
            with (
                closing(self._settings.create_repository()) as repository,
                redirect_stdout(io.StringIO()),
            ):
                for scheme in ("http://", "https://"):
                    repository.session.mount(scheme, _WithTimeout())
                # This limits twine to one attempt. It would retry without checking the index.
                response = parallel.interruptible(
                    lambda: repository.upload(package, max_redirects=1)
                )
        except OSError as error:
            raise PassingError(
                self._redact(f"{failed}: {error}"), hint="check the connection."
            ) from None
        status = response.status_code
        if 200 <= status < 300:
            return
        answer = _one_line(self._redact(f"{status} {response.reason} {response.text}"))
        # "Exists" from an index that does not list the file means that its listing lags.
        is_lagging = status == 409 or "already exist" in answer.lower()
        kind = PassingError if is_passing(status) or is_lagging else TransferError
        raise kind(f"{failed}: {answer}", hint=_hint(status))

    def _check_still_open(self, project: str, version: Version) -> None:
        """Raises if the release is too old for PyPI to accept more files."""
        listed = (f for f in self._listing.files(project) if version_of(f.filename) == version)
        first = min((file.upload_time for file in listed if file.upload_time), default=None)
        if first and time.time() - first.timestamp() > _PYPI_OPEN_DAYS * 24 * 3600:
            raise UsageError(
                f"{project} {version} was first uploaded on {first:%Y-%m-%d}, and PyPI takes no "
                f"new files for a release that is more than {_PYPI_OPEN_DAYS} days old",
                hint="publish a new version.",
            )

    def _package(self, file: Distribution) -> twine.package.PackageFile:
        with self._configuring(f"{file.path} cannot be uploaded", "correct [project], and build."):
            return twine.package.PackageFile.from_filename(str(file.path), comment=None)

    def _login(self) -> tuple[str, str] | None:
        with self._configuring(f"no credentials for {self.name}", _CREDENTIALS_HINT):
            username, password = self._secret = self._settings.username, self._settings.password
            login = username or "", password or ""
            if not all(part.isprintable() and max(part, default="") <= "\xff" for part in login):
                raise ValueError("they contain a line break or a character outside Latin-1")
        return login if any(login) else None

    def _reading_login(self) -> tuple[str, str] | None:
        """Returns the login for reading pages, which private indexes need too.

        PyPI is read without one, because asking for its login can mint a token.
        """
        if same_server(self._index_url, self._upload_url) and not self.is_pypi:
            with suppress(UsageError):
                return self._login()
        return None

    def _redact(self, text: str) -> str:
        return redact(text, *self._secret)

    @contextmanager
    def _configuring(self, problem: str, hint: str) -> Iterator[None]:
        """Turns twine's and the system's errors into a `UsageError` without credentials."""
        try:
            yield
        except (twine.exceptions.TwineException, OSError, ValueError, KeyError) as error:
            raise UsageError(self._redact(f"{problem}: {error}"), hint=hint) from None


class _WithTimeout(requests.adapters.HTTPAdapter):
    """An adapter that adds a timeout, without which twine could wait for a server for ever."""

    def send(self, *arguments: Any, **options: Any) -> requests.Response:
        return super().send(*arguments, **{**options, "timeout": TIMEOUT})


def _settings(target: str) -> twine.settings.Settings:
    url = urlsplit(target)
    is_url = "://" in target
    # An empty variable counts as unset, because CI services turn a missing secret into one.
    settings = twine.settings.Settings(
        repository_name=target,
        repository_url=target if is_url else None,
        username=unquote(url.username or "") or os.environ.get("TWINE_USERNAME") or None,
        password=unquote(url.password or "") or os.environ.get("TWINE_PASSWORD") or None,
        cacert=os.environ.get("TWINE_CERT") or None,
        non_interactive=bool(os.environ.get("TWINE_NON_INTERACTIVE")) or not sys.stdin.isatty(),
        disable_progress_bar=True,
    )
    settings.check_repository_url()
    return settings


def _index_url(upload_url: str) -> str:
    """Guesses the address that pip reads from the address for uploads."""
    if upload_url.startswith(twine.utils.DEFAULT_REPOSITORY.rstrip("/")):
        return pypi_simple.PYPI_SIMPLE_ENDPOINT
    return re.sub(r"/(legacy|upload|simple)$", "", upload_url.rstrip("/")) + "/simple/"


def _one_line(answer: str) -> str:
    """Reduces a server's answer, which may be HTML, to one short printable line."""
    text = re.sub(r"(?is)<(style|script)\b.*?</\1>|<[^<>]*>", " ", answer[:20_000])
    return "".join(filter(str.isprintable, " ".join(text.split())))[:400]


def _hint(status: int) -> str:
    if status in (401, 403):
        return _CREDENTIALS_HINT
    if status == 413:
        return "have the index's size limit raised, or publish to a folder."
    if 300 <= status < 400 or status in (404, 405):
        return "check that --to is the index's upload address."
    return "try again later." if is_passing(status) else "mend what the index objects to."
