"""Brings each of a plan's inputs to a local folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from buildtool.base import parallel, platforms
from buildtool.base.components import Component
from buildtool.inputs import wheel_prefix
from buildtool.inputs.conda import packages
from buildtool.inputs.licenses import license_files_in
from buildtool.inputs.lock import complete_lock
from buildtool.inputs.model import Inputs
from buildtool.inputs.python import requirements
from buildtool.inputs.python.headers import headers_for
from buildtool.inputs.request import FetchedInput, InputRequest
from buildtool.inputs.sources import SOURCES, key_of
from buildtool.plan import Plan
from buildtool.recipe.model import Input


def fetch_inputs(plan: Plan, built: Mapping[str, FetchedInput] | None = None) -> Inputs:
    """Runs the inputs stage: completes the lock file, and fetches all that the plan needs.

    That includes the build tools and, for extension modules, Python's headers and the build
    requirements. `built` holds the inputs that are recipes, which the pipeline builds first.
    """
    wanted, built = plan.settings.inputs, built or {}
    if not (wanted or plan.settings.build.tools or plan.python):
        return Inputs(plan.recipe.file, {})
    lock = complete_lock(
        plan.recipe, python=plan.python if plan.platform == platforms.host() else None
    )

    def fetch(name: str) -> FetchedInput:
        if name in built:
            return built[name]
        request = InputRequest(plan.recipe, plan.platform.name, name)
        found = SOURCES[key_of(request.input)].fetch_input(request, lock)
        # Only an unpacked archive can be treated as a wheel. A folder of the user's never is.
        is_archive = found.component and found.component.sha256
        prefix = wheel_prefix.from_wheel(plan, found.folder) if is_archive else None
        return replace(found, prefixes=(prefix,)) if prefix else found

    fetched = dict(zip(wanted, parallel.map_parallel(fetch, wanted, workers=4), strict=True))
    inputs = Inputs(
        plan.recipe.file,
        {name: each.folder for name, each in fetched.items()},
        by_input={name: each.prefixes for name, each in fetched.items() if each.prefixes},
        tools=packages.tools(plan.recipe, plan.platform.name, lock),
    )
    components: list[Component] = [
        replace(each.component, license_files=_license_files(inputs, name, wanted[name]))
        for name, each in fetched.items()
        if each.component
    ]
    components += (each for prefix in inputs.prefixes for each in prefix.dependency.components)
    if plan.python:
        pinned = requirements.pins_for(plan.recipe, plan.platform.name, plan.python, lock)
        python, required = headers_for(plan.python, plan.platform), requirements.fetch(pinned)
        inputs = replace(inputs, python=python, requirements=required)
        components += (python.component, *(each.component for each in required.values()))
    return replace(inputs, components=tuple(dict.fromkeys(components)))


def _license_files(inputs: Inputs, name: str, source: Input) -> tuple[Path, ...]:
    if source.license_files:
        return tuple(inputs.paths(f"{{inputs.{name}}}/{glob}" for glob in source.license_files))
    return license_files_in(inputs.folders[name])
