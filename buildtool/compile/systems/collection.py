"""Finds a recipe's binaries and data in what a project built, and makes them fit for a wheel."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from buildtool.base.errors import CompileError
from buildtool.binary.formats import format_of
from buildtool.binary.model import BinaryFile
from buildtool.binary.read import read_binary
from buildtool.compile import cpu_needs
from buildtool.compile.model import Artifact, Compiled, Job, merge
from buildtool.compile.systems import installation, locate, prebuilt
from buildtool.compile.systems.compile_log import CompileLog
from buildtool.compile.systems.headers import installed_headers
from buildtool.compile.systems.installation import Installation
from buildtool.compile.systems.layout import Layout
from buildtool.compile.systems.records import Record, read_records, record_for_archive, record_of
from buildtool.compile.systems.relink import relink
from buildtool.compile.systems.shims.config import LINKS
from buildtool.compile.systems.workspace import System
from buildtool.recipe.kinds import kind_of
from buildtool.recipe.model import Binary, Library


def collect(job: Job, system: System, layout: Layout) -> Compiled:
    """Finds the recipe's binaries in a finished build, relinks them, and gathers other files.

    A binary that has no link record, because the shims did not link it, is taken as it is.
    """
    records, binaries = read_records(layout.folder / LINKS), job.plan.settings.binaries
    folders = [layout.installed, layout.stage, *system.outputs(layout)]
    archives = {each: path for each in binaries if (path := _static_library(each, folders))}
    found = {each: _find(job, each, folders) for each in binaries if each not in archives}
    libraries = [file.path for each, file in found.items() if kind_of(each).is_library]
    installed = Installation.of(layout.installed, system.modules(layout), libraries)
    matched = installed.matches(job.plan.settings.package.data)
    named = [path for paths in matched.values() for path in paths]
    in_data = _binaries_among(named, found)
    places = {
        each: installed.plugin_place(found[each].path) for each in found if kind_of(each).is_library
    }
    places |= {each: installed.place_of(path) for each, path in in_data.items()}
    found |= {each: read_binary(path.resolve()) for each, path in in_data.items()}

    made_by = {each: record_for_archive(path) for each, path in archives.items()}
    unlinked = []
    for wanted, file in found.items():
        if record := record_of(file.path, records):
            made_by[wanted] = record
        else:
            artifact = prebuilt.as_it_is(job, wanted, file, copy=True, place=places.get(wanted))
            listed = replace(artifact, is_listed=wanted in binaries)
            unlinked.append(Compiled((listed,), search_dirs=(file.path.parent,)))
    _check_compiles(job, layout, made_by)
    headers = installed_headers(layout.installed)
    merged = merge([relink(job, made_by, records, places, headers), *unlinked])

    by_name = {(each.name, each.kind): each for each in merged.artifacts}
    artifacts = {each: by_name[each.name, kind_of(each)] for each in (*binaries, *in_data)}
    code = installed.python_code(job.plan)
    shipped = map(Path.resolve, (*named, *code.values()))
    installed.report_left_out({*(each.path for each in found.values()), *shipped})
    installed.warn_of_fixed_paths(each.path for each in artifacts.values())
    data = {
        job.plan.binary_folder(job.generated.cuda, installed.place_of(path)): path
        for path in named
        if not format_of(path)
    }
    data |= code
    return replace(
        merged,
        artifacts=tuple(artifacts.values()),
        headers=headers,
        data=installation.kept(data) if data else {},
        data_globs=tuple(matched),
        installed=_for_builds(layout, records, made_by, artifacts) if job.plan.is_input else {},
    )


def _binaries_among(
    named: Sequence[Path], found: Mapping[Binary, BinaryFile]
) -> dict[Binary, Path]:
    """Returns the libraries among the `package.data` files that the recipe does not list.

    These are plugins, and are linked and audited like the other binaries.
    """
    plugins: dict[Path, Path] = {}
    for path in sorted(filter(format_of, named), key=lambda path: len(path.name)):
        if all(path.resolve() != file.path for file in found.values()):
            if read_binary(path).kind != "library":
                raise CompileError(
                    f"package.data names the program {path.name}",
                    hint="narrow the glob, or list the program as an [[executable]].",
                )
            plugins.setdefault(path.resolve(), path)
    return {Library(f"{number}-{path.name}"): path for number, path in enumerate(plugins.values())}


def _check_compiles(job: Job, layout: Layout, made_by: Mapping[Binary, Record]) -> None:
    log = CompileLog(layout.folder)
    log.warn_of_native([path for record in made_by.values() for path in record.objects])
    for binary, record in made_by.items():
        cpu_needs.check(job, binary.name, log.machine_flags(record.objects))


def _for_builds(
    layout: Layout,
    records: Sequence[Record],
    made_by: Mapping[Binary, Record],
    artifacts: Mapping[Binary, Artifact],
) -> dict[str, Path]:
    """Returns the installed files for another recipe to build against.

    Other builds look for the libraries under the project's own names, but must get the wheel's. So
    each library that was relinked is replaced by the result.
    """
    originals = installation.for_builds(layout.installed)
    ours = {
        made_by[each].output.name: artifacts[each] for each in made_by if kind_of(each).is_library
    }
    for name, path in originals.items():
        is_import_library = name.endswith((".dll.a", ".lib"))
        record = record_of(path, records) if is_import_library or format_of(path) else None
        if artifact := record and ours.get(record.output.name):
            originals[name] = (
                artifact.import_library or path if is_import_library else artifact.path
            )
    # libtool's files name the prefix and the old libraries, and nothing needs them.
    return installation.kept({n: p for n, p in originals.items() if not n.endswith(".la")})


def _matches(wanted: Binary, place: Path) -> list[Path]:
    names = glob.glob(locate.pattern_of(wanted), root_dir=place, recursive=True)
    return sorted(path for name in names if (path := place / name).is_file())


def _static_library(wanted: Binary, places: Sequence[Path]) -> Path | None:
    """Returns the static library that a library's `file` names, if it names one.

    The wheel then gets a shared library of everything in that archive.
    """
    if not (kind_of(wanted).is_library and locate.pattern_of(wanted).endswith(".a")):
        return None
    matches = next(filter(None, (_matches(wanted, place) for place in places)), None)
    return locate.only_archive(wanted, matches) if matches else None


def _find(job: Job, wanted: Binary, places: Sequence[Path]) -> BinaryFile:
    """Returns the binary's file from the first of `places` that has a candidate.

    The installed files come first. The build tree follows, for a project that installs nothing.
    """
    seen: list[Path] = []
    found: list[BinaryFile] = []
    for place in places:
        matches = _matches(wanted, place)
        seen = seen or matches
        if found := locate.candidates(wanted, matches, job.plan.platform):
            break
    where = f"in what {job.plan.settings.build.system} built"
    return locate.only(wanted, found, seen, where=where, error=CompileError)
