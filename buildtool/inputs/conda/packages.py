"""Solves a recipe's conda inputs and tools, and installs what the lock file pins.

All the conda inputs of a platform are solved together, so that they agree on the versions of the
dependencies that they share.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from buildtool.base import cache, platforms
from buildtool.base.errors import UnsupportedError, UsageError
from buildtool.base.platforms import Platform
from buildtool.inputs import conda
from buildtool.inputs.conda import installed
from buildtool.inputs.lock_file import Lock, LockedEnvironment
from buildtool.inputs.request import FetchedInput, InputRequest
from buildtool.recipe.model import Recipe

Specs = tuple[str, ...]

_OLDEST_SYSTEM = {"glibc": "__glibc", "libsystem": "__osx", "ucrt": "__win"}


def find_pin(request: InputRequest, lock: Lock) -> LockedEnvironment | None:
    """Returns the lock's entry for all the conda inputs of the request's platform, if any."""
    return _find(lock, _specs_of(request), request.target)


def make_pins(requests: Sequence[InputRequest]) -> Iterable[LockedEnvironment]:
    """Solves the conda inputs of each platform in the requests, and returns the lock entries."""
    problems = dict.fromkeys((_specs_of(each), each.target) for each in requests)
    return _solve(requests[0].recipe, list(problems)) if requests else ()


def fetch_input(request: InputRequest, lock: Lock) -> FetchedInput:
    """Installs the platform's locked packages, and returns the requested one as a prefix.

    Raises `UnsupportedError` if the lock records that conda-forge cannot supply them.
    """
    locked, platform = find_pin(request, lock), platforms.get(request.target)
    assert locked is not None
    if locked.missing:
        raise UnsupportedError(
            f"{request.recipe.file}: conda-forge cannot supply {', '.join(locked.conda)} for"
            f" {platform.name}\n  Why: {locked.missing}",
            hint="check the name and the version. If they are right, build the package from a"
            f' recipe there, with [platform."{platform.name}".inputs.{request.name}] recipe ='
            f' "FOLDER", or add "{platform.name}" to [unsupported]. `buildtool lock --update`'
            " asks again.",
        )
    name = re.split(r"[ =<>!~]", str(request.input.conda).strip())[0].lower()
    prefix = installed.prefix_of(installed.for_target(locked.packages, platform), name, platform)
    return FetchedInput(prefix.root, None, (prefix,))


def tools(recipe: Recipe, target: str, lock: Lock) -> Path | None:
    """Installs the target's `build.tools` for this machine, and returns the environment's folder.

    It returns `None` if the recipe lists no tools.
    """
    host, specs = platforms.host(), _normal(recipe.by_platform[target].build.tools)
    if not specs:
        return None
    locked = _find(lock, specs, host.name)
    assert locked is not None
    if locked.missing:
        raise UnsupportedError(
            f"{recipe.file}: conda-forge cannot supply the tools {', '.join(specs)} for this"
            f" machine ({host.name})\n  Why: {locked.missing}",
            hint="check their names, or install them yourself and remove them from build.tools.",
        )
    request = {"pins": locked.packages, "subdir": host.conda_subdir}
    what = f"installing {', '.join(specs)} from conda-forge"
    return cache.entry(
        "conda",
        cache.digest(locked.packages)[:16],
        lambda prefix: conda.ask_rattler({**request, "prefix": str(prefix)}, what),
        verify=False,
        ours=False,
    )


def unpinned_tools(recipe: Recipe, lock: Lock) -> list[Specs]:
    """Returns the recipe's lists of `build.tools` that have no pin for this machine's platform."""
    return [specs for specs in _tool_lists(recipe) if not _find(lock, specs, platforms.host().name)]


def make_tool_pins(recipe: Recipe, lock: Lock) -> list[LockedEnvironment]:
    """Solves the unpinned `build.tools` for this machine, and returns the new lock entries.

    Tools run on the build machine, so each kind of machine adds its pins when it first builds the
    recipe.
    """
    return _solve(recipe, [(each, platforms.host().name) for each in unpinned_tools(recipe, lock)])


def tool_pins(recipe: Recipe, lock: Lock) -> list[LockedEnvironment]:
    """Returns the lock's entries for the recipe's `build.tools`, for all kinds of build machine."""
    return [each for each in lock.environment if each.conda in _tool_lists(recipe)]


def _tool_lists(recipe: Recipe) -> list[Specs]:
    return sorted({_normal(each.build.tools) for each in recipe.by_platform.values()} - {()})


def _specs_of(request: InputRequest) -> Specs:
    """Returns the specs of all the conda inputs on the request's platform, and not only its own."""
    sources = request.recipe.by_platform[request.target].inputs.values()
    return _normal(each.conda for each in sources if each.conda)


def _normal(specs: Iterable[str]) -> Specs:
    return tuple(sorted({" ".join(spec.lower().split()) for spec in specs}))


def _find(lock: Lock, specs: Specs, target: str) -> LockedEnvironment | None:
    return next((e for e in lock.environment if (e.conda, e.platform) == (specs, target)), None)


def _solve(recipe: Recipe, problems: Sequence[tuple[Specs, str]]) -> list[LockedEnvironment]:
    """Returns a lock entry for each pair of specs and a platform's name.

    A platform with no solution gets an entry with the reason, so that only its own build fails.
    """
    targets = [(specs, platforms.get(name)) for specs, name in problems]
    possible = [(specs, platform) for specs, platform in targets if platform.conda_subdir]
    locked = [
        LockedEnvironment(specs, platform.name, missing="conda has no such platform.")
        for specs, platform in targets
        if not platform.conda_subdir
    ]
    if not possible:
        return locked
    names = ", ".join(dict.fromkeys(spec for specs, _ in possible for spec in specs))
    request = {"problems": [_problem(specs, platform) for specs, platform in possible]}
    answers = json.loads(conda.ask_rattler(request, f"looking up {names} on conda-forge"))
    for (specs, platform), answer in zip(possible, answers, strict=True):
        if "invalid" in answer:
            raise UsageError(
                f"{recipe.file}: conda cannot read one of {', '.join(specs)}: {answer['invalid']}",
                hint='write each like "bzip2 >=1.0".',
            )
        missing = " ".join(answer.get("missing", "").split()) or None
        packages = tuple(answer.get("packages", ()))
        locked.append(LockedEnvironment(specs, platform.name, packages, missing))
    return locked


def _problem(specs: Specs, platform: Platform) -> dict[str, object]:
    """Returns the solver's request for packages that run on the platform's oldest system."""
    system = {_OLDEST_SYSTEM[platform.libc]: platform.minimum}
    return {"specs": specs, "subdir": platform.conda_subdir, "system": system}
