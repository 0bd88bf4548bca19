"""The command behind both `buildtool stubgen` and `python -m stubgen`."""

from pathlib import Path

import click

import stubgen
from buildtool.base import platforms
from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from stubgen import xla
from stubgen.fallbacks import SPELLINGS

_EXAMPLES = """\b
Examples:
  buildtool stubgen libvendor.so.1 --out stubs --on-missing -1
  buildtool stubgen vendor.def --platform win-x64 --out stubs --returns '*_name=string'
  buildtool stubgen cublas@13 --platform linux-aarch64 --out stubs
  buildtool stubgen cudart.symbols --outdir stubs --target x86_64
"""


@click.command("stubgen", epilog=_EXAMPLES)
@click.argument("source", metavar="INPUT")
@click.option(
    "--platform",
    "patterns",
    multiple=True,
    metavar="P",
    help="The platform; by default this machine's. Several get a subfolder each.",
)
@click.option(
    "--out",
    "--outdir",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to write to.",
)
@click.option("--name", metavar="N", help="The prefix of files and C functions; INPUT's stem.")
@click.option(
    "--load-name",
    "load_names",
    multiple=True,
    metavar="FILE",
    help="The file to load at run time. Repeat it for others to try, in order.",
)
@click.option(
    "--on-missing",
    metavar="abort|INTEGER",
    help="What a call does when the library or the symbol is absent; by default, abort.",
)
@click.option(
    "--returns",
    multiple=True,
    metavar="GLOB=KIND",
    help=f"The same for matching functions: {SPELLINGS}.",
)
@click.option("--include", multiple=True, metavar="GLOB", help="Stub only matching symbols.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out matching symbols.")
@click.option("--export", is_flag=True, help="Export the stubs from the binary that links them.")
@click.option(
    "--target",
    metavar="T",
    help="Write XLA's files instead, for x86_64, aarch64, powerpc64le or a platform.",
)
def command(
    source: str,
    patterns: tuple[str, ...],
    out: Path | None,
    name: str | None,
    load_names: tuple[str, ...],
    on_missing: str | None,
    returns: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    export: bool,
    target: str | None,
) -> None:
    """Generate stubs that load a library on first use.

    INPUT is a shared library, an import library, a .def file, a .symbols list, or a catalogue name
    such as cuda or cublas@13. Prints the files that it wrote.
    """
    if target is not None and (patterns or load_names or on_missing or returns or export):
        raise UsageError(
            "--target goes only with --outdir, --name, --include and --exclude",
            hint="XLA's stubs leave loading and failure to your resolver; drop the other options.",
        )

    rules: dict[str, str] = {}
    for pattern, status in map(_split_rule, returns):
        # The last match wins, so a pattern that is given again has to move to the end.
        rules = {**{k: v for k, v in rules.items() if k != pattern}, pattern: status}

    def read(platform: Platform) -> stubgen.Library:
        return stubgen.read_library(
            source,
            platform,
            name=name,
            load_names=load_names,
            on_missing=on_missing,
            returns=rules,
            include=include,
            exclude=exclude,
        )

    written: list[Path] = []
    if target is not None:
        platform = xla.platform_for(target)
        written += xla.generate_xla(read(platform), platform, out or Path())
    elif out is None:
        raise UsageError("--out is missing", hint="name a folder for the stubs: --out stubs.")
    else:
        chosen = platforms.select(patterns) or [platforms.host()]
        for platform, library in [(platform, read(platform)) for platform in chosen]:
            folder = out / platform.name if len(chosen) > 1 else out
            _protect_input(Path(source), folder, library.name, platform)
            written += stubgen.generate(library, platform, folder, export=export).files
    for file in written:
        click.echo(click.format_filename(file))


def _protect_input(source: Path, out: Path, name: str, platform: Platform) -> None:
    """Refuses to go on if a generated `.def` or `.lib` file would overwrite the input."""
    if platform.binary_format == "pe" and source.is_file():
        for output in (out / f"{name}.def", out / f"{name}.lib"):
            if output.exists() and output.samefile(source):
                raise UsageError(
                    f"{output} is the input, and would be overwritten",
                    hint="choose another --out or --name.",
                )


def _split_rule(rule: str) -> tuple[str, str]:
    pattern, separator, kind = rule.partition("=")
    if not separator:
        raise UsageError(f"--returns {rule} has no kind", hint="write it like '*_name=string'.")
    return pattern.strip(), kind
