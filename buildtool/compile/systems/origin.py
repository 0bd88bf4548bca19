"""Finds the folder that a project's sources come from."""

from dataclasses import dataclass
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.compile.model import Job


@dataclass(frozen=True)
class Origin:
    """A project's source: the folder to mirror, the project's place in it, and its patches."""

    root: Path
    """The folder that is mirrored. It can be above `build.source`, so that `../common` works."""
    subfolder: Path
    patches: tuple[Path, ...]


def origin_of(job: Job) -> Origin:
    """Returns the job's origin. Its root is any input or recipe folder around `build.source`."""
    settings, recipe = job.plan.settings, job.plan.recipe
    source = job.inputs.path(settings.build.source)
    if not source.is_dir():
        raise UsageError(
            f"{recipe.file}: build.source is not a folder: {source}",
            hint="name the folder that holds the project's top build file.",
        )
    homes = (folder.resolve() for folder in (*job.inputs.folders.values(), recipe.folder))
    root = next((home for home in homes if source.is_relative_to(home)), source)
    return Origin(root, source.relative_to(root), tuple(job.inputs.paths(settings.build.patches)))
