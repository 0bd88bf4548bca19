"""Downloads a file into the cache, once, and only if its hash is right."""

import shutil
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from buildtool.base import cache, files, offline, progress
from buildtool.base.errors import TransferError
from buildtool.inputs import network

MAX_DOWNLOAD_BYTES = 32 << 30
_STORED_AS = "file"
_ANSWERS_TO_A_RANGE = (HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)


def download(url: str | Callable[[], str], sha256: str, filename: str) -> Path:
    """Returns the cached file with this hash, downloading and verifying it first if necessary.

    `url` may be a function. It is called only on a cache miss, so a hit needs no index lookup.
    """

    def fill(folder: Path) -> None:
        source = url if isinstance(url, str) else url()
        fetch(source, folder / _STORED_AS, filename)
        if (actual := cache.file_digest(folder / _STORED_AS)) != sha256:
            raise TransferError(
                f"{filename} has the wrong hash, so nothing was unpacked\n"
                f"  From: {source}\n  Expected: {sha256}\n  Got:      {actual}",
                hint="try again. If the file changed for a reason that you trust, put the new"
                " hash in the recipe, or run `buildtool lock --update`.",
            )

    return cache.entry("downloads", sha256, fill, ours=False) / _STORED_AS


def download_unpinned(url: str, filename: str) -> str:
    """Downloads a file into the cache and returns its SHA-256, for an index that gives no hash."""
    with cache.scratch() as folder:
        fetch(url, folder / _STORED_AS, filename)
        sha256 = cache.file_digest(folder / _STORED_AS)
        cache.entry(
            "downloads",
            sha256,
            lambda entry: files.move_file(folder / _STORED_AS, entry / _STORED_AS),
            ours=False,
        )
    return sha256


def fetch(url: str, destination: Path, filename: str) -> None:
    """Copies or downloads `url` to `destination`, resuming if the transfer is cut short.

    It checks no hash. `filename` is the name to show in messages.
    """
    if (path := network.local_path(url)) is not None:
        if not path.is_file():
            raise TransferError(f"{path} does not exist", hint="correct the input's url.")
        shutil.copyfile(path, destination)
        return
    offline.require_network(filename)
    destination.write_bytes(b"")
    network.retrying(
        lambda: _fetch_the_rest(url, destination, filename), lambda: destination.stat().st_size
    )


def _fetch_the_rest(url: str, destination: Path, filename: str) -> None:
    """Downloads the bytes that `destination` lacks, or all of them if the server can't resume."""
    have, what = destination.stat().st_size, f"downloading {filename} from {url}"
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with network.get(url, headers, what=what) as reply:
        status, answered = reply.response.status_code, reply.response.headers
        is_resumed = answered.get("Content-Range", "").startswith(f"bytes {have}-")
        if not is_resumed and status in _ANSWERS_TO_A_RANGE:
            destination.write_bytes(b"")
            raise network.CutError(
                f"{what} failed: the server sent another part", hint="try again."
            )
        reply.check_status()
        length = answered.get("Content-Length", "")
        total = int(length) if length.isdecimal() and len(length) < 20 else None
        with (
            destination.open("ab" if is_resumed else "wb") as file,
            progress.task(f"downloading {filename}", total) as advance,
        ):
            for chunk in reply.chunks():
                if max(total or 0, file.tell()) > MAX_DOWNLOAD_BYTES:
                    raise TransferError(
                        f"{filename} is larger than the limit of {MAX_DOWNLOAD_BYTES >> 30} GiB",
                        hint="check the address, or fetch it yourself and use a path input.",
                    )
                advance(file.write(chunk))
