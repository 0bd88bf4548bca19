"""The format of `NAME.dist-info/buildtool.sources.json`, which says what a wheel was built from.

It is a file of its own, because earlier releases refuse unknown keys in `buildtool.json`.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from buildtool.base import tables

FORMAT = 1
FILE = "buildtool.sources.json"
DIGEST_LENGTH = 16
"""A digest's length in hex digits. It only has to reveal mistakes, and there may be thousands."""
ABSENT = "absent"
"""Stands for the digest of a file that the build looked for in vain."""

Digests = Mapping[str, str]
"""The digest of each file, by its path from the recipe's folder."""


@dataclass(frozen=True)
class Provenance:
    """The digests of the project's files that went into a wheel, and the pins of its inputs."""

    globs: Mapping[str, Digests] = field(default_factory=dict)
    """All the files that each of the recipe's globs matched."""
    folders: Mapping[str, Digests] = field(default_factory=dict)
    """All the source files of each folder that the build took as a whole."""
    files: Digests = field(default_factory=dict)
    """The other files that the build read."""
    pins: Mapping[str, str] = field(default_factory=dict)
    """The hash or commit of each locked input."""
    format: int = FORMAT

    def all_files(self) -> dict[str, str]:
        """Returns the digest of every recorded file, whichever group it is in."""
        groups = (self.files, *self.globs.values(), *self.folders.values())
        return {name: digest for group in groups for name, digest in group.items()}

    def to_bytes(self) -> bytes:
        """Returns the content of `buildtool.sources.json`."""
        return f"{json.dumps(vars(self), indent=1, sort_keys=True)}\n".encode()


def parse_provenance(content: bytes, origin: str) -> Provenance:
    """Parses `buildtool.sources.json`. `origin` names the file in messages.

    Raises `ValueError` if the content is not a JSON object, and `UsageError` for an invalid object.
    """
    table, place = json.loads(content), tables.Place(origin)
    if not isinstance(table, dict):
        raise ValueError(f"its {FILE} is damaged")
    tables.check_format(table.get("format"), FORMAT, place)
    return tables.parse(Provenance, table, place)
