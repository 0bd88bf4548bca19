"""Editable installations, which import their Python code from the project's own files.

The rest of the wheel is unpacked into a folder beside the recipe. An environment gets only a `.pth`
file that points to that folder, so a later build updates all such environments at once by unpacking
its wheel there.
"""

import zipfile
from collections.abc import Sequence
from pathlib import Path

from buildtool.base import cache, files, platforms, progress
from buildtool.base.errors import UsageError
from buildtool.base.python_abi import PythonAbi
from buildtool.inputs.unpack import unpack
from buildtool.pack import description, wheel
from buildtool.pack.archive import WheelFile
from buildtool.pack.package import extensions
from buildtool.pack.package.python_code import OWN_INIT
from buildtool.pack.package.rendering import render
from buildtool.pack.provenance import model as provenance
from buildtool.pipeline.model import EDITABLE_FOLDER, Result
from buildtool.recipe.model import INPUT_REFERENCE, Recipe

_STAMP = "wheel.sha256"


def write_wheel(recipe: Recipe, built: Path, python: PythonAbi | None, out: Path) -> Path:
    """Unpacks the wheel `built` beside the recipe, and writes an editable wheel into `out`.

    The editable wheel holds only metadata and the `.pth` file. Its path is returned.
    """
    home = recipe.folder / EDITABLE_FOLDER
    files.write_file(home / ".gitignore", "*\n")
    files.write_file(home / "CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
    folder = _folder(recipe, python)
    _unpack(recipe, built, folder)
    # The line with the bare path is for type checkers. It is written only if it is ASCII, because
    # older Pythons read the file in the locale's encoding.
    lines = [str(folder)] if str(folder).isascii() and str(folder).isprintable() else []
    lines.append(
        f"import os, sys; sys.path.append({str(folder)!a}); os.path.isdir(sys.path[-1]) and"
        f" __import__({_finder_name(recipe)!a})"
    )
    members = [WheelFile(f"{recipe.file_stem}-editable.pth", "\n".join((*lines, "")).encode())]
    with zipfile.ZipFile(built) as archive:
        for name in archive.namelist():
            top, _, rest = name.partition("/")
            # Leaving out `description.FILE` makes `publish` refuse the editable wheel.
            if top.endswith(".dist-info") and rest not in (
                "RECORD",
                description.FILE,
                provenance.FILE,
            ):
                members.append(WheelFile(name, archive.read(name)))
    wheel.write_wheel(recipe, members, provenance.Provenance(), out / built.name)
    return out / built.name


def refresh(recipe: Recipe, results: Sequence[Result]) -> None:
    """Brings the recipe's editable installations up to date with the wheels of a build."""
    own = [each for each in results if each.platform == platforms.host().name]
    wheels = {
        _folder(recipe, each.python): each.file
        for each in own
        if each.file and each.file.suffix == ".whl"
    }
    for folder in filter(Path.is_dir, sorted((recipe.folder / EDITABLE_FOLDER).glob("[!.]*"))):
        if not folder.name.startswith(f"{recipe.file_stem}-"):
            continue
        if folder not in wheels:
            if wheels:
                progress.warn(f"this build leaves the editable installation in {folder} as it was")
        elif not _holds(folder, wheels[folder]):
            _unpack(recipe, wheels[folder], folder)
            progress.note(f"updated the editable installation in {folder}")


def _folder(recipe: Recipe, python: PythonAbi | None) -> Path:
    name = f"{recipe.file_stem}-{platforms.host().name}-{python or 'py3'}"
    return recipe.folder / EDITABLE_FOLDER / name


def _finder_name(recipe: Recipe) -> str:
    return f"_{recipe.file_stem}_editable"


def _holds(folder: Path, built: Path) -> bool:
    """Returns whether `folder` was unpacked from a wheel with the same hash as `built`."""
    stamp = folder / _STAMP
    return stamp.is_file() and stamp.read_bytes() == cache.file_digest(built).encode()


def _unpack(recipe: Recipe, built: Path, folder: Path) -> None:
    """Replaces `folder` with the content of `built`, plus a finder for the project's sources."""
    package = recipe.by_platform[platforms.host().name].package
    named = [(recipe.import_name, package.python), *((Path(m).stem, m) for m in package.modules)]
    sources = {
        top: (recipe.folder / text).resolve()
        for top, text in named
        if text and not INPUT_REFERENCE.match(text) and not text.endswith(".pyi")
    }
    new, old = (folder.with_name(f".{folder.name}.{age}") for age in ("new", "old"))
    with cache.locked("editable", cache.digest(folder)):
        for each in (new, old):
            files.remove_tree(each)
        new.mkdir()
        unpack(built, built.name, new)
        files.remove_tree(next(new.glob("*.dist-info")))
        modules = extensions.module_names(recipe)
        _remove_copies(recipe, new, sources, modules)
        finder = render(
            "editable.py",
            package=ascii(recipe.import_name),
            sources=ascii({top: str(path) for top, path in sources.items()}),
            extensions=ascii(modules),
        )
        files.write_file(new / f"{_finder_name(recipe)}.py", finder)
        files.write_file(new / _STAMP, cache.file_digest(built))
        try:
            if folder.exists():
                files.rename(folder, old)
        except PermissionError:
            raise UsageError(
                f"cannot update {folder}, because a program has its libraries open",
                hint=f"end the Pythons that use {recipe.name}, and build again.",
            ) from None
        files.rename(new, folder)
        files.remove_tree(old)


def _remove_copies(
    recipe: Recipe, folder: Path, sources: dict[str, Path], modules: Sequence[str]
) -> None:
    """Deletes the unpacked copies of the project's `.py` files, except for extension modules.

    Otherwise a module could still be imported after its source had been deleted.
    """
    for top, source in sources.items():
        for path in source.rglob("*.py"):
            copy = Path(top, path.relative_to(source))
            if copy == Path(recipe.import_name, "__init__.py"):
                copy = copy.with_name(OWN_INIT)
            if ".".join(copy.with_suffix("").parts) not in modules:
                (folder / copy).unlink(missing_ok=True)
