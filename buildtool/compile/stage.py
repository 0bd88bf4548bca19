"""Runs the recipe's build system once for each CUDA major."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from buildtool.base import parallel, progress
from buildtool.base.errors import UsageError
from buildtool.compile import data, openmp
from buildtool.compile.bindings import step as bindings
from buildtool.compile.cuda.device_code import prepare_job
from buildtool.compile.enzyme.step import run_steps
from buildtool.compile.link import symbols
from buildtool.compile.model import Compiled, Job, merge
from buildtool.compile.systems import bazel, cmake, meson, prebuilt, project, script, sources
from buildtool.generate.model import Generated
from buildtool.inputs.model import Inputs
from buildtool.plan import Plan
from buildtool.recipe.model import BuildSystem
from buildtool.toolchain.model import Toolchain

_SYSTEMS: Mapping[BuildSystem, Callable[[Job], Compiled]] = {
    "sources": sources.build,
    "cmake": partial(project.build, cmake.SYSTEM),
    "meson": partial(project.build, meson.SYSTEM),
    "bazel": partial(project.build, bazel.SYSTEM),
    "script": partial(project.build, script.SYSTEM),
    "prebuilt": prebuilt.collect,
}


def compile_plan(
    plan: Plan, toolchain: Toolchain, inputs: Inputs, generated: Sequence[Generated]
) -> Compiled:
    """Builds the plan's binaries and bindings. `generated` has an item for each CUDA major."""
    names = sorted({name for binary in plan.settings.binaries for name in binary.enzyme})
    prepared = [prepare_job(Job(plan, inputs, for_major, toolchain)) for for_major in generated]
    jobs = [
        replace(job, generated=replace(job.generated, enzyme=run_steps(job, names)))
        for job in prepared
    ]
    symbols.explain_stripping(plan)
    results = parallel.map_parallel(_run, jobs)
    if not plan.settings.package.bindings or plan.is_input:
        return merge(results)
    first, *others = map(bindings.for_build, jobs, results)
    if any(each.tables != first.tables for each in others):
        raise UsageError(
            f"{plan.recipe.file}: the headers of package.bindings differ between the CUDA majors",
            hint="keep CUDA's own types out of them, or build for one major.",
        )
    return replace(merge(results), bindings=first)


def _run(job: Job) -> Compiled:
    has_others = len(job.plan.cuda_majors) > 1
    with progress.part(f"CUDA {job.generated.cuda}") if has_others else nullcontext():
        compiled = _SYSTEMS[job.plan.settings.build.system](openmp.for_recipe(job))
    if job.plan.symbols:
        symbols.export(job.plan, job.generated.cuda, compiled.debug_files)
    return data.completed(job, compiled)
