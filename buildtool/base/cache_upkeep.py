"""Measures the cache, keeps it within its size limit, and empties it."""

import os
import re
from contextlib import suppress
from pathlib import Path

import filelock

from buildtool.base import cache, files, progress
from buildtool.base.errors import UsageError

LIMIT_VARIABLE = "BUILDTOOL_CACHE_SIZE"
_DEFAULT_LIMIT = "20 GB"
_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d{1,9})?)\s*(?:([kmgt])(i?)b?|b)?\s*", re.IGNORECASE)
# These kinds of entry are slow to get again, and are the same for every recipe.
_TOOLS_AND_DOWNLOADS = frozenset({"conda-packages", "downloads", "runtime", "toolchain"})
_NOT_EVICTED = ("scratch", cache.USERS)
_SIDE_FILES = (".json", cache.USE_SUFFIX, ".lock")
# A file's timestamp can lag behind the clock by this much.
_CLOCK_STEP_NS = 20_000_000


def limit() -> int:
    """Returns the cache's size limit in bytes."""
    text = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_LIMIT
    found = _SIZE.fullmatch(text)
    if found is None:
        raise UsageError(f"{LIMIT_VARIABLE} cannot be {text!r}", hint="write it like 500MB or 20G.")
    power = " kmgt".index((found[2] or " ").lower())
    return int(float(found[1]) * (1024 if found[3] else 1000) ** power)


def sizes() -> dict[str, int]:
    """Returns the bytes that each kind of entry takes. A file with hard links counts once."""
    seen: set[int] = set()
    result = dict.fromkeys((kind.name for kind in _kinds()), 0)
    for kind in _kinds():
        for path in files.walk_files(kind):
            with suppress(OSError):
                status = path.lstat()
                result[kind.name] += 0 if status.st_ino in seen else status.st_size
                seen.add(status.st_ino)
    return result


def evict() -> None:
    """Removes the least recently used entries until the cache fits its limit.

    An entry stays if it was used after the oldest running process began to use the cache.
    """
    most, growth = limit(), cache.root() / cache.GROWTH_FILE
    with suppress(OSError, ValueError):
        heading, *changes = growth.read_bytes().split()
        if heading == b"measured" and sum(map(int, changes)) <= most and len(changes) < 1000:
            return
    with cache.locked("scratch", "eviction"):
        items = sorted(item for kind in _kinds() for item in _items(kind))
        total = before = sum(size for _, size, _ in items)
        for last_use, size, path in items:
            if total <= most or last_use >= _in_use_since():
                break
            if _last_use(path) == last_use:
                _remove(path)
                total -= size
        files.write_file(growth, f"measured\n{total}\n")
    if total < before:
        progress.note(f"removed {(before - total) / 1e6:.0f} MB that the cache had not used lately")


def clean(*, keep_downloads: bool) -> None:
    """Empties the cache. `keep_downloads` spares the downloads, the toolchain and its runtimes."""
    (cache.root() / cache.GROWTH_FILE).unlink(missing_ok=True)
    for kind in _kinds():
        if not (keep_downloads and kind.name in _TOOLS_AND_DOWNLOADS):
            # Manifests go first, so that an interrupted clean leaves no entry that seems whole.
            for manifest in kind.glob("*.json"):
                manifest.unlink(missing_ok=True)
            files.remove_tree(kind)


def _kinds() -> list[Path]:
    """Returns the folder of each kind of entry.

    Links are skipped, because the user made them, and what they lead to is the user's too.
    """
    root = cache.root()
    entries = sorted(root.iterdir()) if root.is_dir() else []
    return [path for path in entries if path.is_dir() and not os.path.islink(path)]


def _items(kind: Path) -> list[tuple[int, int, Path]]:
    """Returns the time of last use, the size and the path of each folder or lone file in `kind`."""
    found = []
    for path in () if kind.name in _NOT_EVICTED else kind.iterdir():
        if path.suffix == ".lock" or (path.suffix in _SIDE_FILES and path.with_suffix("").is_dir()):
            continue
        with suppress(OSError):
            try:
                size = int(Path(f"{path}{cache.USE_SUFFIX}").read_bytes())
            except (OSError, ValueError):
                size = files.tree_size(path)
            found.append((_last_use(path), size, path))
    return found


def _last_use(path: Path) -> int:
    marker = Path(f"{path}{cache.USE_SUFFIX}")
    return (marker if marker.exists() else path).lstat().st_mtime_ns


def _in_use_since() -> float:
    """Returns when the oldest running process began to use the cache, or infinity if none runs.

    It also removes the lock files that it finds unlocked, since their processes have ended.
    """
    for path in sorted((cache.root() / cache.USERS).glob("*.lock")):
        try:
            with filelock.FileLock(path, timeout=0):
                pass
        except filelock.Timeout:
            return int(path.name.partition("-")[0]) - _CLOCK_STEP_NS
        path.unlink(missing_ok=True)
    return float("inf")


def _remove(path: Path) -> None:
    for suffix in _SIDE_FILES:  # Manifest first, so that a half-removed entry never seems whole.
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    if path.is_dir() and not path.is_symlink():
        files.remove_tree(path)
    else:
        path.unlink(missing_ok=True)
