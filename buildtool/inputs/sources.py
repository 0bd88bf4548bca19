"""The places that an input can come from. Each is a module, listed here under its recipe key.

An input that is a recipe is not fetched but built, which `pipeline/stages.py` does.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from buildtool.inputs import git, path, pypi, url
from buildtool.inputs.conda import packages
from buildtool.inputs.lock_file import Lock, LockEntry
from buildtool.inputs.request import FetchedInput, InputRequest
from buildtool.recipe.model import INPUT_SOURCES, Input


class InputSource(Protocol):
    """The interface that each source's module implements."""

    def fetch_input(self, request: InputRequest, lock: Lock) -> FetchedInput:
        """Brings the input to a local folder. `lock` already has every pin that it needs."""


class PinnedSource(InputSource, Protocol):
    """A source that needs the lock file, because the recipe alone does not fix the content."""

    def find_pin(self, request: InputRequest, lock: Lock) -> LockEntry | None:
        """Looks the input up in the lock, without the network."""

    def make_pins(self, requests: Sequence[InputRequest]) -> Iterable[LockEntry]:
        """Resolves the inputs to new lock entries. Several requests may share one entry."""


PINNED_SOURCES: Mapping[str, PinnedSource] = {"pypi": pypi, "git": git, "conda": packages}
SOURCES: Mapping[str, InputSource] = {**PINNED_SOURCES, "url": url, "path": path}


def key_of(table: Input) -> str:
    """Returns the key of the input's source, such as "git". A checked recipe has exactly one."""
    return next(key for key in INPUT_SOURCES if getattr(table, key) is not None)
