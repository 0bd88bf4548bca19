"""Audits a wheel, whether buildtool or another tool made it."""

import itertools
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from buildtool.audit import tags, unzip
from buildtool.audit.checks import run_checks
from buildtool.audit.python_api import api_of
from buildtool.audit.report import Finding, Report
from buildtool.audit.subject import Member, Subject
from buildtool.base import cache, parallel, python_abi
from buildtool.base.archive_errors import DAMAGED_ARCHIVE
from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from buildtool.base.progress import listed
from buildtool.binary.formats import HEAD_BYTES, sniff
from buildtool.binary.model import BinaryError, BinaryFile
from buildtool.binary.read import read_binary
from buildtool.inputs import wheel_names
from buildtool.inputs.unpack import MAX_MEMBERS, MAX_UNPACKED_BYTES

_INDEX_LIMIT = 100 << 20
_DESCRIPTION = "buildtool.json"
_BLOCK = 1 << 17  # Fits the processor's cache, which makes it a quarter faster than 1 MiB.
_MAX_METADATA_BYTES = 1 << 20
_LIBRARY_NAME = re.compile(r".*\.(dll|pyd|dylib|so(\.\d+)*)", re.IGNORECASE)
_DATA_FOLDER = re.compile(r"[^/]+\.data/(\w+)/")
# Where each part of the .data folder goes, seen from site-packages in a virtual environment.
_INSTALLED_AT = {"platlib": "", "purelib": "", "scripts": "../../../bin/", "data": "../../../"}


def audit_wheel(path: Path, platform: Platform | None = None) -> Report:
    """Like `inspect_wheel`, but raises `AuditError` if there is any finding."""
    report = inspect_wheel(path, platform)
    report.raise_for_findings(path.name)
    return report


def inspect_wheel(
    path: Path, platform: Platform | None = None, *, external: Sequence[str] = ()
) -> Report:
    """Checks a wheel against its own tags, or against `platform`, and returns the report.

    `external` has globs for the libraries and symbols that the user's machine provides.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
        _check_limits(path, entries)
        claimed = _platform_tags(path)
        targets, findings = _targets(path, claimed, platform)
        findings += _check_metadata(path, entries, claimed)
        recorded = _recorded_external(path, entries)
        binaries, damaged = _read_binaries(path, entries, targets)
    except DAMAGED_ARCHIVE as cause:
        raise UsageError(
            f"{path} is not a readable wheel: {cause}", hint="build it, or download it, again."
        ) from None
    except OSError as cause:
        raise UsageError(
            f"cannot read and unpack {path}: {cause.strerror}",
            hint=f"check the path, and the free space in {cache.root()}.",
        ) from None
    findings += damaged
    if not targets:
        findings += _check_pure(path, binaries)
    subjects = [
        Subject(
            target,
            tuple(Member(name, parts[index]) for name, parts in binaries.items()),
            (*external, *(recorded or ())),
            is_ours=recorded is not None,
            is_foreign_wheel=recorded is None,
            python=None if recorded is None else api_of(python_abi.of_wheel(path.name), target),
        )
        for index, target in enumerate(targets)
    ]
    return run_checks(subjects, [*findings, *_check_size(path)])


def _check_limits(path: Path, entries: list[zipfile.ZipInfo]) -> None:
    size = sum(entry.file_size for entry in entries)
    if size > MAX_UNPACKED_BYTES or len(entries) > MAX_MEMBERS:
        raise UsageError(
            f"{path} unpacks to {size >> 20:,} MiB in {len(entries):,} files; the limits are"
            f" {MAX_UNPACKED_BYTES >> 30} GiB and {MAX_MEMBERS:,} files",
            hint="audit its libraries one by one.",
        )


def _platform_tags(path: Path) -> list[str]:
    found = wheel_names.platforms_of(path.name.lower())
    if not found:
        raise UsageError(
            f"{path} is not named as a wheel is, so it has no platform tag",
            hint="give it back its name: NAME-VERSION-PYTHON-ABI-PLATFORM.whl.",
        )
    return sorted(found)


def _targets(
    path: Path, claimed: list[str], asked: Platform | None
) -> tuple[list[Platform], list[Finding]]:
    """Returns the platforms to check against, and a finding if the tags exclude `asked`."""
    promised = tags.promised_by(claimed)
    if asked is None:
        if not promised and claimed != ["any"]:
            raise tags.no_platform_error(f"{path} is for {listed(claimed)}")
        return promised, []
    same = [target for target in promised if target.name == asked.name]
    if same or claimed == ["any"]:
        is_bare = not same or same[0].wheel_tags[0].startswith("linux_")
        return [asked] if is_bare else same, []
    problem = f"is tagged {listed(claimed)}, so pip won't install it on {asked.name}"
    return [asked], [Finding("tag", path.name, problem, f"tag it {asked.wheel_tag}.")]


def _metadata_file(path: Path, entries: list[zipfile.ZipInfo], name: str) -> str | None:
    """Returns the text of a file in the wheel's `.dist-info` folder, or `None` if it is absent."""
    for entry in entries:
        folder, _, rest = entry.filename.partition("/")
        if rest == name and folder.endswith(".dist-info"):
            if entry.file_size > _MAX_METADATA_BYTES:
                raise zipfile.BadZipFile(f"{name} is over {_MAX_METADATA_BYTES >> 20} MiB")
            return b"".join(unzip.blocks(path, entry, _BLOCK)).decode(errors="replace")
    return None


def _recorded_external(path: Path, entries: list[zipfile.ZipInfo]) -> tuple[str, ...] | None:
    """Returns the recipe's `[audit] external`, or `None` if buildtool did not make the wheel."""
    text = _metadata_file(path, entries, _DESCRIPTION)
    if text is None:
        return None
    match json.loads(text):
        case {"audit": {"external": [*globs]}}:
            return tuple(map(str, globs))
        case _:
            return ()


def _check_metadata(
    path: Path, entries: list[zipfile.ZipInfo], claimed: list[str]
) -> Iterator[Finding]:
    """Yields a note if the platform tags in the WHEEL file differ from those in the file's name."""
    text = _metadata_file(path, entries, "WHEEL")
    if text is None:
        raise zipfile.BadZipFile("it has no .dist-info/WHEEL file")
    lines = re.findall(r"^tag:[^\n]*-([\w.]+)\s*$", text.lower(), re.MULTILINE)
    recorded = sorted({tag for line in lines for tag in line.split(".")})
    if recorded != sorted(set(claimed)):
        yield Finding(
            "tag",
            path.name,
            f"is named for {listed(claimed)}, but its WHEEL file has: {listed(recorded)}",
            "change tags with `wheel tags`, not by renaming the file.",
            is_note=True,  # Installers go by the name.
        )


def _check_pure(path: Path, binaries: dict[str, list[BinaryFile]]) -> Iterator[Finding]:
    """Reports native libraries in a wheel that is tagged for any platform."""
    # Programs are let through: installers carry a launcher for every kind of Windows.
    if libraries := [name for name, parts in binaries.items() if parts[0].kind == "library"]:
        yield Finding(
            "tag",
            path.name,
            f"is tagged for any platform, but holds native libraries: {listed(libraries)}",
            "build one wheel for each platform.",
        )


def _check_size(path: Path) -> Iterator[Finding]:
    if (size := path.stat().st_size) > _INDEX_LIMIT:
        yield Finding(
            "size",
            path.name,
            f"is {size / (1 << 20):,.1f} MiB; PyPI's default limit is {_INDEX_LIMIT >> 20} MiB",
            "ask the index for a higher limit, or split the package.",
            is_note=True,
        )


def _read_binaries(
    path: Path, entries: list[zipfile.ZipInfo], targets: list[Platform]
) -> tuple[dict[str, list[BinaryFile]], list[Finding]]:
    """Returns the wheel's binaries by installed path, and a finding for each damaged one.

    Each binary is read once for each target, because a universal file has a part for each.
    """
    arches = [target.arch for target in targets] or [""]
    largest_first = sorted(entries, key=lambda entry: -entry.file_size)
    wanted = [entry for entry in largest_first if _is_binary(path, entry)]
    binaries, damaged = {}, []
    with cache.scratch() as folder:

        def read(numbered: tuple[int, zipfile.ZipInfo]) -> None:
            number, entry = numbered
            file = folder / str(number)  # Never the member's own name, which could lead anywhere.
            with file.open("wb") as output:
                output.writelines(unzip.blocks(path, entry, _BLOCK))
            try:
                parts = [read_binary(file, arch) for arch in arches]
            except BinaryError as error:
                problem = error.message.removeprefix(f"{file} ")
                damaged.append(Finding("format", entry.filename, problem, error.hint))
            else:
                if parts[0].kind != "other":
                    binaries[_installed_path(entry.filename)] = parts
            file.unlink()

        parallel.map_parallel(read, enumerate(wanted))
    return dict(sorted(binaries.items())), sorted(damaged, key=lambda finding: finding.file)


def _is_binary(path: Path, entry: zipfile.ZipInfo) -> bool:
    """Returns whether a member starts as a binary does, or has a library's name and isn't text."""
    with closing(unzip.blocks(path, entry, HEAD_BYTES)) as blocks:
        head = b"".join(itertools.islice(blocks, 2))
    # Text under a library's name is harmless: it is a linker script, or a symbolic link that was
    # stored as a file. Anything else with such a name must be a valid binary.
    is_text = head and head.isascii() and b"\0" not in head
    return bool(sniff(head) or (_LIBRARY_NAME.fullmatch(entry.filename) and not is_text))


def _installed_path(name: str) -> str:
    """Returns where a member of the wheel is installed, relative to site-packages."""
    found = _DATA_FOLDER.match(name)
    return _INSTALLED_AT.get(found[1], found[0]) + name[found.end() :] if found else name
