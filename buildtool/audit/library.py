"""Audits one library, along with those that it finds near itself."""

from collections.abc import Sequence
from pathlib import Path

from buildtool.audit import tags
from buildtool.audit.checks import run_checks
from buildtool.audit.report import Report
from buildtool.audit.subject import Member, Subject, name_key, places, run_folders
from buildtool.audit.system import system_library
from buildtool.base.platforms import Platform
from buildtool.binary.formats import format_of
from buildtool.binary.model import BinaryError
from buildtool.binary.read import read_binary


def inspect_library(
    path: Path, platform: Platform | None = None, *, external: Sequence[str] = ()
) -> Report:
    """Audits a library or a program as if it were in a wheel, and returns the report.

    The libraries that it finds through relative run paths, or on Windows beside itself, are audited
    too. `platform` defaults to the one that the file is built for. `external` has globs for the
    libraries and symbols that the user's machine provides.
    """
    binary = read_binary(path, platform.arch if platform else None)
    if binary.kind == "other":
        raise BinaryError(
            f"{path} is not a shared library or a program", hint="link it, and audit the result."
        )
    platform = platform or tags.platform_of(binary)
    members = {path.name: Member(path.name, binary)}
    pending = [(members[path.name], run_folders(members[path.name]))]
    while pending:
        needer, folders = pending.pop()
        for needed in needer.binary.needed:
            if system_library(platform, needed):
                continue
            for name in places(needer, needed, folders):
                file = find_file(path.parent / name, platform)
                if file and name not in members:
                    members[name] = member = Member(name, read_binary(file, platform.arch))
                    inherited = folders if needer.binary.inherits_run_paths else []
                    pending.append((member, run_folders(member) + inherited))
                if file:
                    break
    return run_checks([Subject(platform, tuple(members.values()), tuple(external))])


def find_file(path: Path, platform: Platform) -> Path | None:
    """Returns the binary that the platform's loader would open for `path`, or `None`.

    For Windows, the file's name may differ in letter case.
    """
    try:
        spellings = [path] if path.is_file() else sorted(path.parent.iterdir())
    except (OSError, ValueError):
        return None
    wanted = name_key(path.name, platform)
    return next(
        (p for p in spellings if name_key(p.name, platform) == wanted and format_of(p)), None
    )
