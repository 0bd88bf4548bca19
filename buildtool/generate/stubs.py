"""Generates the stubs that a recipe lists, from the CUDA catalogue or from `[stubs.NAME]`."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import stubgen
from buildtool.base import cache, files, parallel, progress
from buildtool.base.dependency import Dependency
from buildtool.base.errors import UsageError, suggest
from buildtool.base.platforms import Platform
from buildtool.generate.hook import stub_prefixes
from buildtool.inputs.cuda import headers as cuda_headers
from buildtool.inputs.model import Inputs
from buildtool.plan import Plan
from stubgen import catalogue

_LISTING = "linkable.txt"


def generate_stubs(plan: Plan, inputs: Inputs, cuda: int | None) -> Mapping[str, Dependency]:
    """Generates every stub that the plan's binaries list, and returns them by those names."""
    names = list(dict.fromkeys(name for b in plan.settings.binaries for name in b.stubs))
    # Every name is checked before anything is downloaded or compiled.
    entries = catalogue_entries(plan, cuda)

    def make(name: str) -> Dependency:
        if name in entries:
            return _from_catalogue(entries[name], cuda, plan.platform)
        return _from_table(plan, inputs, name)

    return dict(zip(names, parallel.map_parallel(make, names), strict=True))


def catalogue_entries(plan: Plan, cuda: int | None) -> dict[str, catalogue.Entry]:
    """Returns the catalogue's entry for each listed stub that has no `[stubs.NAME]` table.

    Raises if a name is unknown, has a CUDA major that differs from `build.cuda`, or is not
    available on the platform.
    """
    settings, entries = plan.settings, {}
    for name in (name for binary in settings.binaries for name in binary.stubs):
        if name in settings.stubs:
            continue
        parsed = catalogue.parse(name)
        if parsed is None:
            raise UsageError(
                f"{plan.recipe.file}: the stub '{name}' is not in the CUDA catalogue,"
                f" and there is no [stubs.{name}] table",
                hint=suggest(name, (*catalogue.names(), *settings.stubs)),
            )
        library, major = parsed
        if major is not None and settings.build.cuda != (major,):
            raise UsageError(
                f"{plan.recipe.file}: the stub '{name}' has a CUDA major of its own",
                hint=f"write '{library}', and set `cuda = [{major}]` under [build].",
            )
        entries[name] = catalogue.entry(library, cuda)
        entries[name].on(plan.platform)
    return entries


def _from_catalogue(entry: catalogue.Entry, cuda: int | None, platform: Platform) -> Dependency:
    """Returns the stubs of one of NVIDIA's libraries, together with its headers."""
    stubs = _generated(catalogue.library(entry.name, cuda, platform), platform)
    headers = catalogue.headers(entry.name, cuda, platform)
    folders = [folder for pinned in headers for folder in cuda_headers.include_dirs(pinned)]
    return dataclasses.replace(
        stubs,
        include_dirs=(*stubs.include_dirs, *folders),
        components=tuple(cuda_headers.component(pinned.wheel) for pinned in headers),
    )


def _from_table(plan: Plan, inputs: Inputs, name: str) -> Dependency:
    """Returns the stubs that the recipe's `[stubs.NAME]` table describes."""
    table, platform = plan.settings.stubs[name], plan.platform
    load_name = table.load_name
    if isinstance(load_name, Mapping):
        if platform.system not in load_name:
            raise UsageError(
                f"{plan.recipe.file}: stubs.{name}.load-name has no file for {platform.system}",
                hint=f"add `{platform.system} = ...`, or exclude {platform.name}.",
            )
        load_name = load_name[platform.system]
    path = inputs.path(table.symbols)
    library = stubgen.read_library(
        path,
        platform,
        name=stub_prefixes([name])[0],
        load_names=() if load_name is None else (load_name,),
        on_missing=table.on_missing,
        include=table.include,
        exclude=table.exclude,
    )
    return _generated(library, platform)


def _generated(library: stubgen.Library, platform: Platform) -> Dependency:
    """Generates a library's stubs into the cache, and returns what is needed to link them."""

    def fill(folder: Path) -> None:
        with progress.task(f"generating the stubs of {library.name}"):
            stubs = stubgen.generate(library, platform, folder)
        lines = (stubs.archive.name, stubs.header.name, *stubs.link_flags)
        (folder / _LISTING).write_bytes("\n".join(lines).encode())

    key = cache.digest(library, platform)
    folder = cache.entry("stubs", key, fill)
    archive, header, *flags = (folder / _LISTING).read_bytes().decode().splitlines()
    # The header gets a cache entry of its own, so that its path stays the same when a symbol is
    # added, and nothing is recompiled.
    include = cache.entry(
        "headers",
        cache.digest(header, cache.file_digest(folder / header)),
        lambda entry: files.copy_file(folder / header, entry / header),
    )
    return Dependency(libraries=(folder / archive,), include_dirs=(include,), ldflags=tuple(flags))
