"""Assembles a platform's wheel, or the fallback wheel."""

import base64
import csv
import io
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from buildtool.audit.model import Audited
from buildtool.base import cache, files, platforms, progress, reads, tables
from buildtool.base.errors import CompileError
from buildtool.base.wheel_tag import FALLBACK_WHEEL
from buildtool.compile.model import Compiled
from buildtool.inputs.model import Inputs
from buildtool.pack import description, metadata, notices, package
from buildtool.pack.archive import WheelFile, Written, ZipWriter
from buildtool.pack.member_names import check_names
from buildtool.pack.provenance import model as provenance
from buildtool.plan import Plan
from buildtool.recipe.extensions import pythons_of
from buildtool.recipe.model import Recipe


def wheel_members(
    plan: Plan, inputs: Inputs, compiled: Compiled, audited: Audited
) -> list[WheelFile]:
    """Returns the files of a platform's wheel, except the two that `write_wheel` adds."""
    recipe, test, audit = plan.recipe, plan.settings.test, plan.settings.audit
    components = tuple(
        dict.fromkeys((*inputs.components, *compiled.components, *audited.components))
    )
    script, program = (inputs.path(name) if name else None for name in (test.script, test.program))
    about = replace(
        _describe(recipe),
        platform=plan.platform.name,
        libraries=package.library_paths(plan, audited),
        extensions=tuple(map(recipe.module_of, plan.settings.extension)) or None,
        debug=plan.is_debug or None,
        test=replace(
            test,
            script=script.name if script else None,
            program=program.name if program else None,
            project=None,  # The suite needs the build tree, so the wheel cannot run it.
        ),
        audit=replace(audit, search_dirs=(), external=(*audit.external, *audited.from_wheels)),
    )
    dist_info = [
        *metadata.metadata_members(recipe, plan.tag),
        *notices.notice_members(recipe, components),
        _description_member(about),
        *(
            WheelFile(description.TEST_PREFIX + file.name, file)
            for file in (script, program)
            if file
        ),
    ]
    content = package.package_members(plan, inputs, compiled, audited)
    return _joined(recipe, content, dist_info, plan.platform.system)


def fallback_members(recipe: Recipe) -> list[WheelFile]:
    """Returns the files of the fallback wheel, which has the loader but no binaries."""
    dist_info = [
        *metadata.metadata_members(recipe, FALLBACK_WHEEL),
        _description_member(_describe(recipe)),
    ]
    return _joined(recipe, package.fallback_members(recipe), dist_info, None)


def write_wheel(
    recipe: Recipe, members: Sequence[WheelFile], built_from: provenance.Provenance, path: Path
) -> None:
    """Writes the members to `path`, followed by the record of their sources and `RECORD`."""
    sources = WheelFile(f"{_dist_info(recipe)}/{provenance.FILE}", built_from.to_bytes())
    record = f"{_dist_info(recipe)}/RECORD"
    with (
        progress.task(f"packing {path.name}"),
        files.replacing(path) as temporary,
        temporary.open("wb") as output,
    ):
        archive = ZipWriter(output)
        written = [_add(archive, member) for member in (*members, sources)]
        archive.add(WheelFile(record, _record(written, record)))
        archive.finish()


def _add(archive: ZipWriter, member: WheelFile) -> Written:
    """Adds a member. If it comes from the cache, checks it against the hash it was stored with."""
    written, path = archive.add(member), member.content
    if isinstance(path, Path) and cache.discard_if_damaged(path, written.sha256.hex()):
        raise CompileError(
            f"the disk has damaged the cached {path.name}, so it was removed",
            hint="run the same command again.",
        )
    return written


def _dist_info(recipe: Recipe) -> str:
    return f"{recipe.file_stem}-{recipe.version}.dist-info"


def _joined(
    recipe: Recipe, content: Sequence[WheelFile], dist_info: Sequence[WheelFile], system: str | None
) -> list[WheelFile]:
    """Returns all members in a fixed order, after checking their names and noting them as reads.

    The metadata comes last, as the wheel specification recommends.
    """
    placed = [replace(member, name=f"{_dist_info(recipe)}/{member.name}") for member in dist_info]
    members = [m for group in (content, placed) for m in sorted(group, key=lambda m: m.name)]
    check_names(recipe.file, members, system)
    for member in members:
        if isinstance(member.content, Path):
            reads.file(member.content)
    return members


def _describe(recipe: Recipe) -> description.Description:
    pythons = {name: tuple(map(str, pythons_of(recipe, name))) for name in recipe.by_platform}
    return description.Description(
        import_name=recipe.import_name,
        promised={name: platforms.get(name).wheel_tags for name in recipe.by_platform},
        has_fallback=recipe.common.build.fallback,
        dirty=recipe.dirty,
        pythons={name: each for name, each in pythons.items() if each} or None,
    )


def _description_member(about: description.Description) -> WheelFile:
    text = json.dumps(tables.to_table(about), indent=1, sort_keys=True)
    return WheelFile(description.FILE, f"{text}\n".encode())


def _record(written: Sequence[Written], own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for file in written:
        digest = base64.urlsafe_b64encode(file.sha256).rstrip(b"=").decode()
        rows.writerow((file.name, f"sha256={digest}", file.size))
    rows.writerow((own_name, "", ""))
    return text.getvalue().encode()
