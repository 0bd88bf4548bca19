"""The extension modules of a project that setuptools builds."""

import glob
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from buildtool.base import platforms
from buildtool.scaffold.draft import Draft, Project, Table
from buildtool.scaffold.extension_tables import DEFINITION, distinct, table_for
from buildtool.scaffold.setup_py import Setup

# On Windows, a setup.py gives flags for MSVC. These patterns translate them into gcc's syntax. The
# last one drops the remaining flags, which only tune or warn.
_FROM_MICROSOFT = {
    r"[/-]std:(c(\+\+)?\d+)": r"-std=\1",
    r"/([DU].+)": r"-\1",
    r"[/-]arch:AVX2": "-mavx2",
    r"[/-]arch:AVX": "-mavx",
    r"/openmp.*": "-fopenmp",
    r"-(EH\w+|O[xdy]|W\d)|/.*": "",
}


def of_setuptools(project: Project, setup: Setup) -> Draft | None:
    """Drafts the extension modules that setuptools reported, or returns `None` without any.

    The tables of linux-x64, or else of the first platform, become the common ones. What differs on
    other platforms becomes overrides.
    """
    by_platform = {
        name: {str(table["name"]): table for table in _tables(project, described["modules"], name)}
        for name, described in setup.by_platform.items()
    }
    if not (by_platform := {name: tables for name, tables in by_platform.items() if tables}):
        return None
    first = by_platform.get("linux-x64") or next(iter(by_platform.values()))
    if not set(first).intersection(*by_platform.values()):
        # No module is built on every platform. Give each platform's first module the same table
        # name, so that its override replaces the common table.
        shared = next(iter(first))
        for tables in by_platform.values():
            tables[shared] = {**tables.pop(next(iter(tables))), "name": shared}
    common = {n: t for n, t in first.items() if all(n in each for each in by_platform.values())}
    doubts = {
        f"setup.py gives {module['name']} {path}, which the project does not have.": None
        for described in setup.by_platform.values()
        for module in described["modules"]
        for path in (*_sources(project, module["sources"]), *module["extra_objects"])
        if not is_inside(project, path)
    }
    doubts |= {
        f"setup.py gives nvcc {' '.join(module['nvcc_args'])}. Copy what matters into cudaflags,"
        " and choose GPUs with build.cuda-architectures.": None
        for described in setup.by_platform.values()
        for module in described["modules"]
        if module["nvcc_args"]
    }
    return Draft(
        "sources",
        (),
        extensions=tuple(common.values()),
        extension_overrides=tuple(_overrides(common, by_platform)),
        doubts=tuple(doubts),
    )


def is_inside(project: Project, name: str) -> bool:
    """Returns whether `name` is a relative path to something that exists in the project."""
    is_relative = not posixpath.normpath(name).startswith(("/", "..")) and "\0" not in name
    return is_relative and posixpath.exists(project.folder / name)


def _overrides(
    common: Mapping[str, Table], by_platform: Mapping[str, Mapping[str, Table]]
) -> Iterator[tuple[str, Table]]:
    """Yields a platform pattern and a table for each difference from the common tables.

    A family whose platforms all agree gets one pattern, such as `win-*`.
    """
    families: dict[str, list[str]] = {}
    for name in platforms.all_platforms():
        families.setdefault(name.partition("-")[0], []).append(name)
    for family, names in families.items():
        is_alike = all(by_platform.get(each) == by_platform.get(names[0]) for each in names)
        for pattern, name in (
            [(f"{family}-*", names[0])] if is_alike else zip(names, names, strict=True)
        ):
            for module, table in by_platform.get(name, {}).items():
                base = common.get(module, {})
                # An empty list is written out, because it replaces the common one.
                own = {k: v or [] for k, v in table.items() if v != base.get(k, ())}
                if own:
                    yield pattern, {"name": module, **own}


def _tables(
    project: Project, modules: Sequence[Mapping[str, Any]], platform: str
) -> tuple[Table, ...]:
    translated = _translated if platforms.get(platform).system == "win" else iter

    def own(names: Sequence[str]) -> tuple[str, ...]:
        inside = (posixpath.normpath(each) for each in names if is_inside(project, each))
        return tuple(map(glob.escape, dict.fromkeys(inside)))

    tables: list[Table] = []
    for module in modules:
        sources = [s for s in _sources(project, module["sources"]) if is_inside(project, s)]
        if not _defines_module(project, sources):
            continue
        flags = [f"-D{m}" for m in module["macros"]] + [f"-U{m}" for m in module["undef_macros"]]
        flags += translated(module["extra_compile_args"])
        limit = re.search(r"-DPy_LIMITED_API=0x0?3([\da-fA-F]{2})", " ".join(flags))
        in_cxx = [each for each in flags if each.startswith("-std=") and "++" in each]
        for_cython = [f"-X{key}={value}" for key, value in module["directives"].items()]
        has_cython = any(each.endswith(".pyx") for each in sources)
        linked = [f"-L{each}" for each in module["library_dirs"] if is_inside(project, each)]
        linked += (*translated(module["extra_link_args"]), *(f"-l{n}" for n in module["libraries"]))
        tables.append(
            {
                **table_for(module["name"], f"3.{int(limit[1], 16)}" if limit else ""),
                "sources": own(sources),
                "include-dirs": own(module["include_dirs"]),
                "cflags": tuple(f for f in flags if f not in in_cxx and "Py_LIMITED_API" not in f),
                "cxxflags": tuple(in_cxx),
                "ldflags": (*own(module["extra_objects"]), *linked),
                "cythonflags": (*["--cplus"] * module["is_cxx"], *for_cython) * has_cython,
            }
        )
    return distinct(tables)


def _translated(words: Sequence[str]) -> Iterator[str]:
    for word in words:
        rules = ((re.fullmatch(old, word), new) for old, new in _FROM_MICROSOFT.items())
        if ours := next((found.expand(new) for found, new in rules if found), word):
            yield ours


def _sources(project: Project, listed: Sequence[str]) -> list[str]:
    """Returns the sources, with each file that Cython generated replaced by its `.pyx`.

    An sdist may list Cython's output, which suits only the Pythons that existed when it was made.
    """
    in_cython = (f"{posixpath.splitext(each)[0]}.pyx" for each in listed)
    return [pyx if project.has(pyx) else each for each, pyx in zip(listed, in_cython, strict=True)]


def _defines_module(project: Project, sources: Sequence[str]) -> bool:
    """Returns whether the sources define a Python module.

    Some projects have setuptools build a plain library instead, and open it with ctypes.
    """
    return any(each.endswith(".pyx") for each in sources) or bool(
        DEFINITION.search(code := project.read(*map(PurePosixPath, sources)))
        or re.search(r"\bPyModule_Create\b|\bPyModuleDef\b", code)
    )
