"""Collects the import package's Python code: the loader, its facade, and the recipe's own."""

import ast
import pprint
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from buildtool import loader
from buildtool.base import files
from buildtool.base.errors import UsageError
from buildtool.loader.lazy_names import loader_names
from buildtool.loader.manifest import Manifest
from buildtool.pack.archive import WheelFile
from buildtool.pack.package.rendering import render
from buildtool.pack.package.user_files import user_members
from buildtool.recipe.model import Recipe

OWN_INIT = "_init.py"

_PRIVATE_NAMES = ("__main__", "_init", "_loader", "_manifest", "_scripts")
# This matches a name like `__author__`, except where a method of that name is defined.
_DUNDER = re.compile(rb"(?<![ \t]def )\b__\w+__\b")


def own_files(recipe: Recipe, folder: Path | None) -> dict[str, WheelFile]:
    """Returns the files of `package.python` by path in the package, with `__init__.py` renamed.

    Raises if a module has a name that the loader uses.
    """
    if folder is None:
        return {}
    if not folder.is_dir():
        raise UsageError(
            f"package.python is {folder}, which is not a folder",
            hint="name the folder whose content goes into the import package.",
        )
    found, has_data = {}, any(each.package.data for each in recipe.by_platform.values())
    of_bindings = ("api", "_bindings") if has_bindings(recipe) else ()
    for member in user_members(folder):
        module = member.name.partition("/")[0].removesuffix(".py")
        if module in (*loader_names(has_data), *_PRIVATE_NAMES, *of_bindings):
            raise UsageError(
                f"{member.origin}: the loader has the name '{module}'", hint="rename it."
            )
        name = OWN_INIT if member.name == "__init__.py" else member.name
        found[name] = replace(member, name=name)
    return found


def has_bindings(recipe: Recipe) -> bool:
    """Returns whether the recipe asks for ctypes bindings."""
    return bool(recipe.common.package.bindings)


def submodules(own: Mapping[str, WheelFile]) -> list[str]:
    """Returns the names of the modules and packages directly inside the import package."""
    tops = {name.split("/")[0].removesuffix(".py") for name in own if name.endswith(".py")}
    return sorted(name for name in tops if name.isidentifier() and name != "_init")


def own_dunders(own: Mapping[str, WheelFile]) -> list[str]:
    """Returns the dunder names that the recipe's `__init__.py` might define.

    Every name that the code mentions counts, since `__init__.py` may import from any submodule.
    """
    if OWN_INIT not in own:
        return []
    sources = (
        member.read()
        for name, member in own.items()
        if name.endswith(".py") and not name.startswith("../")
    )
    mentioned = {name.decode() for source in sources for name in _DUNDER.findall(source)}
    return sorted({"__annotations__", *mentioned})


def python_members(
    recipe: Recipe, manifest: Manifest, own: Mapping[str, WheelFile]
) -> list[WheelFile]:
    """Returns the generated modules, a copy of the loader, and the recipe's own files."""
    docstring = f"Loads the native code of {recipe.name}."
    if OWN_INIT in own:
        docstring = ast.get_docstring(_parse_own_init(own[OWN_INIT], manifest)) or docstring
    imports = [f"from . import {name} as {name}" for name in manifest["submodules"]]
    imports += ["from ._init import *"] if OWN_INIT in own else []
    facade = render(
        "__init__.py",
        docstring=repr(docstring),
        library_type="api._Library" if manifest["has_bindings"] else "ctypes.CDLL",
        own_names="".join(f"    {line}\n" for line in imports),
        optional=render("data_dir.py").decode() if manifest["has_data"] else "",
    )
    literal = pprint.pformat(manifest, width=100, sort_dicts=False)
    members = [
        WheelFile("__init__.py", facade),
        WheelFile("__main__.py", render("__main__.py")),
        WheelFile("_manifest.py", render("_manifest.py", manifest=literal)),
        WheelFile(
            f"_loader/hook-{recipe.import_name}.py",
            render("pyinstaller-hook.py", package=recipe.import_name),
        ),
    ]
    if "py.typed" not in own:
        members.append(WheelFile("py.typed", b""))
    if programs := _script_functions(recipe):
        lines = (
            f"{function} = partial(run, __buildtool__, {name!r})" for name, function in programs
        )
        members.append(WheelFile("_scripts.py", render("_scripts.py", functions="\n".join(lines))))
    source = Path(loader.__file__).parent
    for path in files.walk_files(source):
        if path.suffix == ".py":
            members.append(WheelFile(f"_loader/{path.relative_to(source).as_posix()}", path))
    return [*members, *own.values()]


def console_scripts(recipe: Recipe) -> Mapping[str, str]:
    """Returns an entry point for each executable of any platform, so that all wheels agree."""
    module = f"{recipe.import_name}._scripts"
    return {name: f"{module}:{function}" for name, function in _script_functions(recipe)}


def pyinstaller_entry_points(recipe: Recipe) -> Mapping[str, str]:
    """Returns the entry point that tells PyInstaller where the package's hook is."""
    return {"hook-dirs": f"{recipe.import_name}._loader.freezing:hook_folders"}


def _script_functions(recipe: Recipe) -> list[tuple[str, str]]:
    names = {each.name for settings in recipe.by_platform.values() for each in settings.executable}
    return [(name, f"program_{number}") for number, name in enumerate(sorted(names), 1)]


def _parse_own_init(member: WheelFile, manifest: Manifest) -> ast.Module:
    """Parses the recipe's `__init__.py`. Raises if a function or class has a loader's name."""
    path, taken = member.origin, loader_names(manifest["has_data"])
    try:
        tree = ast.parse(member.read(), path)
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{path} is not valid Python: {error}", hint="correct it.") from None
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in taken:
            raise UsageError(
                f"{path}, line {node.lineno}: the loader has the name '{node.name}'",
                hint=f"rename it, or use the loader's with `from . import {node.name}`.",
            )
    return tree
