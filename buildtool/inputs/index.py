"""Lists a project's files on the indexes that the user's pip would ask."""

from dataclasses import dataclass

from buildtool.base import offline, progress
from buildtool.base.errors import TransferError


@dataclass(frozen=True)
class IndexFile:
    """Describes a file that a package index offers."""

    filename: str
    url: str
    sha256: str | None
    requires_python: str | None = None
    is_yanked: bool = False


def project_files(project: str, version: str | None = None) -> list[IndexFile]:
    """Lists the files of one release of a project, or of all releases if `version` is `None`.

    If several indexes have a file of the same name, the first one's is kept.
    """
    title = f"{project} {version or ''}".rstrip()
    offline.require_network(title)
    # This import is late for two reasons. Most builds ask no index, and pypi-simple would add a
    # fifth of a second to each of them. Also, its compiled part does not load under Wine 8, where
    # buildtool is tested as a Windows program.
    from buildtool.inputs import index_pages

    found: dict[str, IndexFile] = {}
    with progress.task(f"looking up {title}"):
        for file in index_pages.files_of(project, version):
            found.setdefault(file.filename, file)
    return list(found.values())


def release_files(project: str, version: str) -> list[IndexFile]:
    """Lists the files of one release, and raises `TransferError` if the index has none."""
    found = project_files(project, version)
    if not found:
        raise TransferError(
            f"{project} {version} is not on the package index",
            hint=f"check the name and the version with `pip index versions {project}`.",
        )
    return found
