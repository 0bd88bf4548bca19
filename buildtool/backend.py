"""The PEP 517 backend, for pip, build, uv and cibuildwheel. See docs/releasing.md."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from buildtool import pipeline
from buildtool.base import cache, files, parallel, platforms, progress, python_abi, tables
from buildtool.base.errors import EXPECTED, UsageError, reportable
from buildtool.base.wheel_tag import FALLBACK_WHEEL
from buildtool.cli.display import Display
from buildtool.pack import metadata, sdist
from buildtool.pipeline import editable, stages
from buildtool.pipeline.model import FALLBACK, Options, Result
from buildtool.recipe import find
from buildtool.recipe.load import inherits, load_recipe
from buildtool.recipe.model import Recipe
from buildtool.toolchain import ToolchainName

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

_ConfigSettings = Mapping[str, str | list[str]] | None


@dataclass(frozen=True)
class _Settings:
    """The config settings that a frontend may pass, as in `pip wheel -C platform=win-x64`."""

    platform: str | None = None
    toolchain: ToolchainName = "zig"
    launcher: str | None = None
    jobs: str | None = None
    python: str | None = None


def build_wheel(
    wheel_directory: str,
    config_settings: _ConfigSettings = None,
    metadata_directory: str | None = None,
) -> str:
    """Builds one wheel into `wheel_directory`, and returns its file name.

    The wheel is for this machine and the running Python, unless the settings `platform` and
    `python` choose others. The platform `any` gives the fallback wheel.
    """
    with _reporting():
        recipe, settings, out = _recipe(), _settings(config_settings), Path(wheel_directory)
        if settings.platform == FALLBACK:
            name = recipe.wheel_name(FALLBACK_WHEEL)
            stages.make_fallback(recipe, out / name)
            return name
        return Path(str(_build(recipe, settings, out).file)).name


def build_editable(
    wheel_directory: str,
    config_settings: _ConfigSettings = None,
    metadata_directory: str | None = None,
) -> str:
    """Builds the wheel for an editable installation, and returns its file name.

    Edits to Python code take effect at once, and edits to native code after `buildtool build`.
    """
    with _reporting(), cache.scratch() as folder:
        recipe, settings = _recipe(), _settings(config_settings)
        if settings.platform or settings.python:
            raise UsageError(
                "an editable installation is for the Python that makes it",
                hint="leave out the settings platform and python.",
            )
        result = _build(recipe, settings, folder)
        assert result.file
        return editable.write_wheel(recipe, result.file, result.python, Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: _ConfigSettings = None) -> str:
    """Writes the project's sdist into `sdist_directory`, and returns its file name."""
    with _reporting():
        return sdist.write_sdist(_recipe(), Path(sdist_directory).resolve()).name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: _ConfigSettings = None
) -> str:
    """Writes a `.dist-info` folder that holds only `METADATA`, and returns the folder's name.

    This lets a resolver read the dependencies without compiling anything.
    """
    with _reporting():
        recipe = _recipe()
        name = f"{recipe.file_stem}-{recipe.version}.dist-info"
        files.write_file(Path(metadata_directory, name, "METADATA"), metadata.core_metadata(recipe))
        return name


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def _build(recipe: Recipe, settings: _Settings, out: Path) -> Result:
    if settings.jobs:
        parallel.set_jobs(int(settings.jobs))
    options = Options(
        out.resolve(),
        toolchain=settings.toolchain,
        launcher=settings.launcher,
        fallback=False,
        needed_wheels=False,
        pythons=(python_abi.named(settings.python) if settings.python else python_abi.running(),),
    )
    platform = platforms.get(settings.platform) if settings.platform else platforms.host()
    (result,) = pipeline.build([recipe], [platform.name], options)
    if result.error:
        raise result.error
    return result


def _recipe() -> Recipe:
    """Loads the recipe in the working folder, which a frontend sets to the project's root."""
    root = Path.cwd().resolve()
    pyproject = root / find.PYPROJECT_FILE
    if not (root / find.RECIPE_FILE).is_file():
        return load_recipe(pyproject)
    own = tables.read_toml(root / find.RECIPE_FILE).get("project")
    if "project" in tables.read_toml(pyproject) and not inherits(own):
        raise UsageError(
            f"{root} has a [project] table in both {find.PYPROJECT_FILE} and {find.RECIPE_FILE}",
            hint="remove the second, and the recipe takes the first.",
        )
    return load_recipe(root / find.RECIPE_FILE)


def _settings(given: _ConfigSettings) -> _Settings:
    place = tables.Place("the config settings")
    # A setting that is given twice arrives as a list.
    last = {key: v[-1] if isinstance(v, list) and v else v for key, v in (given or {}).items()}
    settings = tables.parse(_Settings, last, place)
    if settings.jobs and settings.jobs not in map(str, range(1, parallel.MAX_JOBS + 1)):
        hint = f"use 1 to {parallel.MAX_JOBS}."
        raise (place / "jobs").error(f"cannot be {settings.jobs!r}", hint)
    return settings


@contextmanager
def _reporting() -> Iterator[None]:
    """Shows progress, and turns an expected failure into an exit with its message.

    A frontend shows what the backend prints, so such a failure needs no traceback.
    """
    try:
        with progress.reporting_to(Display()):
            yield
    except EXPECTED as error:
        sys.exit(f"error: {reportable(error)}")
