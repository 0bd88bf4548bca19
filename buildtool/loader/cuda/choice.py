"""Picks the build to use, where a wheel has one for each of several CUDA majors."""

from __future__ import annotations

from . import Search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .. import Package
    from ..manifest import Build


def choose(package: Package) -> tuple[Build, Search]:
    """Returns the best build, with its search.

    It prefers a build whose libraries are all installed, then one that the driver supports. The
    driver is opened only if the installed libraries don't decide.
    """
    options = [(build, Search(package, build["cuda"])) for build in package.manifest["builds"]]
    complete = [option for option in options if option[1].is_complete]
    reason = "only its libraries are all installed"
    if len(complete) != 1:
        from . import driver

        version = driver.version(options[0][1])
        options = complete or options
        complete = [each for each in options if not version or each[1].major <= version[0]]
        reason = "no other is better served by what is installed"
        if version and 0 < len(complete) < len(options):
            reason = f"the driver supports CUDA {version[0]}.{version[1]}"
    # Among equals `min` takes the first, which is the newest.
    chosen = min(complete or options[-1:], key=lambda option: _distance(option[1]))
    chosen[1].choice = reason
    return chosen


def _distance(search: Search) -> tuple[int, int]:
    """Returns a sort key: the number of missing libraries, then the rank of the best place."""
    ranks = [search.found[name].rank for name in search.toolkit if name in search.found]
    return len(search.toolkit) - len(ranks), min(ranks, default=0)
