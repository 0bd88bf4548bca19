"""Builds an Enzyme step whose source is C++, for the CPU and, if the recipe asks, as PTX too."""

import re

from buildtool.base.dependency import Dependency
from buildtool.base.errors import UsageError
from buildtool.compile.enzyme import clang, derivatives, ptx
from buildtool.compile.model import Job
from buildtool.plan import Plan
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Compiler


def build(job: Job, name: str) -> Dependency:
    """Builds the step called `name`, and returns its object as a dependency to link.

    If the step sets `ptx`, the object also holds the PTX, as the C string `NAME_ptx`.
    """
    step = job.plan.settings.enzyme[name]
    front_end = clang.FrontEnd.of(job, step, ["-fno-exceptions"])
    source = front_end.source
    cpu = job.toolchain.compiler(is_cxx=True)

    def to_ir(compiler: Compiler) -> str:
        def command(given: list[flags.Argument], last: list[str]) -> clang.Command:
            return compiler.command([*given, *flags.parse(["-x", "c++", *last])])

        return front_end.to_ir(command, front_end.table_flags(command, "used"))

    ir, definitions, warnings = to_ir(cpu), "", []
    if step.ptx:
        _check_ptx_settings(job.plan, name)
        target = ptx.PtxTarget.oldest_for(step.ptx_architecture)
        code = derivatives.for_gpu(to_ir(clang.for_gpu(target.flags)), target, source)
        definitions = ptx.as_constant(f"{name.replace('-', '_')}_ptx", code.file.read_bytes())
        warnings = code.warnings
    made = derivatives.for_cpu(ir, job.toolchain, source, definitions)
    derivatives.show([*warnings, *made.warnings])
    return Dependency(objects=(made.file,), components=(ptx.libdevice_component(),) * step.ptx)


def _check_ptx_settings(plan: Plan, name: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII):
        raise UsageError(
            f"{plan.recipe.file}: the step name '{name}' cannot start the C name of its PTX",
            hint="use letters, digits, - and _, and start with a letter.",
        )
    if plan.settings.enzyme[name].ptx_architecture not in ptx.PTX_VERSIONS:
        raise UsageError(
            f"{plan.recipe.file}: enzyme.{name}.ptx-architecture is not a known compute capability",
            hint=f"use one of: {', '.join(map(str, ptx.PTX_VERSIONS))}.",
        )
