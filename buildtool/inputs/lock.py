"""Keeps a recipe's lock file complete."""

from pathlib import Path

from buildtool.base import cache, progress
from buildtool.base.python_abi import PythonAbi
from buildtool.inputs.conda import packages
from buildtool.inputs.lock_file import FILE, Lock, LockEntry, read_lock, write_lock
from buildtool.inputs.python import requirements
from buildtool.inputs.request import InputRequest
from buildtool.inputs.sources import PINNED_SOURCES, PinnedSource, key_of
from buildtool.recipe.model import Recipe


def lock_path(recipe: Recipe) -> Path:
    """Returns the path of the recipe's lock file, which all recipes in its folder share."""
    return recipe.folder / FILE


def complete_lock(
    recipe: Recipe, *, update: bool = False, prune: bool = False, python: PythonAbi | None = None
) -> Lock:
    """Pins whatever is not pinned yet, writes the lock file if it changed, and returns the lock.

    `update` discards the existing pins first. `prune` drops the entries that this recipe does not
    use; a build never prunes, because several recipes in one folder share the file. `python` is a
    further Python to pin build requirements for, on this machine's platform, whether or not the
    recipe lists it.
    """
    path, wanted = lock_path(recipe), _requests(recipe)
    with cache.locked("lock-files", cache.digest(path)):
        lock = stored = Lock() if update else read_lock(path)
        for source, requests in wanted:
            missing = [request for request in requests if not source.find_pin(request, lock)]
            lock = Lock.of((*lock.entries, *source.make_pins(missing)))
        lock = Lock.of((*lock.entries, *packages.make_tool_pins(recipe, lock)))
        lock = Lock.of((*lock.entries, *requirements.make_pins(recipe, lock, python)))
        if prune:
            used = {source.find_pin(each, lock) for source, requests in wanted for each in requests}
            used.update(packages.tool_pins(recipe, lock), requirements.pins_used(recipe, lock))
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
