"""The extension modules of a project that setuptools builds."""

import glob
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from buildtool.base import python_abi
from buildtool.scaffold import python_metadata, setup_py
from buildtool.scaffold.draft import Draft, Project, Table
from buildtool.scaffold.extension_tables import DEFINITION, distinct, table_for
from buildtool.scaffold.setup_py import texts


def of_setuptools(
    project: Project, setup: setup_py.Setup, pyproject: dict[str, Any]
) -> Draft | None:
    listed = python_metadata.at(pyproject, "tool", "setuptools", "ext-modules")
    declared = [
        {str(key).replace("-", "_"): value for key, value in each.items()}
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
    ]
    tables, doubts = list[Table](), list[str]()
    version = python_metadata.version_of(project, pyproject, setup)
    for given in (*declared, *setup.extensions):
        name, sources = given.get("name"), _sources(project, texts(given.get("sources")))
        if not isinstance(name, str) or not _defines_module(project, sources):
            continue
        flags = [
            *_macros(given.get("define_macros"), version),
            *(f"-U{m}" for m in texts(given.get("undef_macros"))),
        ]
        flags = [each for each in flags if each.isprintable() and "{inputs." not in each]
        flags += (each for each in texts(given.get("extra_compile_args")) if each.startswith("-"))
        limit = next(
            filter(None, (re.match(r"-DPy_LIMITED_API=0x0?3(\w\w)", f) for f in flags)), None
        )
        in_cxx = [each for each in flags if each.startswith("-std=") and "++" in each]
        in_cxx += [f"-std=c++{given['cxx_std']}"] if given.get("cxx_std") else []
        folders = (each for each in texts(given.get("include_dirs")) if _is_inside(project, each))
        is_cxx = str(given.get("language")).lower() == "c++" and any(
            s.endswith(".pyx") for s in sources
        )
        table: Table = {
            **table_for(
                name, f"3.{max(int(limit[1], 16), python_abi.OLDEST_MINOR)}" if limit else ""
            ),
            "sources": tuple(map(glob.escape, sources)),
            "include-dirs": tuple(map(glob.escape, folders)),
            "cflags": tuple(f for f in flags if f not in in_cxx and "Py_LIMITED_API" not in f),
            "cxxflags": tuple(in_cxx),
            "cythonflags": ("--cplus",) * is_cxx,
        }
        tables.append(table)
        unknown = (
            k
            for k in ("sources", "extra_compile_args")
            if k in given and texts(given[k]) != given[k]
        )
        if keys := [
            *unknown,
            *(k for k in ("libraries", "extra_objects") if given.get(k, []) != []),
        ]:
            doubts.append(f"compare the recipe with the {', '.join(keys)} of {name} in setup.py.")
    if not tables:
        return None
    guess = "the sources and flags, from setup.py, which was read and not run"
    guesses = (guess,) * bool(setup.extensions)
    return Draft("sources", (), extensions=distinct(tables), doubts=tuple(doubts), guesses=guesses)


def _sources(project: Project, listed: Sequence[str]) -> list[str]:
    """An sdist may list Cython's output, which suits only the Pythons of its day."""
    in_cython = (f"{posixpath.splitext(each)[0]}.pyx" for each in listed)
    chosen = (
        pyx if project.has(pyx) else each for each, pyx in zip(listed, in_cython, strict=True)
    )
    return [each for each in chosen if _is_inside(project, each)]


def _is_inside(project: Project, name: str) -> bool:
    is_relative = not posixpath.normpath(name).startswith(("/", "..")) and "\0" not in name
    return is_relative and posixpath.exists(project.folder / name)


def _defines_module(project: Project, sources: Sequence[str]) -> bool:
    """Some projects have setuptools build a plain library, and open it with ctypes."""
    code = project.read(*map(PurePosixPath, sources))
    return any(each.endswith(".pyx") for each in sources) or bool(
        DEFINITION.search(code) or re.search(r"\bPyModule_Create\b|\bPyModuleDef\b", code)
    )


def _macros(listed: object, version: str) -> Iterator[str]:
    for pair in listed if isinstance(listed, list) else ():
        if isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], str):
            value = version if pair[1] is None and "VERSION" in pair[0] else pair[1]
            yield f"-D{pair[0]}" if value is None else f"-D{pair[0]}={value}"
