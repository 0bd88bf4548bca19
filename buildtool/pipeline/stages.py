"""Runs the stages in order, from a plan to a wheel."""

from dataclasses import replace
from pathlib import Path

from buildtool.audit import audit_wheel
from buildtool.audit.build import audit_build
from buildtool.base import parallel, progress, reads
from buildtool.base.errors import UsageError
from buildtool.compile.model import Compiled
from buildtool.compile.stage import compile_plan
from buildtool.freshness import states
from buildtool.generate.model import Generated
from buildtool.generate.stage import generate
from buildtool.inputs.fetch import fetch_inputs
from buildtool.inputs.lock import lock_path
from buildtool.inputs.model import Inputs
from buildtool.inputs.request import FetchedInput
from buildtool.pack import as_input, provenance, wheel
from buildtool.plan import Plan, make_plan
from buildtool.recipe import graph, project
from buildtool.recipe.model import Recipe
from buildtool.toolchain import choice
from buildtool.toolchain.model import Toolchain


def make_wheel(plan: Plan, path: Path) -> None:
    """Builds and audits the plan's binaries, and writes the wheel to `path`.

    Everything that the stages read is added to the caller's `reads.recording`.
    """
    with reads.recording() as recording:
        toolchain, inputs, compiled = _compile(plan)
        audited = audit_build(plan, toolchain, inputs, compiled)
        members = wheel.wheel_members(plan, inputs, compiled, audited)
        built_from = provenance.record(
            plan.recipe, plan, inputs, [*recording.reads], compiled.project_dirs
        )
    reads.replay(recording.reads, is_complete=recording.is_complete)
    wheel.write_wheel(plan.recipe, members, built_from, path)


def make_fallback(recipe: Recipe, path: Path) -> None:
    """Writes the recipe's fallback wheel to `path`, and audits it."""
    with reads.recording() as recording:
        members = wheel.fallback_members(recipe)
        built_from = provenance.record(
            recipe, None, Inputs(recipe.file, {}), [*recording.reads], ()
        )
    reads.replay(recording.reads)
    wheel.write_wheel(recipe, members, built_from, path)
    audit_wheel(path)


def _compile(plan: Plan) -> tuple[Toolchain, Inputs, Compiled]:
    """Runs the inputs, generate and compile stages."""
    project.metadata(plan.recipe)
    # Prebuilt files need no compiler, so a missing one must not matter.
    is_prebuilt = plan.settings.build.system == "prebuilt"
    toolchain = choice.embedded(plan.platform)
    if not is_prebuilt:
        toolchain = choice.create(plan.toolchain, plan.platform, plan.launcher)
    inputs, generated = _prepare(plan, None if is_prebuilt else toolchain)
    return toolchain, inputs, compile_plan(plan, toolchain, inputs, generated)


def _build_input(user: Plan, name: str) -> FetchedInput:
    """Builds the recipe that `user` takes as the input `name`, and lays it out as a prefix.

    If `user` depends on that recipe's wheel, the settings stay as they are, so that the result
    matches what that wheel holds.
    """
    recipe, platform = graph.recipe_of(user.recipe, name, user.settings.inputs[name]), user.platform
    reads.file(recipe.file)
    plan = make_plan(recipe, platform, user.toolchain, user.launcher, rebuilds=user.rebuilds)
    if not user.recipe.requirement_on(recipe.name):
        # The input is bundled into its user's wheel, so the two can always share a C++ runtime.
        own = replace(plan.settings, package=replace(plan.settings.package, cxx_interface=True))
        recipe = replace(recipe, by_platform={**recipe.by_platform, platform.name: own})
    if plan.settings.extension:
        raise UsageError(
            f"{user.recipe.file}: the input {name} is a recipe with extension modules",
            hint="move its libraries into a recipe of their own, and take that as the input.",
        )
    plan = replace(plan, recipe=recipe, is_input=True, is_debug=user.is_debug, symbols=user.symbols)
    progress.note(f"building the input {recipe.name} {recipe.version}")
    _, inputs, compiled = _compile(plan)
    return as_input.lay_out(user, plan, inputs, compiled)


def _prepare(plan: Plan, toolchain: Toolchain | None) -> tuple[Inputs, list[Generated]]:
    """Fetches or builds the inputs, and generates the stubs for each CUDA major.

    On a cold cache, the toolchain's runtime is compiled while the inputs are downloaded.
    """

    def fetch_and_generate() -> tuple[Inputs, list[Generated]]:
        names = (name for name, source in plan.settings.inputs.items() if source.recipe)
        inputs = fetch_inputs(plan, {name: _build_input(plan, name) for name in names})
        states.observe("locked", lock_path(plan.recipe))
        return inputs, [generate(plan, inputs, major) for major in plan.cuda_majors]

    if toolchain is None or not plan.settings.inputs:
        return fetch_and_generate()
    return parallel.alongside(lambda: toolchain.prepare(is_cxx=False), fetch_and_generate)
