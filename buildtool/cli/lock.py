"""`buildtool lock`."""

import click

from buildtool.base.errors import UsageError
from buildtool.inputs import lock
from buildtool.recipe import graph
from buildtool.recipe.find import find_recipes
from buildtool.recipe.load import load_recipe

_EXAMPLES = """\b
Examples:
  buildtool lock            pin new inputs, and drop pins that are no longer used
  buildtool lock --update   ask the index and the repositories again
  buildtool lock --check    in CI: fail if recipe.lock was not committed"""


@click.command("lock", epilog=_EXAMPLES)
@click.argument("names", nargs=-1, metavar="[RECIPE]...")
@click.option("--update", is_flag=True, help="Renew every pin.")
@click.option("--check", is_flag=True, help="Change nothing; exit 2 if an input has no pin.")
def command(names: tuple[str, ...], update: bool, check: bool) -> None:
    """Pin each input, for every platform, in recipe.lock.

    A recipe that is an input has its own lock file, which is treated in the same way.
    """
    if update and check:
        raise click.UsageError("--check changes nothing, so it can't go with --update")
    named = map(load_recipe, find_recipes(names))
    every = {each.file: each for recipe in named for each in (*graph.all_inputs(recipe), recipe)}
    for recipe in every.values():
        path = lock.lock_path(recipe)
        if not check:
            lock.complete_lock(recipe, update=update, prune=True)
        elif missing := lock.unpinned_inputs(recipe):
            raise UsageError(
                f"{path} has no pin for {', '.join(missing)}",
                hint="run `buildtool lock`, and commit the file.",
            )
        click.echo(f"{path} is complete" if path.exists() else f"{recipe.name} has nothing to pin")
