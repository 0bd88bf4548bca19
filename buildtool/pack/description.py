"""Defines what a wheel says about itself, so that `test` and `publish` need no recipe.

The description is `NAME.dist-info/buildtool.json`. The test's files lie beside it, with
`TEST_PREFIX` before their names. They have no folder of their own, because PEP 770 allows only
registered names for folders there.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from buildtool.base import tables
from buildtool.base.archive_errors import DAMAGED_ARCHIVE
from buildtool.base.errors import UsageError
from buildtool.recipe.model import Audit, Test

FORMAT = 1
FILE = "buildtool.json"
TEST_PREFIX = "buildtool-"
MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Description:
    """The content of `buildtool.json`."""

    import_name: str
    promised: Mapping[str, tuple[str, ...]]
    """The wheel tags of every platform in the release."""
    has_fallback: bool
    platform: str | None = None
    """The platform's name, or `None` in the fallback wheel."""
    libraries: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each library's paths in the wheel: one for each CUDA major."""
    test: Test = Test()
    """The recipe's test settings. They name the test's files without `TEST_PREFIX`."""
    audit: Audit = Audit()
    dirty: bool = False
    """Whether the version came from a git tree with uncommitted changes."""
    extensions: tuple[str, ...] | None = None
    """The full name of each of the wheel's extension modules."""
    pythons: Mapping[str, tuple[str, ...]] | None = None
    """For each platform with extension modules, the Pythons that get a wheel, as in "3.9+"."""
    debug: bool | None = None
    """Whether it was built with `--debug`."""
    format: int = FORMAT


def read_description(wheel: Path) -> Description | None:
    """Returns a wheel's description, or `None` if buildtool did not make the wheel."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            suffix = f".dist-info/{FILE}"
            member = next((name for name in archive.namelist() if name.endswith(suffix)), None)
            if member is None:
                return None
            with archive.open(member) as file:
                table = dict(json.loads(file.read(MAX_BYTES)))
    except (*DAMAGED_ARCHIVE, OSError, TypeError) as error:
        raise UsageError(
            f"{wheel} is not a readable wheel: {error}", hint="check the path, or build it again."
        ) from None
    place = tables.Place(f"{wheel}/{member}")
    tables.check_format(table.get("format"), FORMAT, place)
    return tables.parse(Description, table, place)
