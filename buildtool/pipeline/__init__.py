"""Runs the stages for each recipe and platform. One platform's failure does not stop the rest."""

from collections.abc import Sequence
from dataclasses import replace

from buildtool.base import cache_location, digests, platforms
from buildtool.base.errors import BuildtoolError
from buildtool.base.wheel_tag import FALLBACK_WHEEL
from buildtool.pipeline import receipts
from buildtool.pipeline.model import AUDITED_ONLY, FALLBACK, Options, Result, Task
from buildtool.plan import make_plan
from buildtool.recipe import graph
from buildtool.recipe.model import Recipe


def build(recipes: Sequence[Recipe], patterns: Sequence[str], options: Options) -> list[Result]:
    """Builds for the platforms that `patterns` select, or for this machine's.

    A platform that a recipe excludes fails if it was named, and is skipped if a glob matched it.
    A recipe whose wheel another one needs is built too, and first.
    """
    chosen = platforms.select(patterns) or [platforms.host()]
    words = [word for pattern in patterns for word in pattern.split(",")]
    named = platforms.select(w for w in words if len(platforms.matching(w)) == 1)
    recipes = graph.with_shared_inputs(recipes) if options.needed_wheels else recipes
    waves = graph.in_waves(recipes)
    results = [result for wave in waves for result in _build_wave(wave, chosen, named, options)]

    if options.fallback and options.format == "wheel":
        built = {result.recipe for result in results if result.file}
        with_fallback = (r for r in recipes if r.common.build.fallback and r.name in built)
        results += _make_all([(recipe, FALLBACK) for recipe in with_fallback], options)
    recipe_order, order = [r.name for r in recipes], [*(p.name for p in chosen), FALLBACK]
    return sorted(results, key=lambda r: (recipe_order.index(r.recipe), order.index(r.platform)))


def _build_wave(
    recipes: Sequence[Recipe],
    chosen: Sequence[platforms.Platform],
    named: Sequence[platforms.Platform],
    options: Options,
) -> list[Result]:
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
    prepared = [_prepare(recipe, target, options) for recipe, target in work]
    tasks = [item for item in prepared if isinstance(item, Task)]
    results = [item for item in prepared if isinstance(item, Result)]
    if tasks:
        # Late, so that a build with nothing to do stays quick; and before any thread starts,
        # because imports on several threads can deadlock.
        from buildtool.pipeline.tasks import run_all

        results += run_all(tasks, options)
    return results


def _prepare(recipe: Recipe, target: str, options: Options) -> Task | Result:
    """What is left to do, or the result if nothing is."""
    result = Result(recipe.name, recipe.version, target, "failed")
    try:
        plan = None
        if target != FALLBACK:
            plan = make_plan(
                recipe,
                platforms.get(target),
                options.toolchain,
                options.launcher,
                rebuilds=options.rebuild,
            )
            plan = replace(plan, tests_project=options.test and bool(plan.settings.test.project))
        wheel = options.out / recipe.wheel_name(plan.tag if plan else FALLBACK_WHEEL)
        key = receipts.key(recipe, plan, wheel)
    except BuildtoolError as error:
        return replace(result, error=error)
    logs = cache_location.root() / "logs" / f"{recipe.name}-{digests.digest(recipe.file)[:8]}"
    result = replace(result, log=logs / f"{target}.log")
    needs_stages = options.rebuild or (plan and plan.tests_project)
    if options.format == "wheel" and not needs_stages and receipts.is_current(key):
        result = replace(result, status="up-to-date", file=wheel, checked=AUDITED_ONLY)
        if not options.test:
            return result
    return Task(recipe, plan, wheel, key, logs / f"{target}.log", result)
