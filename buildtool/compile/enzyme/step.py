"""Runs a recipe's Enzyme steps. The suffix of a step's source says whether it is CUDA or C++."""

from collections.abc import Sequence
from dataclasses import replace

from buildtool.base import parallel
from buildtool.base.dependency import Dependency
from buildtool.compile.enzyme import cuda_source, cxx_source, engine
from buildtool.compile.model import Job
from buildtool.toolchain import choice


def run_steps(job: Job, names: Sequence[str]) -> dict[str, Dependency]:
    """Runs the named steps in parallel, and returns each one's object as a dependency to link."""
    made = parallel.map_parallel(lambda name: _run_step(job, name), names)
    return dict(zip(names, made, strict=True))


def _run_step(job: Job, name: str) -> Dependency:
    enzyme = engine.component(engine.pin_for_host())
    if job.plan.settings.enzyme[name].is_cuda:
        made = cuda_source.build(job, name)
    else:
        # The step only handles IR from zig's version of LLVM, so it uses the embedded toolchain
        # even if another one compiles the rest of the project.
        made = cxx_source.build(replace(job, toolchain=choice.embedded(job.plan.platform)), name)
    return replace(made, components=(enzyme, *made.components))
