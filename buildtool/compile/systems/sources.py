"""Builds with `system = "sources"`, which compiles each listed file and then links."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.compile import listed_sources, steps
from buildtool.compile.link.binaries import link_all
from buildtool.compile.link.model import LinkTarget
from buildtool.compile.model import Compiled, Job, merge
from buildtool.compile.systems import patches
from buildtool.compile.systems.origin import origin_of


def build(job: Job) -> Compiled:
    """Compiles and links the recipe's binaries.

    If there are extensions, the other binaries' objects are shared between all Python versions.
    """
    job, patched_dirs = _with_patches(job)
    binaries = job.plan.settings.binaries
    targets: list[LinkTarget] = []
    libraries: dict[str, LinkTarget] = {}
    extensions = job.plan.settings.extension
    with ExitStack() as stack:
        common = running = stack.enter_context(steps.opened(job))
        compiled = listed_sources.compile_all(running, extensions) if extensions else []
        if others := [each for each in binaries if each not in extensions]:
            if extensions:
                common = stack.enter_context(steps.opened(job, for_every_python=True))
            compiled[:0] = listed_sources.compile_all(common, others)
        for binary, own in zip(binaries, compiled, strict=True):
            needed = (libraries[name] for name in binary.links)
            targets.append(LinkTarget(binary, (*own.arguments, *needed), own.is_cxx))
            libraries.setdefault(binary.name, targets[-1])
        linked = link_all(running, targets)
    in_objects = tuple(component for each in compiled for component in each.components)
    return merge([linked, Compiled((), components=in_objects, project_dirs=patched_dirs)])


def _with_patches(job: Job) -> tuple[Job, tuple[Path, ...]]:
    """Returns the job with the input of `build.source` patched, and the original's folder."""
    if not job.plan.settings.build.patches:
        return job, ()
    origin = origin_of(job)
    names = [name for name, folder in job.inputs.folders.items() if folder.resolve() == origin.root]
    if not names:
        raise UsageError(
            f"{job.plan.recipe.file}: build.patches needs an input to apply to",
            hint='set build.source = "{inputs.NAME}", or edit your own files directly.',
        )
    folders = {**job.inputs.folders, **dict.fromkeys(names, patches.patched(origin))}
    return replace(job, inputs=replace(job.inputs, folders=folders)), (origin.root,)
