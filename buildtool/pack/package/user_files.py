"""Turns a user's folder into members of a wheel, and reports whatever it does not take."""

from pathlib import Path

from buildtool.audit import relay_mark
from buildtool.base import progress
from buildtool.base.errors import UsageError
from buildtool.base.listing import list_packaged
from buildtool.freshness import states
from buildtool.pack.archive import WheelFile
from buildtool.pack.member_names import shown


def user_members(path: Path, prefix: str = "") -> list[WheelFile]:
    """Returns a member for one file, or each file in a folder, with `prefix` before its name."""
    states.observe("packaged", path)
    listing = list_packaged(path)
    folder = path if path.is_dir() else path.parent
    for name, reason in listing.unreadable.items():
        raise UsageError(
            shown(f"{folder / name} {reason}"),
            hint="repair it, or remove it from what package.python or package.headers names.",
        )
    for file in filter(relay_mark.is_relay, listing.files.values()):
        raise UsageError(
            shown(f"{file} {relay_mark.NOT_FOR_WHEELS}"), hint="move it out of the package."
        )
    for name, reason in listing.left_out.items():
        progress.warn(shown(f"{folder / name} {reason}, so it is left out of the wheel"))
    executables = set(listing.executables)
    return [
        WheelFile(prefix + name, file, is_executable=name in executables)
        for name, file in listing.files.items()
    ]
