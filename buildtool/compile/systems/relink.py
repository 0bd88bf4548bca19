"""Links each binary once more, from the project's objects, as a wheel needs it.

This link gives the binary its name, its run path, the loader's hook, and the recipe's flags and
exports. It works in the same way for every build system, and needs no edit to the project.
"""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from buildtool.base import cache, files
from buildtool.base.errors import CompileError
from buildtool.base.name_patterns import matcher
from buildtool.binary.formats import format_of
from buildtool.binary.objects import archive_objects, offered_symbols
from buildtool.binary.read import read_binary
from buildtool.compile import listed_sources, steps
from buildtool.compile.link.binaries import link_all
from buildtool.compile.link.model import LinkTarget
from buildtool.compile.listed_sources import CompiledSources
from buildtool.compile.model import Compiled, Job, merge
from buildtool.compile.systems import patches
from buildtool.compile.systems.origin import origin_of
from buildtool.compile.systems.records import Record, record_of
from buildtool.recipe.kinds import exports_of, kind_of
from buildtool.recipe.model import Binary, Library
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument


def relink(
    job: Job,
    made_by: Mapping[Binary, Record],
    records: Sequence[Record],
    places: Mapping[Binary, str | None],
    headers: Mapping[str, Path],
) -> Compiled:
    """Links each binary of `made_by` again from its record, adding the binary's own `sources`.

    The project's other shared libraries that these need are relinked too, to be bundled. `places`
    has the plugins' paths. `headers` are the installed headers, which the `sources` can include.
    """
    with steps.opened(job) as running:
        with_sources = [binary for binary in made_by if binary.sources]
        seeing = [_with_projects_headers(job, binary, headers) for binary in with_sources]
        added = dict(zip(with_sources, listed_sources.compile_all(running, seeing), strict=True))
        linked = link_all(running, _targets(job, made_by, records, places, added))
    components = tuple(component for each in added.values() for component in each.components)
    return merge([linked, Compiled((), components=components)])


def _with_projects_headers(job: Job, binary: Binary, headers: Mapping[str, Path]) -> Binary:
    """Returns the binary with include folders for the project's patched and installed headers.

    Its `sources` have to see the same headers that the project was built with.
    """
    origin = origin_of(job)
    root = patches.patched(origin)
    folders = [
        root / path.relative_to(origin.root) if path.is_relative_to(origin.root) else path
        for path in job.inputs.paths(binary.include_dirs)
    ]
    folders += (path.parents[name.count("/")] for name, path in list(headers.items())[:1])
    return replace(binary, include_dirs=tuple(glob.escape(str(each)) for each in folders))


def _own_symbols(binary: Binary, added: CompiledSources) -> tuple[str, ...]:
    is_wanted = matcher(exports_of(binary) or "*")
    offers = (each for path in added.objects for each in offered_symbols(Path(path)))
    return tuple(each.name for each in offers if not each.is_weak and is_wanted(each.name))


def _targets(
    job: Job,
    made_by: Mapping[Binary, Record],
    records: Sequence[Record],
    places: Mapping[Binary, str | None],
    added: Mapping[Binary, CompiledSources],
) -> list[LinkTarget]:
    """Turns the records into link targets, each listed after the libraries that it needs."""
    by_name = {each.name: record for each, record in made_by.items() if kind_of(each).is_library}
    listed = {record: each for each, record in made_by.items()}
    # libtool links a library again as it installs it. Any of those links stands for the library.
    by_soname = {_soname(job, record): record for record in by_name.values()}
    targets: dict[tuple[Binary, Record], LinkTarget] = {}

    def target_of(record: Record, wanted: Binary | None, above: tuple[Record, ...]) -> LinkTarget:
        if record in above:
            raise CompileError(
                f"{record.output.name} and {above[-1].output.name} link against each other",
                hint="break the cycle, or build them as one library.",
            )
        binary = wanted or listed.get(record) or Library(_bare_name(record.output))
        if (binary, record) not in targets:
            makers = {str(path): record_of(path, records) for path in record.libraries()}
            siblings = {
                path: target_of(
                    by_soname.setdefault(_soname(job, maker), maker), None, (*above, record)
                )
                for path, maker in makers.items()
                if maker
            }
            declared = (by_name[name] for name in binary.links if name in by_name)
            whole = _with_linked_stubs(job, binary, record)
            own = added.get(binary, CompiledSources())
            arguments = (
                *own.arguments,
                *_arguments(job, whole, record, siblings),
                *(target_of(each, None, (*above, record)) for each in declared),
            )
            targets[binary, record] = LinkTarget(
                whole,
                arguments,
                record.is_cxx or own.is_cxx,
                is_listed=binary in job.plan.settings.binaries,
                first_link=cache.file_digest(record.output),
                place=places.get(binary),
                also_exported=_own_symbols(binary, own),
            )
        return targets[binary, record]

    for binary, record in made_by.items():
        target_of(record, binary, ())
    return list(targets.values())


def _with_linked_stubs(job: Job, binary: Binary, record: Record) -> Binary:
    """Returns the binary, with any stubs that the project linked into it added to `stubs`.

    A project may link any of the recipe's stubs into any of its libraries. Each such library needs
    the hook, or it would not learn which files the loader chose.
    """
    linked = set(map(cache.file_digest, record.libraries()))
    found = (
        name
        for name, stub in job.generated.stubs.items()
        if cache.file_digest(stub.libraries[0]) in linked
    )
    return replace(binary, stubs=tuple(dict.fromkeys((*binary.stubs, *found))))


def _arguments(
    job: Job, binary: Binary, record: Record, siblings: Mapping[str, LinkTarget]
) -> Iterator[Argument | LinkTarget]:
    """Yields a record's arguments, with the project's libraries replaced by their targets."""
    # Stubs are dropped here. The final link adds them, and does not count their symbols as exports.
    stubs = {
        cache.file_digest(path) for each in job.dependencies(binary) for path in each.libraries
    }
    copies = {str(path) for path in record.libraries() if cache.file_digest(path) in stubs}
    for argument in record.arguments:
        if argument.option == "-Wl,force_load":
            yield from map(flags.input_file, _unpacked(Path(argument.value)))
        elif argument.option or argument.value.endswith((".o", ".obj")):
            yield argument
        elif (path := str(Path(argument.value))) not in copies:
            yield siblings.get(path, argument)


def _unpacked(archive: Path) -> list[Path]:
    """Extracts an archive's objects into the cache, and returns their paths.

    Linkers differ in how they take a whole archive, but all of them take objects.
    """

    def unpack(folder: Path) -> None:
        for index, member in enumerate(archive_objects(archive)):
            (folder / f"{index:06}.o").write_bytes(member)

    return files.walk_files(cache.entry("archive-members", cache.file_digest(archive), unpack))


def _soname(job: Job, record: Record) -> str:
    if not format_of(record.output):
        return record.output.name
    return read_binary(record.output, job.plan.platform.arch).soname or record.output.name


def _bare_name(library: Path) -> str:
    return re.sub(r"^lib|\.(so|dll|dylib).*$", "", library.name)
