"""Runs the stages for each recipe and platform. One platform's failure does not stop the rest."""

from collections.abc import Sequence
from dataclasses import replace

from buildtool.base import cache_location, digests, platforms
from buildtool.base.errors import BuildtoolError
from buildtool.base.python_abi import PythonAbi
from buildtool.base.wheel_tag import FALLBACK_WHEEL
from buildtool.pipeline import receipts
from buildtool.pipeline.model import AUDITED_ONLY, EDITABLE_FOLDER, FALLBACK, Options, Result, Task
from buildtool.plan import Plan, make_plan
from buildtool.recipe import extensions, graph
from buildtool.recipe.model import Recipe


def build(recipes: Sequence[Recipe], patterns: Sequence[str], options: Options) -> list[Result]:
    """Builds the recipes for the platforms that `patterns` select, by default this machine's.

    A platform that a recipe excludes fails if it was named, and is skipped if a glob matched it. If
    a recipe needs another recipe's wheel, that one is built too, and first. The results are sorted
    by recipe, then by platform, then by Python.
    """
    chosen = platforms.select(patterns) or [platforms.host()]
    words = [word for pattern in patterns for word in pattern.split(",")]
    named = platforms.select(w for w in words if len(platforms.matching(w)) == 1)
    recipes = graph.with_shared_inputs(recipes) if options.needed_wheels else recipes
    waves = graph.in_waves(recipes)
    results = [result for wave in waves for result in _build_wave(wave, chosen, named, options)]

    for recipe in (each for each in recipes if (each.folder / EDITABLE_FOLDER).is_dir()):
        from buildtool.pipeline import editable

        editable.refresh(recipe, [each for each in results if each.recipe == recipe.name])
    if options.fallback and options.format == "wheel":
        built = {result.recipe for result in results if result.file}
        with_fallback = (r for r in recipes if r.common.build.fallback and r.name in built)
        results += _make_all([(recipe, FALLBACK) for recipe in with_fallback], options)
    recipe_order, order = [r.name for r in recipes], [*(p.name for p in chosen), FALLBACK]
    results.sort(key=lambda result: result.python or PythonAbi(0))
    return sorted(results, key=lambda r: (recipe_order.index(r.recipe), order.index(r.platform)))


def _build_wave(
    recipes: Sequence[Recipe],
    chosen: Sequence[platforms.Platform],
    named: Sequence[platforms.Platform],
    options: Options,
) -> list[Result]:
    """Builds, in parallel, a group of recipes that `graph.in_waves` put together.

    If every platform of a recipe would be skipped, none is, so that the build reports failures
    instead of succeeding with nothing built.
    """
    results: list[Result] = []
    work: list[tuple[Recipe, str]] = []
    for recipe in recipes:
        reasons = {p.name: _reason_to_skip(recipe, p, options) for p in chosen if p not in named}
        skipped = {name: reason for name, reason in reasons.items() if reason}
        if len(skipped) == len(chosen):
            skipped = {}
        results += (
            Result(recipe.name, recipe.version, n, "skipped", detail=r) for n, r in skipped.items()
        )
        work += ((recipe, platform.name) for platform in chosen if platform.name not in skipped)
    return results + _make_all(work, options)


def _reason_to_skip(recipe: Recipe, platform: platforms.Platform, options: Options) -> str | None:
    if options.format == "conda" and platform.conda_subdir is None:
        return "conda has no such platform."
    return recipe.unsupported.get(platform.name)


def _make_all(work: Sequence[tuple[Recipe, str]], options: Options) -> list[Result]:
    """Makes the wheels for each pair of a recipe and a target, unless they are up to date."""
    prepared = [item for recipe, target in work for item in _prepare(recipe, target, options)]
    tasks = [item for item in prepared if isinstance(item, Task)]
    results = [item for item in prepared if isinstance(item, Result)]
    if tasks:
        # This import loads every stage, so it is put off to keep a build with nothing to do quick.
        # It must come before any thread starts, because imports on several threads can deadlock.
        from buildtool.pipeline.tasks import run_all

        results += run_all(tasks, options)
    return results


def _prepare(recipe: Recipe, target: str, options: Options) -> list[Task | Result]:
    """Returns a `Task` for each of the target's wheels, or a `Result` if no work is needed.

    `target` is a platform's name or `FALLBACK`. If planning fails, there is one failed result.
    """
    try:
        plans = [None] if target == FALLBACK else _plans(recipe, platforms.get(target), options)
        return [_prepare_one(recipe, target, plan, options) for plan in plans]
    except BuildtoolError as error:
        return [Result(recipe.name, recipe.version, target, "failed", error=error)]


def _plans(recipe: Recipe, platform: platforms.Platform, options: Options) -> Sequence[Plan | None]:
    """Returns a plan for each Python to build for, or a single plan if there are no extensions."""
    plan = make_plan(
        recipe, platform, options.toolchain, options.launcher, rebuilds=options.rebuild
    )
    plan = replace(
        plan,
        tests_project=options.test and bool(plan.settings.test.project),
        is_debug=options.debug,
        symbols=options.symbols,
    )
    abis = extensions.pythons_of(recipe, platform.name)
    if abis and options.pythons:
        # A requested Python is built for even if the recipe does not list it, which an installation
        # from source needs.
        abis = [next((a for a in abis if a.serves(each)), each) for each in options.pythons]
    return [replace(plan, python=abi) for abi in dict.fromkeys(abis)] or [plan]


def _prepare_one(recipe: Recipe, target: str, plan: Plan | None, options: Options) -> Task | Result:
    """Returns the task for one wheel, or its result if it is up to date and needs no test."""
    wheel = options.out / recipe.wheel_name(plan.tag if plan else FALLBACK_WHEEL)
    key = receipts.key(recipe, plan, wheel)
    logs = cache_location.root() / "logs" / f"{recipe.name}-{digests.digest(recipe.file)[:8]}"
    log = logs / f"{plan.title if plan else target}.log"
    python = plan.python if plan else None
    result = Result(recipe.name, recipe.version, target, "failed", log=log, python=python)
    needs_stages = options.rebuild or (plan and (plan.tests_project or plan.symbols))
    if options.format == "wheel" and not needs_stages and receipts.is_current(key):
        result = replace(result, status="up-to-date", file=wheel, checked=AUDITED_ONLY)
        if not options.test:
            return result
    return Task(recipe, plan, wheel, key, log, result)
