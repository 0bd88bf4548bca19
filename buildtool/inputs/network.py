"""Makes HTTP requests with the user's pip settings. They retry, time out, and stop on Ctrl-C."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from buildtool import __version__
from buildtool.base import files, parallel
from buildtool.base.errors import TransferError
from buildtool.inputs import pip_config

if TYPE_CHECKING:
    import requests

_Result = TypeVar("_Result")

_ATTEMPTS = 4
_CHUNK_BYTES = 1 << 18
_HINT = "check the network, the address and `pip config list`, and run the command again."


class CutError(TransferError):
    """The server began to answer, and then hung up or fell silent."""


def local_path(url: str) -> Path | None:
    """Returns the path that a `file:` URL or a plain path stands for, or `None` for other URLs."""
    if url.startswith("file:"):
        from urllib.request import url2pathname

        with _failing_as(TransferError, f"reading {url}"):
            return Path(url2pathname(urlsplit(url).path))
    return None if "://" in url else files.expand_home(url)


class Reply:
    """A response whose headers have arrived, and whose body has not been read yet."""

    def __init__(self, response: "requests.Response", what: str) -> None:
        self.response, self._what = response, what

    def check_status(self) -> None:
        """Raises `TransferError` if the response has an HTTP error status."""
        with _failing_as(TransferError, self._what):
            self.response.raise_for_status()

    def read(self) -> bytes:
        """Reads and returns the whole body. Afterwards it is also available through `response`."""
        with _failing_as(CutError, self._what):
            return parallel.interruptible(lambda: self.response.content)

    def chunks(self) -> Iterator[bytes]:
        """Yields the body piece by piece, and raises `CutError` if the transfer breaks off."""
        source = self.response.iter_content(_CHUNK_BYTES)
        with _failing_as(CutError, self._what):
            while chunk := parallel.interruptible(lambda: next(source, b"")):
                yield chunk


@contextmanager
def get(url: str, headers: Mapping[str, str], *, what: str) -> Iterator[Reply]:
    """Sends a GET request, and yields the reply once its headers have arrived.

    `what` names the step in errors, such as "downloading a.zip".
    """
    settings, timeout = pip_config.settings(), pip_config.timeout()
    session = _session(settings.get("cert"), settings.get("client-cert"))
    # The session's own proxies would lose to HTTPS_PROXY, and in pip the setting wins.
    proxies = {scheme: proxy for scheme in ("http", "https") if (proxy := settings.get("proxy"))}
    with _failing_as(TransferError, what):
        response = parallel.interruptible(
            lambda: session.get(url, headers=headers, stream=True, timeout=timeout, proxies=proxies)
        )
    try:
        yield Reply(response, what)
    finally:
        # Closing would wait for the read that Ctrl-C abandoned.
        if not parallel.interrupted.is_set():
            response.close()


def retrying(attempt: Callable[[], _Result], received: Callable[[], int] = lambda: 0) -> _Result:
    """Returns the result of `attempt`, calling it again each time that it raises `CutError`.

    It gives up after `_ATTEMPTS` failures in a row. `received` returns the number of bytes so far,
    and an attempt that gets further than any before it resets the count of failures. Failures
    before the answer begins are retried by the session, and not here.
    """
    furthest, failures = 0, 0
    while True:
        try:
            return attempt()
        except CutError:
            failures = 0 if received() > furthest else failures + 1
            furthest = max(furthest, received())
            if failures == _ATTEMPTS:
                raise


@functools.cache
def _session(cert: str | None, client_cert: str | None) -> "requests.Session":
    import requests
    from requests.adapters import HTTPAdapter, Retry

    session = requests.Session()
    session.headers["User-Agent"] = f"buildtool/{__version__}"
    retry = Retry(
        total=_ATTEMPTS - 1,
        backoff_factor=0.3,
        status_forcelist=(408, 429, 500, 502, 503, 504),
        # A server may ask for a wait of hours, and the build would seem to hang.
        respect_retry_after_header=False,
    )
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    session.verify = cert or True
    session.cert = client_cert
    return session


@contextmanager
def _failing_as(kind: type[TransferError], what: str) -> Iterator[None]:
    """Turns the errors of `requests` into `kind`.

    `requests` raises `OSError` for network faults, and `ValueError` for bad addresses.
    """
    try:
        yield
    except (OSError, ValueError) as error:
        raise kind(f"{what} failed: {error}", hint=_HINT) from None
