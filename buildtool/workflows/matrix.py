"""Lists a CI job for each recipe and platform, with the machines that build and test its wheel."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from buildtool.base import platforms, tables
from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from buildtool.base.resources import data_dir
from buildtool.recipe import extensions, graph
from buildtool.recipe.model import Recipe
from buildtool.toolchain import ToolchainName
from buildtool.workflows import cibuildwheel

FORMAT = 1
_CROSS_HOST = "linux-x64"
_JOB_LIMITS = {"github": 256, "gitlab": 200}


@dataclasses.dataclass(frozen=True)
class MatrixJob:
    """One row of the matrix. Lists are space-separated strings, for use in a shell command."""

    project: str
    recipe: str
    """The argument for `buildtool build`."""
    platform: str
    toolchain: ToolchainName
    runner: str
    """The GitHub runner that builds the wheel."""
    test_runner: str
    container: str
    """An image to test in, or empty."""
    apt: str
    """The apt packages that the test runner needs to emulate the platform, or empty."""
    cibuildwheel: str
    """The build identifiers, or empty where cibuildwheel can't build the wheels."""
    needs: str
    """The projects whose wheels supply libraries to this one. Their jobs are listed earlier."""
    build_apt: str
    """The apt packages needed to run the programs that a cross build makes, or empty."""
    pythons: str
    """The Pythons that each get a wheel from this job, or empty if one wheel suits all."""


def jobs(recipes: Sequence[Recipe], toolchain: ToolchainName, root: Path) -> list[MatrixJob]:
    """Returns the jobs for these recipes and for the recipes whose wheels they depend on.

    Dependencies come first. `root` is the folder that the jobs start in.
    """
    seen: dict[str, Recipe] = {}
    for recipe in recipes:
        if (other := seen.setdefault(canonicalize_name(recipe.name), recipe)) is not recipe:
            raise UsageError(
                f"{other.file} and {recipe.file} both build {recipe.name}", hint="name only one."
            )
    return [
        _job(recipe, platforms.get(name), toolchain, root)
        for wave in graph.in_waves(graph.with_shared_inputs(recipes))
        for recipe in wave
        for name in recipe.by_platform
    ]


def cross_runner() -> str:
    """Returns the label of the GitHub runner on which cross builds run."""
    return platforms.get(_CROSS_HOST).ci.github_runner or ""


def recipe_argument(recipe: Recipe, root: Path) -> str:
    """Returns the argument that names a recipe to `buildtool build` on another machine.

    That is a path relative to `root`, or the name of a bundled recipe. Any other recipe gets its
    absolute path, which works only on this machine.
    """
    if recipe.file.is_relative_to(root):
        return recipe.file.relative_to(root).as_posix()
    return recipe.folder.name if recipe.folder.parent == data_dir("recipes") else str(recipe.file)


def render(matrix: Sequence[MatrixJob], service: str) -> str:
    """Returns the matrix as JSON, in the form for `service`: "github", "gitlab" or "json"."""
    if len(matrix) > _JOB_LIMITS.get(service, len(matrix)):
        raise UsageError(
            f"the matrix has {len(matrix)} jobs, and {service} allows {_JOB_LIMITS[service]}",
            hint="split the recipes between workflows.",
        )
    if service == "gitlab":
        return json.dumps({"parallel": {"matrix": list(map(_gitlab_variables, matrix))}})
    rows = [
        {tables.keyword(key): value for key, value in dataclasses.asdict(job).items()}
        for job in matrix
    ]
    if service == "github":
        return json.dumps({"include": rows})  # on one line, as $GITHUB_OUTPUT wants it
    return json.dumps({"format": FORMAT, "jobs": rows}, indent=2)


def _job(recipe: Recipe, platform: Platform, toolchain: ToolchainName, root: Path) -> MatrixJob:
    facts = platform.ci
    # A Linux runner's own compiler links against a C library too new for the wheel's tag.
    is_native = (
        toolchain == "system"
        and platform.system != "linux"
        and not recipe.by_platform[platform.name].enzyme
        and facts.github_runner is not None
    )
    # A name such as `musl:arm64` is a package of another architecture, for which the runner has no
    # apt source.
    can_emulate = not any(":" in package for package in platform.run.apt)
    is_cross = can_emulate and not is_native and platform.name != _CROSS_HOST
    test_runner = facts.github_runner or cross_runner()
    return MatrixJob(
        project=canonicalize_name(recipe.name),
        recipe=recipe_argument(recipe, root),
        platform=platform.name,
        toolchain="system" if is_native else "zig",
        runner=test_runner if is_native else cross_runner(),
        test_runner=test_runner,
        container=facts.container or "",
        apt=" ".join(platform.run.apt) if facts.emulated or not facts.github_runner else "",
        cibuildwheel=cibuildwheel.identifiers(recipe).get(platform.name, ""),
        needs=" ".join(canonicalize_name(each.name) for each in graph.shared_inputs(recipe)),
        build_apt=" ".join(platform.run.apt) if is_cross and _runs_projects(recipe) else "",
        pythons=" ".join(map(str, extensions.pythons_of(recipe, platform.name))),
    )


def _runs_projects(recipe: Recipe) -> bool:
    """Returns whether the recipe or an input has a build system, which may run what it builds."""
    every = (recipe, *graph.all_inputs(recipe))
    systems = {settings.build.system for each in every for settings in each.by_platform.values()}
    return not systems <= {"sources", "prebuilt"}


def _gitlab_variables(job: MatrixJob) -> dict[str, str]:
    # GitLab expands `$NAME` in a variable's value, and reads `$$` as a dollar sign.
    return {"RECIPE": job.recipe.replace("$", "$$"), "PLATFORM": job.platform}
