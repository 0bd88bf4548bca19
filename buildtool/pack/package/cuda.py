"""Records how to find and how to install the NVIDIA libraries that a wheel needs."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from packaging.requirements import Requirement

from buildtool.base import platforms
from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.loader.manifest import CudaLibrary
from buildtool.plan import Plan
from buildtool.recipe.model import Recipe, Settings
from stubgen import catalogue

_DRIVER = "cuda"


def extras(recipe: Recipe) -> Mapping[str, list[str]]:
    """Returns the requirements of the extras such as `cuda12`.

    Each has a marker for the platforms whose stubs need that package.
    """
    markers: dict[int, dict[str, list[str]]] = {}
    for name, settings in recipe.by_platform.items():
        platform = platforms.get(name)
        for major in settings.build.cuda:
            wanted = markers.setdefault(major, defaultdict(list))
            for entry in _entries(settings, major):
                # A platform that lacks the library fails its own build, and must not stop others.
                with suppress(UnsupportedError):
                    if requirement := entry.on(platform).requirement:
                        wanted[requirement].append(f"({platform.marker})")
    return {
        f"cuda{major}": [
            f"{requirement}; {' or '.join(dict.fromkeys(each))}"
            for requirement, each in sorted(wanted.items())
        ]
        for major, wanted in sorted(markers.items())
    }


def libraries(plan: Plan) -> dict[int, dict[str, CudaLibrary]]:
    """Returns the manifest's `cuda` table, by major, or under 0 if only the driver is needed."""
    built = plan.settings.build.cuda
    if not _stubs(plan.settings) and len(built) < 2:
        return {}
    majors = catalogue.MAJORS if built else (0,)
    return {major: described(plan.platform, _entries(plan.settings, major)) for major in majors}


def markers(plan: Plan) -> dict[str, int]:
    """Returns the file names that only one CUDA major uses, which reveal a folder's major."""
    if not any(libraries(plan)):
        return {}
    majors = defaultdict(list)
    for major in catalogue.MAJORS:
        entries = [catalogue.entry(name, major) for name in catalogue.names()]
        for library in described(plan.platform, entries).values():
            for file in library["load_names"]:
                majors[file].append(major)
    return {file: each[0] for file, each in majors.items() if len(each) == 1}


def _stubs(settings: Settings) -> list[str]:
    """Returns the names of the stubs that come from the CUDA catalogue, and not from the recipe."""
    names = (
        name for each in settings.binaries for name in each.stubs if name not in settings.stubs
    )
    return [parsed[0] for parsed in map(catalogue.parse, names) if parsed]


def _entries(settings: Settings, major: int) -> list[catalogue.Entry]:
    """Returns the catalogue's entries for the stubs and their dependencies, in load order.

    The driver is always included, for the diagnosis and for the choice of a major.
    """
    wanted = {_DRIVER}
    for name in _stubs(settings):
        wanted |= {name, *catalogue.entry(name, major or None).needs}
    return [catalogue.entry(name, major or None) for name in catalogue.names() if name in wanted]


def described(platform: Platform, entries: list[catalogue.Entry]) -> dict[str, CudaLibrary]:
    """Returns the loader's record of each entry that NVIDIA ships for the platform."""
    found: dict[str, CudaLibrary] = {}
    for entry in entries:
        with suppress(UnsupportedError):
            build = entry.on(platform)
            found[entry.name] = CudaLibrary(
                title=entry.title,
                load_names=list(build.load_names),
                needs=[name for name in entry.needs if name in found],
                wheel_dir=build.wheel_dir,
                distribution=build.requirement and Requirement(build.requirement).name,
            )
    return found
