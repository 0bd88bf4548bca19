"""`buildtool build`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import click

from buildtool import pipeline
from buildtool.base import offline, parallel, python_abi
from buildtool.cli.display import format_size, format_table
from buildtool.pipeline.model import Options, Result
from buildtool.recipe.find import find_recipes
from buildtool.recipe.load import read_recipe
from buildtool.toolchain import ToolchainName

_EXAMPLES = """\b
Examples:
  buildtool build                               ./recipe.toml, for this machine
  buildtool build --platform win-x64 --test     cross-build, and test under Wine
  buildtool build libdeflate --platform all     a bundled recipe, for all its platforms
  buildtool build --platform 'linux-*' --json"""


@click.command("build", epilog=_EXAMPLES)
@click.argument("names", nargs=-1, metavar="[RECIPE]...")
@click.option(
    "--platform",
    "patterns",
    multiple=True,
    metavar="P",
    help="A name, a glob, a comma-separated list, or 'all'. Repeats. [default: this machine]",
)
@click.option(
    "--python",
    "pythons",
    multiple=True,
    metavar="X.Y",
    help="Build extension modules only for this Python, such as 3.12 or 3.14t. Repeats.",
)
@click.option(
    "--debug", is_flag=True, help="No optimization, with debug information and assertions."
)
@click.option(
    "--symbols",
    type=click.Path(file_okay=False, path_type=Path),
    help="Put the debug information of the stripped wheels into this folder.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="dist",
    show_default=True,
    help="Where the results go.",
)
@click.option(
    "--format",
    "package_format",
    type=click.Choice(["wheel", "conda"], case_sensitive=False),
    default="wheel",
    show_default=True,
    help="What to pack.",
)
@click.option("--test", is_flag=True, help="Install each wheel on its target and run its test.")
@click.option(
    "--toolchain",
    type=click.Choice(["zig", "system"], case_sensitive=False),
    default="zig",
    show_default=True,
    help="'system' is your own gcc, clang or MSVC.",
)
@click.option(
    "--launcher",
    metavar="PROGRAM",
    envvar="BUILDTOOL_LAUNCHER",
    show_envvar=True,
    help="ccache or sccache, to share objects between machines.",
)
@click.option(
    "--rebuild", is_flag=True, help="Trust nothing that an earlier build of the recipe left."
)
@click.option("--offline", "is_offline", is_flag=True, help="Use only what is in the cache.")
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, parallel.MAX_JOBS),
    metavar="N",
    help="Programs to run at once. [default: the number of cores, plus one]",
)
@click.option("--json", "as_json", is_flag=True, help="Write the results to stdout as JSON.")
def command(
    names: tuple[str, ...],
    patterns: tuple[str, ...],
    pythons: tuple[str, ...],
    debug: bool,
    symbols: Path | None,
    out: Path,
    package_format: Literal["wheel", "conda"],
    test: bool,
    toolchain: ToolchainName,
    launcher: str | None,
    rebuild: bool,
    is_offline: bool,
    jobs: int | None,
    as_json: bool,
) -> int:
    """Build, audit and pack recipes.

    RECIPE is a path, a name under ./recipes, or a bundled name. The default is ./recipe.toml,
    then ./pyproject.toml, then the bundled xla-extra.
    """
    if jobs:
        parallel.set_jobs(jobs)
    if is_offline:
        offline.go_offline()
    recipes = [read_recipe(path) for path in find_recipes(names)]
    options = Options(
        out.resolve(),
        package_format,
        toolchain,
        launcher,
        test,
        rebuild=rebuild,
        pythons=tuple(python_abi.named(each) for text in pythons for each in text.split(",")),
        debug=debug,
        symbols=symbols and symbols.resolve(),
    )
    results = pipeline.build(recipes, patterns, options)

    _show_failures(results)
    if as_json:
        click.echo(json.dumps({"results": [_as_json(result) for result in results]}, indent=2))
    if any(result.file for result in results):
        click.echo(_summary(results, out), err=as_json)
    return next((result.error.exit_code for result in results if result.error), 0)


def _show_failures(results: Sequence[Result]) -> None:
    """Prints the errors. Platforms that failed in the same way share one message."""
    alike: dict[str, list[Result]] = {}
    for result in results:
        if result.error:
            alike.setdefault(str(result.error), []).append(result)
    for message, failed in alike.items():
        click.echo(f"error: {', '.join(result.title for result in failed)}: {message}", err=True)
        if failed[0].log and failed[0].log.is_file() and failed[0].log.stat().st_size:
            click.echo(f"  Log: {failed[0].log}", err=True)


def _summary(results: Sequence[Result], out: Path) -> str:
    rows = [("platform", "file", "size", "time", "checked")]
    for result in results:
        time = "unchanged" if result.status == "up-to-date" else f"{result.seconds:.1f} s"
        if result.file:
            file = str(out / result.file.relative_to(out.resolve()))
            size = format_size(result.file.stat().st_size)
            rows.append((result.title, file, size, time, str(result.checked)))
        elif result.error:
            rows.append((result.title, f"{result.recipe}: FAILED", "", time, ""))
        else:
            rows.append((result.platform, f"{result.recipe}: skipped", "", "", result.detail))
    return format_table(rows)


def _as_json(result: Result) -> dict[str, Any]:
    error = result.error
    return {
        "recipe": result.recipe,
        "version": result.version,
        "platform": result.platform,
        "python": result.python and str(result.python),
        "status": result.status,
        "file": result.file and str(result.file),
        "size": result.file and result.file.stat().st_size,
        "seconds": round(result.seconds, 3),
        "checked": result.checked,
        "detail": result.detail,
        "log": result.log and str(result.log),
        "error": error
        and {"exit_code": error.exit_code, "message": error.message, "hint": error.hint},
    }
