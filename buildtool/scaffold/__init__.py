"""`buildtool init`: writes a recipe for the project in a folder."""

import glob
from dataclasses import dataclass, replace
from pathlib import Path

from buildtool.base import files, tables
from buildtool.base.errors import UsageError
from buildtool.recipe.find import PYPROJECT_FILE, RECIPE_FILE, tool_table
from buildtool.scaffold import (
    build_files,
    cmake_files,
    cuda_use,
    extension_modules,
    identity,
    loose_files,
    make_files,
    needs,
)
from buildtool.scaffold.draft import Draft, Project, render

_STARTER = Path(__file__).with_name("starter.c")
_BUILD_FILES = ("CMakeLists.txt", "meson.build", "configure", "configure.ac", "Makefile")
_SYSTEM_READERS = (cmake_files.cmake, build_files.meson, build_files.bazel, make_files.make)
_LOOSE_READERS = (loose_files.sources, loose_files.prebuilt, loose_files.programs)


@dataclass(frozen=True)
class Scaffolded:
    """The files that `scaffold` wrote, and the draft that the recipe was made from."""

    written: tuple[Path, ...]
    draft: Draft


def scaffold(folder: Path) -> Scaffolded:
    """Writes a recipe for the project in `folder`, and never replaces a file.

    A folder with no recognisable project also gets a small C file to build.
    """
    _refuse_if_has_recipe(folder)
    written, project = [], Project.at(folder)
    if (draft := _draft(project)) is None:
        written.append(_create(folder / "hello.c", _STARTER.read_text(encoding="utf-8")))
        draft = Draft("sources", ({"name": "hello", "sources": ["hello.c"]},))
    draft = needs.with_needs(identity.with_identity(draft, project), project)
    written.append(_create(folder / RECIPE_FILE, render(draft)))
    return Scaffolded(tuple(written), draft)


def _draft(project: Project) -> Draft | None:
    """Returns the draft of the first reader that recognises the project, or `None`.

    The draft is then adjusted for any extension modules and CUDA libraries.
    """
    readers = (*_SYSTEM_READERS, _in_subfolder, *_LOOSE_READERS)
    draft = next(filter(None, (read(project) for read in readers)), None)
    draft = extension_modules.recognised(draft, project)
    return draft and cuda_use.with_stubs(draft, project)


def _in_subfolder(project: Project) -> Draft | None:
    """Drafts a project whose build files and native sources are all in one subfolder.

    Python packages are often laid out that way.
    """
    folder = next((path.parent for path in project.named(*_BUILD_FILES) if path.parent.name), None)
    sources = project.with_suffix(*loose_files.SOURCE_SUFFIXES)
    if folder is None or not all(path.is_relative_to(folder) for path in sources):
        return None
    inner = Project.at(project.folder / folder)
    draft = next(filter(None, (read(inner) for read in _SYSTEM_READERS)), None)
    return draft and replace(
        draft,
        build={"source": str(folder), **draft.build},
        headers=tuple(f"{glob.escape(str(folder))}/{name}" for name in draft.headers),
        guesses=(f"that {folder} is the project to build", *draft.guesses),
    )


def _refuse_if_has_recipe(folder: Path) -> None:
    existing = folder / RECIPE_FILE
    pyproject = folder / PYPROJECT_FILE
    if pyproject.is_file():
        table = tool_table(tables.read_toml(pyproject), tables.Place(str(pyproject)))
        existing = existing if table is None else pyproject
    if existing.exists():
        raise UsageError(
            f"{existing} already holds a recipe",
            hint="run `buildtool build`, or move that recipe away to start again.",
        )


def _create(path: Path, text: str) -> Path:
    if path.exists() or path.is_symlink():
        raise UsageError(f"{path} is in the way", hint="move it, and run `buildtool init` again.")
    try:
        files.write_file(path, text)
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}", hint="choose a folder that you can write to."
        ) from None
    return path
