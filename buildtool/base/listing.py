"""Lists the files of a folder that goes into a wheel, such as `package.python`.

Packing and the up-to-date check share this, so they can't disagree. It must stay cheap to import.
"""

import os
import stat
from pathlib import Path
from typing import NamedTuple


class PackagedFiles(NamedTuple):
    """A folder's content, sorted by whether it can go into a wheel.

    Names are relative paths with `/` between their parts, in the same order on every host.
    """

    files: dict[str, Path]
    executables: list[str]
    """The names in `files` that their owner may execute."""
    left_out: dict[str, str]
    """The names that a wheel omits, each with a reason to follow the name, like "is hidden"."""
    unreadable: dict[str, str]
    """The names that belong in the wheel but can't be read, each with the reason."""


def list_packaged(path: Path) -> PackagedFiles:
    """Lists a folder's content, following symbolic links.

    If `path` is not a folder, it is listed under its own name. The function raises nothing and
    opens no file. Only `__pycache__` folders are left out without a reason being recorded.
    """
    listing = PackagedFiles({}, [], {}, {})
    _visit(listing, path, "" if os.path.isdir(path) else path.name, ())
    return listing


def _visit(listing: PackagedFiles, path: Path, name: str, entered: tuple[Path, ...]) -> None:
    """Adds `path` to the listing under `name`, with its content if it is a folder.

    `entered` holds the real paths of the folders through which the walk reached `path`.
    """
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            _visit_folder(listing, path, name, entered)
        elif not stat.S_ISREG(mode):
            listing.left_out[name] = "is a pipe, a socket or a device"
        else:
            listing.files[name] = path
            if mode & stat.S_IXUSR:
                listing.executables.append(name)
    except OSError as error:
        what = f"is a link to {os.readlink(path)}, which " if os.path.islink(path) else ""
        listing.unreadable[name] = f"{what}can't be read ({error.strerror})"


def _visit_folder(
    listing: PackagedFiles, folder: Path, name: str, entered: tuple[Path, ...]
) -> None:
    real = folder.resolve()
    if any(each.is_relative_to(real) for each in entered):
        listing.left_out[name] = "leads back to a folder that contains it"
        return
    children = sorted(child for child in os.listdir(folder) if child != "__pycache__")
    if name and not children:
        listing.left_out[name] = "is an empty folder"
    for child in children:
        child_name = f"{name}/{child}" if name else child
        if child.startswith("."):
            listing.left_out[child_name] = "is hidden"
        else:
            _visit(listing, folder / child, child_name, (*entered, real))
