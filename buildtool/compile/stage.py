"""Runs the recipe's build system once for each CUDA major."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from buildtool.base import parallel
from buildtool.compile import data, openmp
from buildtool.compile.cuda.device_code import prepare_job
from buildtool.compile.enzyme.step import run_steps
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
    names = sorted({name for binary in plan.settings.binaries for name in binary.enzyme})
    prepared = [prepare_job(Job(plan, inputs, for_major, toolchain)) for for_major in generated]
    jobs = [
        replace(job, generated=replace(job.generated, enzyme=run_steps(job, names)))
        for job in prepared
    ]
    return merge(parallel.map_parallel(_run, jobs))


def _run(job: Job) -> Compiled:
    return data.completed(job, _SYSTEMS[job.plan.settings.build.system](openmp.for_recipe(job)))
