"""Turns a load that failed, or that must not be tried, into an error."""

from __future__ import annotations

import contextlib
import filecmp
import os
from typing import TYPE_CHECKING

from .. import host, other_wheels
from ..errors import LibraryLoadError
from .causes import Cause, find_cause
from .headers import read_headers
from .headers.model import BadFileError
from .unsupported import repair_hint

if TYPE_CHECKING:
    from .. import Package

# These map the system's words to a next step, for failures that no header shows.
_ADVICE = {
    "failed to map segment": "move it off the noexec mount, or raise the memory limit.",
    "executable stack": "ask its maintainers to link it with `-z noexecstack`.",
    "static TLS": "load this package before other native libraries.",
    "code signature": "reinstall it, or sign it with `codesign --force --sign -`.",
    "WinError 1114": "report this: the library's own start-up code failed.",
    "WinError 4551": "ask your administrator: an application control policy blocks the file.",
}


def refused(package: Package, library: str, error: Exception) -> LibraryLoadError:
    """Returns the error for a library that the system refused to open with `error`."""
    said = str(error)
    cause = find_cause(library, host.detect())
    why = cause.why if cause else f"The system says: {said}"
    supplied = [file for each in package.manifest["wheels"] for file in each["libraries"]]
    if supplied and any(word in why + said for word in ("symbol", *supplied)):
        blame, cure = other_wheels.suspects(package)
        return LibraryLoadError(
            f"{package.title} cannot load {library}.", why=f"{why} {blame}", hint=cure
        )
    if cause is not None:
        return _error(package, library, cause)
    advice = next((cure for words, cure in _ADVICE.items() if words in said), None)
    hint = advice or f"report this, with the output of `python -m {package.module}`."
    cause = Cause(why, "", hint)
    return _error(package, library, cause)


def inspect(package: Package, library: str, path: str, size: int | None) -> None:
    """Raises if the headers of `path` show a fault, since opening it could kill the process.

    `path` is `library` or a dependency of it, and `size` is its size as built. A different size
    alone is no fault, because signing, stripping and patchelf change it.
    """
    cause = find_cause(path, host.detect(), walk=False)
    if cause is None:
        return
    if "is truncated" in cause.why and size and 0 < os.path.getsize(path) < size:
        why = f"{path} is truncated: it has {os.path.getsize(path):,} of {size:,} bytes."
        cause = Cause(why, path)
    if path != library and not os.path.exists(path):
        cause = find_cause(library, host.detect()) or cause
    raise _error(package, library, cause)


def check_stand_in(package: Package, library: str, needed: str, loaded: str) -> None:
    """Raises if `loaded` would take the place of the package's file, and is no copy of it.

    `needed` is a name by which that file may be asked for.
    """
    own = package.path(os.path.basename(needed))
    if needed.startswith("@") and not _is_asked_for(package, library, needed):
        return
    with contextlib.suppress(OSError):
        if filecmp.cmp(own, loaded, shallow=False):
            return
    why = f"It needs {own}, and would be bound to {loaded}, which is already loaded."
    hint = "use the two packages in separate processes, or ask for a unique name for that file."
    raise _error(package, library, Cause(why, loaded, hint))


def _is_asked_for(package: Package, library: str, needed: str) -> bool:
    """Returns whether a Mach-O library, or a sibling that it needs, depends on `needed`."""
    files = package.build()["files"]
    file = next(each for each in files if package.path(each) == library)
    for each in (file, *files[file]["needs"]):
        with contextlib.suppress(BadFileError):
            if needed in read_headers(package.path(each), host.detect().arch).needed:
                return True
    return False


def _error(package: Package, library: str, cause: Cause) -> LibraryLoadError:
    hint = cause.hint
    if _is_shipped(package, cause.file):
        hint = repair_hint(package)
    elif not hint and os.environ.get(package.override_variable):
        hint = f"point {package.override_variable} at a build for this machine, or unset it."
    return LibraryLoadError(
        f"{package.title} cannot load {library}.",
        why=cause.why,
        hint=hint or f"replace or remove {cause.file}.",
    )


def _is_shipped(package: Package, path: str) -> bool:
    return any(
        path == os.path.normpath(os.path.join(package.folder, build["folder"], file))
        for build in package.manifest["builds"]
        for file in build["files"]
    )
