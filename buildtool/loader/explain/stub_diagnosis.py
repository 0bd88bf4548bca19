"""Diagnoses the stubs by making each open its library, and queries the CUDA driver."""

from __future__ import annotations

import os
from typing import Any

from .. import Package
from ..cuda import Search, driver
from ..hook import Stub, stubs_of
from ..host import Host
from . import gpu_code
from .causes import find_cause

Record = dict[str, Any]


def examine(package: Package, host: Host) -> Record:
    """Returns the diagnosis's `stubs` and `cuda` entries."""
    stubs: dict[str, Stub] = {}
    for library in list(package.with_stubs.values()):
        stubs.update(stubs_of(library))
    search = package.cuda_search()
    if search and "cuda" not in search.libraries:
        search = None
    return {
        "stubs": [_stub(name, stub, search, host) for name, stub in stubs.items()],
        "cuda": search
        and {"major": search.major or None, "choice": search.choice, **_driver(search)},
    }


def _stub(name: str, stub: Stub, search: Search | None, host: Host) -> Record:
    path, error = stub.open()
    record = {"name": name, "title": name, "path": path, "error": error, "source": "the system"}
    if search is None or name not in search.libraries:
        return {**record, "needs": [], "looked_in": [], "passed_over": {}, "cause": None}
    found = search.found.get(name)
    needs = search.candidates(name)[0][:-1] if found else []
    cause = find_cause(found.path, host, meant=needs) if found and error else None
    folders: dict[str, list[str]] = {}
    for place in search.looked_in[name]:
        folders.setdefault(place.title, []).extend(place.folders)
    return {
        **record,
        **({"source": found.place} if found else {}),
        "title": search.libraries[name]["title"],
        "needs": needs,
        "looked_in": [{"place": title, "folders": each} for title, each in folders.items()],
        "passed_over": search.rejected[name],
        "cause": cause and cause.why,
    }


def _driver(search: Search) -> Record:
    library = driver.open_driver(search)
    if library is None:
        problem = search.note("cuda").rpartition("; ")[0] or "it would not load"
        return {"driver": None, "driver_version": None, "devices": [], "problem": problem}
    path = os.path.realpath(library._name) if os.path.isabs(library._name) else library._name
    version = driver.version(search)
    status, devices = driver.devices(library)
    problem = ""
    if status == driver.STUB_LIBRARY:
        problem = (
            f"{path} is a toolkit's link-only stub, not the driver:"
            " take it off the search path, and install NVIDIA's driver"
        )
    elif version and version[0] < search.major:
        problem = (
            f"the driver supports CUDA {version[0]}.{version[1]}, and this build needs"
            f" CUDA {search.major}.0 or newer: upgrade NVIDIA's driver"
        )
        majors = [build["cuda"] for build in search.package.manifest["builds"]]
        if usable := [major for major in majors if major <= version[0]]:
            problem += f', or install "{search.package.manifest["name"]}[cuda{usable[0]}]"'
    elif status:
        problem = f"cuInit failed with {driver.status_name(library, status)}"
    elif version:
        problem = gpu_code.problem(search.package.build(), devices, version)
    return {
        "driver": path,
        "driver_version": version and f"{version[0]}.{version[1]}",
        "devices": [device.name for device in devices],
        "problem": problem or None,
    }
