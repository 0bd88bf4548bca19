"""Fetches inputs from a URL. They need no lock entry, because the recipe gives the hash."""

from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from buildtool.base.components import Component
from buildtool.inputs import download, unpack
from buildtool.inputs.lock_file import Lock
from buildtool.inputs.request import FetchedInput, InputRequest


def fetch_input(request: InputRequest, lock: Lock) -> FetchedInput:
    """Downloads the file, checks its hash, and unpacks it if it is an archive."""
    url, sha256 = str(request.input.url).strip(), str(request.input.sha256).strip().lower()
    try:
        path = unquote(urlsplit(url).path)
    except ValueError as error:
        raise request.error(f"the url is malformed: {error}", "correct it.") from None
    filename = PurePosixPath(path.replace("\\", "/")).name
    if filename in ("", "..") or "\0" in filename:
        filename = request.name
    folder = unpack.cached_folder(
        lambda: download.download(url, sha256, filename), filename, sha256, request.members
    )
    return FetchedInput(folder, Component(request.name, "", "input", sha256=sha256))
