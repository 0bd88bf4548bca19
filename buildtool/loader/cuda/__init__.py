"""Finds one matching set of NVIDIA's libraries, for one CUDA major. It opens none of them."""

from __future__ import annotations

import os

from .. import process
from . import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .. import Package

FOREIGN = "is for another architecture"

_LOADED = "what was already loaded"


class Found:
    """A file that the search chose, and the place that it came from."""

    def __init__(self, path: str, place: str, rank: int) -> None:
        self.path = path
        self.place = place
        self.rank = rank
        """The place's position in the search order, or -1 if the file was already loaded."""
        self.is_default = place == places.SYSTEM


class Search:
    """The search for one CUDA major's libraries, which runs in the constructor, and its results."""

    def __init__(self, package: Package, major: int) -> None:
        self.package = package
        self.major = major
        self.libraries = package.manifest["cuda"][major]
        self.toolkit = [name for name, each in self.libraries.items() if each["wheel_dir"]]
        self.found: dict[str, Found] = {}
        self.looked_in: dict[str, list[places.Place]] = {name: [] for name in self.libraries}
        self.rejected: dict[str, dict[str, str]] = {name: {} for name in self.libraries}
        """Each file that was passed over, with the objection to it."""
        self.loaded: dict[str, str] = {}
        """The file that the process had already loaded for each library, of whatever major."""
        self.choice = ""
        """The reason why this major was chosen, if the wheel has several."""

        for name, library in self.libraries.items():
            if path := next(filter(None, map(process.loaded_file, library["load_names"])), None):
                self.loaded[name] = path
        override = places.override(package.cuda_variable)
        if self.toolkit:
            self._find_toolkit(override)
        for name in self.libraries:
            if name not in self.toolkit:
                self._choose([name], [override] if override else [])
                self._take_loaded([name])
                if name not in self.found:
                    self._choose([name], places.for_driver([self.libraries[name]]))

    @property
    def is_complete(self) -> bool:
        """Whether every toolkit library was found. The driver does not count."""
        return all(name in self.found for name in self.toolkit)

    def candidates(self, name: str) -> list[list[str]]:
        """Returns the lists of files that a stub should try, for `Stub.set_candidates`."""
        library = self.libraries[name]
        if name in self.found:
            order = [*library["needs"], name]
            # NVIDIA's libraries ask the system for the driver, so they get the chosen one only if
            # it is already loaded.
            if name in self.toolkit and self._would_miss_driver():
                order.insert(0, "cuda")
            return [[self.found[each].path for each in order if each in self.found]]
        # A bare name lets the system look in places that this search does not know. That is safe
        # only if the system can't pick a wrong file, because it can't be told what to skip.
        is_safe = name not in self.toolkit or (
            library["load_names"][0] in self.package.manifest["cuda_markers"]
            and not os.environ.get(self.package.cuda_variable)
        )
        objections = self.rejected[name].values()
        is_safe &= all(each == FOREIGN for each in objections)
        return [[file] for file in library["load_names"]] if is_safe else []

    def note(self, name: str) -> str:
        """Returns the text that a stub adds to its error if it fails to open its library."""
        wanted = [*self.libraries[name]["needs"], name]
        if all(each in self.found for each in wanted) and not self.loaded.keys() & wanted[:-1]:
            return f"`python -m {self.package.module}` tells more"
        from . import notes

        return notes.explain(self, name)

    def _would_miss_driver(self) -> bool:
        """Returns whether the system's own search might not find the chosen driver."""
        driver = self.found.get("cuda")
        unknown_to_system = (self.package.cuda_variable, places.WSL)
        return bool(driver and (self.rejected["cuda"] or driver.place in unknown_to_system))

    def _find_toolkit(self, override: places.Place | None) -> None:
        if override:
            self._choose(self.toolkit, [override])
            return
        self._take_loaded(self.toolkit)
        libraries = [self.libraries[name] for name in self.toolkit]
        loaded = [each.path for each in self.found.values()]
        self._choose(self.toolkit, places.for_toolkit(libraries, loaded))

    def _take_loaded(self, names: list[str]) -> None:
        """Chooses the copies that are already loaded, since dependants bind to those anyway."""
        for name in names:
            path = self.loaded.get(name)
            if path and name not in self.found and self._accepts(name, path):
                self.found[name] = Found(path, _LOADED, -1)

    def _choose(self, names: list[str], known: Iterable[places.Place]) -> None:
        """Takes the libraries from the first place that has them all.

        Failing that, each comes from the first place that has it, with its dependencies there.
        """
        names = [name for name in names if name not in self.found]
        offers = []
        for rank, place in enumerate(known if names else ()):
            paths = {name: self._look(name, place) for name in names}
            offer = {name: Found(path, place.title, rank) for name, path in paths.items() if path}
            if len(offer) == len(names):
                self.found.update(offer)
                return
            offers.append(offer)
        for name in reversed(names):
            offer = next((each for each in offers if name in each), {})
            for each in (name, *self.libraries[name]["needs"]):
                if each in offer:
                    self.found.setdefault(each, offer[each])

    def _look(self, name: str, place: places.Place) -> str | None:
        self.looked_in[name].append(place)
        paths = place.files(self.libraries[name])
        return next((path for path in paths if self._accepts(name, path)), None)

    def _accepts(self, name: str, path: str) -> bool:
        from . import screening

        if objection := screening.objection(path, name, self.major, self.package.manifest):
            self.rejected[name][path] = objection
        return not objection
