"""Finds the `package.data` files that come from the recipe's folder or from an input."""

import os
from dataclasses import replace
from pathlib import Path

from buildtool.base import files
from buildtool.base.errors import UsageError
from buildtool.binary.formats import format_of
from buildtool.compile.model import Compiled, Job
from buildtool.freshness import states
from buildtool.recipe.model import INPUT_REFERENCE


def completed(job: Job, compiled: Compiled) -> Compiled:
    """Returns `compiled` with the files for each data glob that matched nothing installed."""
    found: dict[str, Path] = {}
    for pattern in job.plan.settings.package.data:
        if pattern not in compiled.data_globs:
            found |= _files_of(job, pattern)
    return replace(compiled, data={**found, **compiled.data}) if found else compiled


def _files_of(job: Job, pattern: str) -> dict[str, Path]:
    """Returns the files that a glob matches, keyed by their paths in the import package.

    Each file keeps the relative path that it has in its input, or in the recipe's folder.
    """
    recipe, reference = job.plan.recipe, INPUT_REFERENCE.match(pattern)
    base = job.inputs.folders[reference[1]] if reference else recipe.folder
    found = {}
    for match in job.inputs.matches(pattern):
        if match.is_dir():
            states.observe("tree", match)
        for path in files.walk_files(match) if match.is_dir() else [match]:
            name = Path(os.path.relpath(path, base)).as_posix()
            if name.startswith("../"):
                raise UsageError(
                    f"{recipe.file}: package.data names {path}, which is outside {base}",
                    hint="make its folder a path input, and start the glob with {inputs.NAME}.",
                )
            if format_of(path):
                raise UsageError(
                    f"{recipe.file}: package.data names {path}, which is a library or a program",
                    hint="narrow the glob. Binaries are listed as [[library]] or [[executable]].",
                )
            found[job.plan.binary_folder(job.generated.cuda, f"../{name}")] = path
    if not found:
        raise UsageError(
            f"{recipe.file}: '{pattern}' in package.data matches no file that the project installs,"
            f" and none in {base}",
            hint='write it from the prefix, like "share/NAME/*". A build without it lists all.',
        )
    return found
