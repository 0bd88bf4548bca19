"""Runs a project's own build system, and collects what it made."""

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from buildtool.base import cache, reads
from buildtool.base.cache_location import is_cached
from buildtool.base.environment import environment_digest
from buildtool.base.errors import CompileError
from buildtool.base.reads import Read
from buildtool.compile import openmp, reproducible, steps
from buildtool.compile.cuda.support import cuda_toolkit
from buildtool.compile.model import Compiled, Job
from buildtool.compile.python.interpreter import build_python
from buildtool.compile.systems import (
    checkout,
    configuration,
    emulation,
    features,
    ninja_steps,
    patches,
    tools,
)
from buildtool.compile.systems.collection import collect
from buildtool.compile.systems.compile_log import CompileLog
from buildtool.compile.systems.layout import Layout
from buildtool.compile.systems.mirror import Mirror, listing
from buildtool.compile.systems.origin import origin_of
from buildtool.compile.systems.shims.nvcc_tools import SHIM
from buildtool.compile.systems.tree import Tree
from buildtool.compile.systems.workspace import System, Workspace
from buildtool.freshness import ledger
from buildtool.running.runners import can_run, emulator_for


def build(system: System, job: Job) -> Compiled:
    """Builds the project with `system` in a mirror of its source, and relinks its binaries.

    The build tree stays in the cache, and only outdated work is redone. If the plan asks for the
    project's own tests and this machine can run them, they run last.
    """
    plan, wanted = job.plan, job.plan.settings.build
    origin, cuda = origin_of(job), cuda_toolkit(job)
    originals = listing(root := patches.patched(origin))
    job, runner = openmp.for_project(job, originals), emulator_for(plan.platform)
    # The tree's name has no path in it: the source is mirrored by content, so the recipe may move.
    # The tree serves every Python too, so code that does not depend on one is compiled once.
    name = cache.digest(plan.recipe.name, wanted.system, plan.variant, job.generated.cuda)[:12]
    python = build_python(job)
    layout = Layout(ledger.folder_of("trees", name))
    is_kept = bool(system.configure and steps.new_trace(job).tracer)
    target = configuration.for_target(job, layout, origin, cuda, starts_afresh=not is_kept)
    # Prefix maps are left out of the key, because they name the recipe's folder.
    added = [
        [word for word in words if not word.startswith("-ffile-prefix-map")]
        for words in (target.config.cflags, target.config.cxxflags)
    ]
    # The build system knows nothing of these, so a change to them empties the tree.
    key = cache.digest(
        (job.toolchain.identity, added, reproducible.source_date_epoch(), is_kept),
        (origin.subfolder, wanted.targets, cuda and cuda.setup),
    )
    reads.note("environment", "", variables := environment_digest())
    settings = cache.digest(
        (wanted.options, wanted.script, job.inputs.folders, variables),
        (
            target.libraries,
            cuda,
            python,
            python and plan.recipe.version,
            bool(plan.settings.library),
        ),
        (job.inputs.roots, job.inputs.tools, runner, plan.settings.test.project),
    )

    def make_workspace() -> Workspace:
        job.toolchain.prepare(is_cxx=False)
        shims = tools.write_tools(layout.folder / "tools", target)
        environment = configuration.environment(job, layout, target.config, cuda)
        if python:
            path = environment.get("PATH") or os.environ.get("PATH", os.defpath)
            environment["PATH"] = os.pathsep.join((str(python.root / "bin"), path))
        if cuda and cuda.setup:
            shim = layout.folder / "tools/target-nvcc"
            environment[SHIM] = str(tools.write_nvcc(shim, target.config, cuda.setup, shims.cxx))
        program = emulation.write_runner(job, runner, layout.folder) if runner else None
        if program:
            environment |= {**emulation.variables(program), **for_wine}
        return Workspace(
            folder=layout.folder,
            job=job,
            original=origin.root,
            source=layout.mirror / origin.subfolder,
            tools=shims,
            host_tools=tools.write_tools(
                layout.folder / "host/tools", configuration.for_host(job, layout)
            ),
            is_isolated=target.config.own_dirs is not None,
            environment=environment,
            cuda=cuda,
            runner=program,
            python=python,
        )

    with (
        ledger.opened("trees", name, key, is_trusted=not plan.rebuilds) as book,
        emulation.wine_on_demand(runner) as for_wine,
    ):
        source = Mirror(layout.mirror, originals, checkout.leftovers(root))
        mirrors = (source, Mirror(layout.generated, configuration.generated_files(job, cuda)))
        tree = Tree(job, book, system, mirrors, settings)
        try:
            found = tree.update(make_workspace, is_kept=is_kept)
        except CompileError:
            CompileLog(layout.folder).warn_of_native(None)
            raise
        if python:
            _refuse_other_python(r for n in ninja_steps.compiles(book) for r in book.steps[n].reads)
        _note_reads(found, layout, source, root)
        checkout.warn_if_git_was_asked(found, layout.mirror, root)
        features.report_missing(job, layout)
        collected = collect(job, system, layout)
        if plan.tests_project and can_run(plan.platform):
            tree.run_tests(make_workspace())
    components = (*collected.components, *(cuda.dependency.components if cuda else ()))
    return replace(collected, components=components, project_dirs=(origin.root,))


def _refuse_other_python(found: Iterable[Read]) -> None:
    """Raises if a compile read the `pyconfig.h` of a Python outside the cache.

    A module that was compiled with another version's headers would crash, or worse.
    """
    for kind, path in found:
        if kind == "file" and os.path.basename(path) == "pyconfig.h" and not is_cached(path):
            raise CompileError(
                f"the project has read {path}, which is not of the Python that it is built for",
                hint="have it ask CMake's find_package(Python), or Meson's python module, for the"
                " headers. build.patches can change that.",
            )


def _note_reads(found: Mapping[Read, str], layout: Layout, source: Mirror, root: Path) -> None:
    """Notes what the tree's steps read, with paths in the mirror mapped to the user's files."""
    inside, in_mirror = os.path.join(layout.folder, ""), list[Read]()
    real_folder = functools.cache(os.path.realpath)
    for (kind, path), known in found.items():
        if not path.startswith(inside):
            reads.note(kind, path, known)
            continue
        # Bazel, and some projects, read their sources through links in the build folder.
        folder, name = os.path.split(path)
        is_copy = path.startswith(source.prefix)
        is_link = not is_copy and os.path.islink(path)
        real = os.path.realpath(path) if is_link else os.path.join(real_folder(folder), name)
        if f"{real}{os.sep}".startswith(source.prefix):
            in_mirror.append((kind, real))
        elif not is_cached(real):
            reads.note(kind, real, known)
    if not is_cached(root):
        source.note_originals(in_mirror, root)
