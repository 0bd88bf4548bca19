"""Writes the GitHub Actions workflow that builds, tests and publishes the wheels.

Text from the user reaches the workflow's shell commands only through environment variables.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import progress
from buildtool.base.errors import UsageError
from buildtool.recipe.model import Recipe
from buildtool.toolchain import ToolchainName
from buildtool.workflows import matrix, sources, templates

_TRUSTED_PUBLISHERS = ("pypi", "testpypi")
_SOURCE_VARIABLE = "BUILDTOOL_SOURCE"


@dataclass(frozen=True)
class WorkflowOptions:
    """The options of `buildtool ci` that shape the workflow."""

    install: str | None = None
    """A pip requirement for buildtool."""
    to: str = "pypi"
    index_url: str | None = None
    size_limit: int | None = None
    tags: str = "v*"
    toolchain: ToolchainName = "zig"


def workflow(recipes: Sequence[Recipe], options: WorkflowOptions, root: Path) -> str:
    """Returns the text of the workflow for the repository in `root`.

    The workflow runs `buildtool matrix` to get its jobs, so adding a platform does not change the
    file. The matrix is computed here too, but only to report its errors early.
    """
    matrix.render(matrix.jobs(recipes, options.toolchain, root), "github")
    _check_target(options.to)
    variables = {f"RECIPE_{n}": _argument(recipe, root) for n, recipe in enumerate(recipes, 1)}
    values = {
        "runner": matrix.cross_runner(),
        "tags": _literal(options.tags),
        "source": _source(options.install, root),
        "toolchain": options.toolchain,
        "recipe_variables": "\n          ".join(
            f"{k}: {_literal(v)}" for k, v in variables.items()
        ),
        "recipe_arguments": " ".join(f'"${name}"' for name in variables),
        "target": _literal(options.to),
        "index_url": _literal(options.index_url or ""),
        "publish_options": (' --index-url "$INDEX_URL"' if options.index_url else "")
        + ("" if options.size_limit is None else f" --size-limit {options.size_limit}"),
    }
    is_project = any(recipe.folder == root for recipe in recipes)
    sections = {
        "sdist": is_project and sources.backend_requirements(root) is not None,
        "native": options.toolchain == "system",
        "trusted": options.to in _TRUSTED_PUBLISHERS,
        "password": options.to not in _TRUSTED_PUBLISHERS,
        "index_url": bool(options.index_url),
    }
    return templates.render("github.yml", values, sections)


def _check_target(target: str) -> None:
    if target not in _TRUSTED_PUBLISHERS and not re.match(r"https?://", target):
        raise UsageError(
            "a workflow can't publish there: a runner has no .pypirc, and loses its folders",
            hint="pass --to pypi, testpypi or an upload address.",
        )


def _argument(recipe: Recipe, root: Path) -> str:
    argument = matrix.recipe_argument(recipe, root)
    if Path(argument).is_absolute():
        raise UsageError(
            f"{recipe.file} is outside {root}, so a runner would not have it",
            hint="run `buildtool ci` at the top of the recipe's repository.",
        )
    return argument


def _source(install: str | None, root: Path) -> str:
    """Returns the YAML value that tells the workflow's pip where to get buildtool."""
    if source := install or sources.own_source(root):
        return _literal(source)
    progress.warn(
        "the workflow does not say where to get buildtool. Pass --install, "
        f"or set the repository variable {_SOURCE_VARIABLE} to a pip requirement."
    )
    return f"${{{{ vars.{_SOURCE_VARIABLE} }}}}"


def _literal(text: str) -> str:
    """Quotes text for YAML. Refuses credentials, and expressions that GitHub would evaluate."""
    if re.search(r"https?://[^/]*@", text, re.IGNORECASE):
        raise UsageError(
            "an address has credentials in it, which would be committed with the workflow",
            hint="remove them. An upload uses the secrets TWINE_USERNAME and TWINE_PASSWORD.",
        )
    if "${{" in text:
        raise UsageError(f"GitHub would evaluate the '${{{{' in {text!r}", hint="remove it.")
    return templates.quoted(text)
