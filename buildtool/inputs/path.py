"""Fetches inputs from a local folder or archive."""

from buildtool.base import cache, reads
from buildtool.base.components import Component
from buildtool.inputs import unpack
from buildtool.inputs.lock_file import Lock
from buildtool.inputs.request import FetchedInput, InputRequest


def fetch_input(request: InputRequest, lock: Lock) -> FetchedInput:
    """Returns a local folder as it is. An archive or a single file goes into the cache first."""
    written = request.recipe.folder / str(request.input.path)
    reads.file(written)
    if written.is_dir():
        return FetchedInput(reads.resolved(written), Component(request.name, "", "input"))
    if not written.is_file():
        raise request.error(
            f"the path {written} does not exist", "the path is relative to the recipe's folder."
        )
    path = reads.resolved(written)
    sha256 = cache.file_digest(path)
    folder = unpack.cached_folder(lambda: path, path.name, sha256, request.members)
    return FetchedInput(folder, Component(request.name, "", "input", sha256=sha256))
