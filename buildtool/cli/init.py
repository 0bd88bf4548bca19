"""`buildtool init`"""

from pathlib import Path

import click

_EXAMPLES = """\b
Examples:
  buildtool init
  buildtool init path/to/project
"""


@click.command(epilog=_EXAMPLES)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Write a recipe for the project in a folder.

    It recognises CMake, Meson, Bazel, configure and make, C, C++ and CUDA sources, extension
    modules and built libraries, proposes their dependencies and tools, and says what it guessed. A
    folder with none of these gets a small example. No file is ever replaced.
    """
    from buildtool.scaffold import scaffold

    result = scaffold(folder)
    binaries = (*result.draft.libraries, *result.draft.executables, *result.draft.extensions)
    names = ", ".join(str(binary["name"]) for binary in binaries)
    click.echo(f"Wrote {' and '.join(map(str, result.written))}: {names} ({result.draft.system}).")
    for guess in result.draft.guesses:
        click.echo(f"Guessed {guess}.")
    for doubt in result.draft.doubts:
        click.echo(f"warning: {doubt}", err=True)
    click.echo(f"Next: buildtool build{'' if folder == Path() else f' {folder}'}")
