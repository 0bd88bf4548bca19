"""Finds the recipes that a recipe takes as inputs, and the order in which to build them."""

from collections.abc import Iterable, Sequence

from buildtool.base.errors import UsageError
from buildtool.recipe.find import find_recipes
from buildtool.recipe.load import read_recipe
from buildtool.recipe.model import Input, Recipe


def recipe_of(owner: Recipe, name: str, source: Input) -> Recipe:
    """Reads the recipe that the input `name` stands for."""
    try:
        (path,) = find_recipes([str(source.recipe)], owner.folder)
    except UsageError as error:
        raise UsageError(f"{owner.file}: inputs.{name}: {error.message}", hint=error.hint) from None
    return read_recipe(path)


def direct_inputs(recipe: Recipe) -> list[Recipe]:
    """Returns the recipes that `recipe` itself names as inputs, on any platform."""
    every = (each for settings in recipe.by_platform.values() for each in settings.inputs.items())
    distinct = {source.recipe: (name, source) for name, source in every if source.recipe}
    return [recipe_of(recipe, name, source) for name, source in distinct.values()]


def all_inputs(recipe: Recipe) -> list[Recipe]:
    """Returns the recipes that `recipe` takes as inputs, directly or through other inputs.

    Each comes after those that it needs. Raises `UsageError` for a cycle, or if two share a name.
    """
    found: dict[str, Recipe] = {}

    def visit(current: Recipe, above: Sequence[Recipe]) -> None:
        files = [each.file for each in above]
        if current.file in files:
            cycle = " -> ".join(map(str, files[files.index(current.file) :]))
            raise UsageError(
                f"the recipes form a cycle: {cycle} -> {current.file}",
                hint="remove one of those inputs, or build the libraries in one recipe.",
            )
        if current.import_name not in found:
            for each in direct_inputs(current):
                visit(each, (*above, current))
        check_distinct([found.setdefault(current.import_name, current), current])

    visit(recipe, ())
    return list(found.values())[:-1]


def shared_inputs(recipe: Recipe) -> list[Recipe]:
    """Returns the input recipes whose wheels have to be installed along with that of `recipe`.

    An input is shared if it is in the `project.dependencies` of `recipe`, or of another shared
    input. The order is that of `all_inputs`.
    """
    needed = [recipe]
    for each in reversed(all_inputs(recipe)):
        if any(user.requirement_on(each.name) for user in needed):
            needed.append(each)
    return needed[:0:-1]


def with_shared_inputs(recipes: Sequence[Recipe]) -> list[Recipe]:
    """Returns the recipes, each preceded by its shared inputs, without repeats."""
    every = [each for recipe in recipes for each in (*shared_inputs(recipe), recipe)]
    check_distinct(every)
    return list({each.file: each for each in every}.values())


def in_waves(recipes: Sequence[Recipe]) -> list[list[Recipe]]:
    """Splits the recipes into groups, or waves, that are built one after another.

    Each recipe is in a later wave than the recipes whose wheels it depends on.
    """
    pending, waves = list(recipes), []
    while pending:
        names = [each.name for each in pending]
        ready = [r for r in pending if not any(r.requirement_on(n) for n in names if n != r.name)]
        # Wheels may depend on each other in a cycle, as long as their builds do not.
        waves.append(ready or pending)
        pending = [each for each in pending if each not in waves[-1]]
    return waves


def check_distinct(recipes: Iterable[Recipe]) -> None:
    """Raises if two different recipes would make wheels of one name."""
    seen: dict[str, Recipe] = {}
    for recipe in recipes:
        if (twin := seen.setdefault(recipe.import_name, recipe)).file != recipe.file:
            raise UsageError(
                f"{twin.file} and {recipe.file} are both named {recipe.name}",
                hint="build them one at a time, or rename one.",
            )
