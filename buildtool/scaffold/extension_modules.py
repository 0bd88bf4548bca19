"""Recognises a Python project with extension modules, whichever tool it is built with."""

import glob
import posixpath
import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from buildtool.scaffold import loose_files, python_metadata, setup_py
from buildtool.scaffold.draft import Draft, Project, Table
from buildtool.scaffold.extension_tables import DEFINITION, distinct, table_for
from buildtool.scaffold.python_metadata import texts
from buildtool.scaffold.setuptools_modules import is_inside, of_setuptools

_BACKENDS = {"cmake": ("scikit_build", "buildtool"), "meson": ("mesonpy", "buildtool")}
_IN_A_MODULE = re.compile(f"{DEFINITION.pattern}|PyMODINIT_FUNC|PyModuleDef")
_PACKAGE_HOMES = (".", "src", "python", "lib")
_REQUIRED_BY = {
    "pybind11": r"pybind11[/_]",
    "nanobind": r"nanobind[/_]",
    "numpy": r"""[<"]numpy/|cimport numpy""",
}


def recognised(draft: Draft | None, project: Project) -> Draft | None:
    """Returns a draft for the project's extension modules, if they are its main product.

    Otherwise it returns `draft` unchanged: many C libraries have optional bindings, and should
    still be built as libraries.
    """
    pyproject, setup = python_metadata.pyproject_of(project), setup_py.Setup()
    backend = str(python_metadata.at(pyproject, "build-system", "build-backend"))
    is_library = draft is not None and draft.system != "sources"
    if (
        draft
        and draft.modules
        and (backend.startswith(_BACKENDS[draft.system]) or project.has("setup.py") or draft.doubts)
    ):
        found = _of_build_system(draft, project, pyproject)
    else:
        if is_library and not project.has("PKG-INFO"):
            return draft
        if _has_modules_for_setuptools(project, pyproject):
            setup = setup_py.run(project, python_metadata.version_of(project, pyproject) or "0.1.0")
        other = of_setuptools(project, setup) or _of_loose_files(draft, project)
        if other is None:
            return draft
        found = other
    if not found.extensions:
        return draft
    has_limited_api = "limited-api" in found.extensions[0]
    build = {**found.build, **({} if has_limited_api else {"fallback": False})}
    if missing := _missing_requirements(project, pyproject):
        build["requires"] = missing
    modules = {str(each["module"]) for each in found.extensions}
    stated = setup.get("python_modules") or texts(
        python_metadata.at(pyproject, "tool", "scikit-build", "wheel", "packages")
    )
    own, doubts = _own_modules(project, stated, modules), (*found.doubts, *setup.doubts)
    if left_out := [path for path in project.with_suffix(".cu") if _lacks(found, path)]:
        doubts += (f"no module has {left_out[0]}; add it to the sources of the one that needs it.",)
    found = replace(found, build=build, python_modules=own, doubts=doubts)
    return python_metadata.with_metadata(found, project, pyproject, setup)


def _has_modules_for_setuptools(project: Project, pyproject: dict[str, Any]) -> bool:
    """Returns whether setuptools seems to build an extension module here.

    This check keeps `init` from running the setup.py of a project that has no module's code.
    """
    if python_metadata.at(pyproject, "tool", "setuptools", "ext-modules"):
        return True
    native = project.with_suffix(*loose_files.SOURCE_SUFFIXES, *loose_files.HEADER_SUFFIXES)
    return project.has("setup.py") and bool(
        project.with_suffix(".pyx") or any(_IN_A_MODULE.search(project.read(p)) for p in native)
    )


def _lacks(draft: Draft, source: PurePosixPath) -> bool:
    """Returns whether every module lists its sources, and none of them lists `source`."""
    listed = (each.get("sources") for each in draft.extensions)
    return all(isinstance(each, tuple) and glob.escape(str(source)) not in each for each in listed)


def _of_build_system(draft: Draft, project: Project, pyproject: dict[str, Any]) -> Draft:
    """Turns a CMake or Meson draft into one that builds the project's extension modules."""
    settings = python_metadata.at(pyproject, "tool", "scikit-build") or {}
    packages, guesses = [path.name for path in _packages(project)], []
    above = texts(python_metadata.at(settings, "wheel", "install-dir"))
    stated = re.fullmatch(r"cp3(\d+)", str(python_metadata.at(settings, "wheel", "py-api")))
    name = str(python_metadata.at(pyproject, "project", "name")).lower().replace("-", "_")
    limited = next(filter(None, (each.limited_api for each in draft.modules)), "")
    tables = []
    for module in draft.modules:
        folder = (module.folder or "").replace("${SKBUILD_PROJECT_NAME}", name)
        if module.folder is None or not re.fullmatch(r"[\w./]*", folder):
            folder = packages[0] if len(packages) == 1 and not above else ""
            guesses.append(f"that {module.name} belongs in {folder or 'no package'}")
        path = posixpath.normpath(posixpath.join(*above, folder, module.name))
        tables.append(
            table_for(path.strip("/").replace("/", "."), f"3.{stated[1]}" if stated else limited)
        )
    defined = python_metadata.at(settings, "cmake", "define")
    options = {
        k: v
        for k, v in (defined if isinstance(defined, dict) else {}).items()
        if isinstance(v, str | bool)
    }
    earlier = draft.build.get("options")
    options = {**(earlier if isinstance(earlier, dict) else {}), **options}
    build = {**draft.build, **({"options": options} if options else {})}
    # The libraries that the modules need are linked into them, or bundled.
    return replace(
        draft,
        libraries=(),
        extensions=distinct(tables),
        build=build,
        doubts=(),
        guesses=tuple(guesses),
    )


def _of_loose_files(draft: Draft | None, project: Project) -> Draft | None:
    """Drafts a module for each Cython file, and for each source file that defines one.

    Every module also gets all the source files that define no module.
    """
    if draft and draft.system != "sources":
        return None
    in_cython = project.with_suffix(".pyx")
    stems = {path.with_suffix("") for path in in_cython}
    native = [
        p
        for p in project.with_suffix(*loose_files.SOURCE_SUFFIXES)
        if p.with_suffix("") not in stems
    ]
    defined = {path: path.stem for path in in_cython}
    defined |= {p: found[1] for p in native if (found := DEFINITION.search(project.read(p)))}
    headers = dict.fromkeys(
        str(p.parent) for p in project.with_suffix(*loose_files.HEADER_SUFFIXES)
    )
    packages, tables = _packages(project), list[Table]()
    for path, name in defined.items():
        home = next((p for p in packages if path.is_relative_to(p)), None)
        folders = (
            path.parent.relative_to(home.parent).parts if home else [p.name for p in packages[:1]]
        )
        sources = [path, *(each for each in native if each not in defined)]
        own = {"sources": tuple(glob.escape(str(each)) for each in sources)}
        own["include-dirs"] = tuple(map(glob.escape, headers))
        tables.append({**table_for(".".join((*folders, name)), ""), **own})
    guess = "each module's sources and package, from where its files lie"
    return Draft("sources", (), extensions=distinct(tables), guesses=(guess,)) if tables else None


def _packages(project: Project) -> list[PurePosixPath]:
    """Returns the folders of the project's top-level Python packages."""
    folders = (path.parent for path in project.named("__init__.py", "__init__.pyi"))
    return [
        folder
        for folder in dict.fromkeys(folders)
        if folder.name.isidentifier()
        and str(folder.parent) in _PACKAGE_HOMES
        and not (folder.parent.name and project.has(f"{folder.parent}/__init__.py"))
    ]


def _own_modules(project: Project, stated: list[str], extensions: set[str]) -> tuple[str, ...]:
    """Returns the Python code to pack, and the type stubs of top-level extension modules.

    The code is the paths in `stated` that exist, or else the packages that the project has.
    """
    paths = [PurePosixPath(posixpath.normpath(each)) for each in stated if is_inside(project, each)]
    stubs = project.named(*(f"{name}.pyi" for name in extensions))
    beside = (path for path in stubs if str(path.parent) in _PACKAGE_HOMES)
    return tuple(str(path) for path in (*(paths or _packages(project)), *beside) if path.name)


def _missing_requirements(project: Project, pyproject: dict[str, Any]) -> list[str]:
    """Returns pyproject.toml's build requirements, plus those that the code uses and it omits.

    The list is empty if nothing is omitted.
    """
    stated = texts(python_metadata.at(pyproject, "build-system", "requires"))
    suffixes = (*loose_files.SOURCE_SUFFIXES, *loose_files.HEADER_SUFFIXES, ".pyx")
    code = project.read(*project.with_suffix(*suffixes))
    used = [name for name, pattern in _REQUIRED_BY.items() if re.search(pattern, code)]
    used += ["cython"] * bool(project.with_suffix(".pyx"))
    own = {part for path in project.paths for part in path.parts[:-1]} - {"numpy", "cython"}
    missing = [n for n in used if n not in own and not any(n in each.lower() for each in stated)]
    return [*stated, *missing] if missing else []
