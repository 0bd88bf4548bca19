"""Keeps a recipe's lock file complete."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from buildtool.base import cache, progress
from buildtool.base.errors import UsageError
from buildtool.base.python_abi import PythonAbi
from buildtool.inputs.conda import packages
from buildtool.inputs.lock_file import FILE, Lock, LockEntry, read_lock, write_lock
from buildtool.inputs.python import requirements
from buildtool.inputs.request import InputRequest
from buildtool.inputs.sources import PINNED_SOURCES, PinnedSource, key_of
from buildtool.recipe.load import load_recipe
from buildtool.recipe.model import Recipe


def lock_path(recipe: Recipe) -> Path:
    """Returns the path of the recipe's lock file, which all recipes in its folder share."""
    return recipe.folder / FILE


def complete_lock(
    recipe: Recipe,
    *,
    update: bool = False,
    prune: bool = False,
    python: PythonAbi | None = None,
) -> Lock:
    """Pins whatever is not pinned yet, writes the lock file if it changed, and returns the lock.

    `update` discards this recipe's pins first. `prune` drops the entries that no recipe in its
    folder uses, since they all share the file. `python` is a further Python to pin build
    requirements for, on this machine's platform, whether or not the recipe lists it.
    """
    path, wanted = lock_path(recipe), _requests(recipe)
    others = list(_beside(recipe)) if update or prune else []
    with cache.locked("lock-files", cache.digest(path)):
        # A damaged file is no obstacle to renewing it, unless other recipes' pins are in it.
        lock = stored = Lock() if update and not others else read_lock(path)
        if update:
            lock = Lock.of(_used_by(others, stored) - _used_by([recipe], stored))
        for source, requests in wanted:
            missing = [request for request in requests if not source.find_pin(request, lock)]
            lock = Lock.of((*lock.entries, *source.make_pins(missing)))
        lock = Lock.of((*lock.entries, *packages.make_tool_pins(recipe, lock)))
        lock = Lock.of((*lock.entries, *requirements.make_pins(recipe, lock, python)))
        if prune:
            used = _used_by([recipe, *others], lock)
            lock = Lock.of([entry for entry in lock.entries if entry in used])
        if set(lock.entries) != set(stored.entries) or (update and path.exists()):
            write_lock(lock, path)
            progress.note(f"pinned the inputs in {path}")
    return lock


def unpinned_inputs(recipe: Recipe) -> list[str]:
    """Returns the names of the inputs that need a pin and have none, without using the network.

    The list also has "build.tools" or "build-system.requires" if those lack a pin.
    """
    stored = read_lock(lock_path(recipe))
    names = {
        request.name
        for source, requests in _requests(recipe)
        for request in requests
        if not source.find_pin(request, stored)
    }
    if not all(requirements.pins_used(recipe, stored)):
        names.add("build-system.requires")
    return sorted(names | ({"build.tools"} if packages.unpinned_tools(recipe, stored) else set()))


def pins_used(recipe: Recipe, target: str, python: PythonAbi | None = None) -> list[LockEntry]:
    """Returns the lock file's entries for one wheel's inputs."""
    if not (recipe.by_platform[target].inputs or python):
        return []
    stored = read_lock(lock_path(recipe))
    found = (
        source.find_pin(request, stored)
        for source, requests in _requests(recipe)
        for request in requests
        if request.target == target
    )
    required = requirements.pins_for(recipe, target, python, stored) if python else ()
    return [*filter(None, found), *required]


def _beside(recipe: Recipe) -> Iterator[Recipe]:
    """Yields the other recipes in the recipe's folder. A TOML file that is no recipe is skipped."""
    for file in sorted(set(recipe.folder.glob("*.toml")) - {recipe.file}):
        with suppress(UsageError):
            yield load_recipe(file)


def _used_by(recipes: Iterable[Recipe], lock: Lock) -> set[LockEntry]:
    used: set[LockEntry | None] = set()
    for recipe in recipes:
        for source, requests in _requests(recipe):
            used.update(source.find_pin(each, lock) for each in requests)
        used.update(packages.tool_pins(recipe, lock), requirements.pins_used(recipe, lock))
    return set(filter(None, used))


def _requests(recipe: Recipe) -> list[tuple[PinnedSource, list[InputRequest]]]:
    """Lists, for each source that has pins, its inputs on every platform of the recipe."""
    every = [
        InputRequest(recipe, target, name)
        for target, settings in recipe.by_platform.items()
        for name in settings.inputs
    ]
    return [
        (source, [request for request in every if key_of(request.input) == key])
        for key, source in PINNED_SOURCES.items()
    ]
