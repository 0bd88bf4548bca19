"""Runs a recipe's Enzyme steps, each in the way that the suffix of its source calls for."""

from collections.abc import Sequence
from dataclasses import replace

from buildtool.base import parallel
from buildtool.base.dependency import Dependency
from buildtool.compile.enzyme import cuda_source, cxx_source, engine
from buildtool.compile.model import Job
from buildtool.toolchain import choice


def run_steps(job: Job, names: Sequence[str]) -> dict[str, Dependency]:
    made = parallel.map_parallel(lambda name: _run_step(job, name), names)
    return dict(zip(names, made, strict=True))


def _run_step(job: Job, name: str) -> Dependency:
    enzyme = engine.component(engine.pin_for_host())
    if job.plan.settings.enzyme[name].is_cuda:
        made = cuda_source.build(job, name)
    else:
        # Enzyme reads the IR of one LLVM, whichever toolchain compiles the rest.
        made = cxx_source.build(replace(job, toolchain=choice.embedded(job.plan.platform)), name)
    return replace(made, components=(enzyme, *made.components))
