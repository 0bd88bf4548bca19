"""A script that records, as JSON, what a project's setup.py passes to setuptools.

It runs in a copy of the project. The arguments are the output file, the project's version, and a
target's system and machine. Only the project's own code is told that it runs on that target.
"""

import builtins
import copy
import glob
import io
import json
import os
import platform
import re
import runpy
import shlex
import sys
import types
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import setuptools
from setuptools.command.build_ext import build_ext

_PLATFORMS = {"Linux": "linux", "Windows": "win32", "Darwin": "darwin"}
_HELPERS = (
    *("Cython", "Cython.Build", "Cython.Distutils", "Cython.Distutils.build_ext"),
    *("Cython.Compiler", "Cython.Compiler.Options", "Cython.Compiler.Version"),
    *("numpy", "nanobind", "pybind11", "pybind11.setup_helpers", "setuptools_scm"),
)
_LISTS = (
    *("sources", "include_dirs", "undef_macros", "extra_compile_args", "extra_link_args"),
    *("libraries", "library_dirs", "extra_objects"),
)


class _Module(setuptools.Extension):
    """Stands in for the extension classes of pybind11 and Cython."""

    def __init__(self, *arguments: Any, cxx_std: int = 0, **options: Any) -> None:
        options.pop("include_pybind11", None)
        super().__init__(*arguments, **options)
        self.extra_compile_args += [f"-std=c++{cxx_std}"] * bool(cxx_std)


def _cythonize(listed: Any, **options: Any) -> list[Any]:
    """Stands in for `cythonize`: expands globs and records the options, but compiles nothing."""
    modules = []
    for each in listed if isinstance(listed, list | tuple) else [listed]:
        given: Any = _Module("*", [each]) if isinstance(each, str) else each
        if "*" not in given.name:
            modules.append(given)
            continue
        for file in sorted(glob.glob(given.sources[0], recursive=True)):
            path, module = Path(file), copy.copy(given)
            packages = [p.name for p in path.parents if p.name and any(p.glob("__init__.p*"))]
            name = ".".join((*reversed(packages), path.stem))
            module.name, module.sources = name, [file, *given.sources[1:]]
            modules.append(module)
    for module in modules:
        own = getattr(module, "cython_directives", {})
        level = {key: options[key] for key in ("language_level",) if key in options}
        module.cython_directives = {**level, **options.get("compiler_directives", {}), **own}
        module.include_dirs = [*module.include_dirs, *options.get("include_path", ())]
        module.language = module.language or options.get("language")
        for file in filter(os.path.isfile, (s for s in module.sources if str(s).endswith(".pyx"))):
            _add_comments(module, Path(file).read_text("latin-1"))
    return modules


def _add_comments(module: Any, code: str) -> None:
    """Applies the `# distutils: KEY = VALUE` comments of a Cython file to its module."""
    for key, text in re.findall(r"(?m)^#\s*distutils\s*:\s*(\w+)\s*=(.*)", code):
        words = shlex.split(re.sub(r"[\[\],]", " ", text))
        if key == "define_macros":
            pairs = (word.partition("=") for word in words)
            module.define_macros = [*module.define_macros, *((n, v or None) for n, _, v in pairs)]
        elif key in _LISTS:
            setattr(module, key, [*getattr(module, key), *words])


def _stand_in_for_helpers(version: str) -> None:
    """Replaces Cython, NumPy and the other build helpers with mock modules.

    They are not installed here, and buildtool does their work itself.
    """
    members = {
        **dict.fromkeys(("Extension", "Pybind11Extension"), _Module),
        **dict.fromkeys(("build_ext", "new_build_ext"), build_ext),
        **dict.fromkeys(("__version__", "version"), "3.1.0"),
        **dict.fromkeys(("get_include", "include_dir"), lambda *_, **__: os.devnull),
        "cythonize": _cythonize,
        "get_version": lambda *_, **__: version,
    }
    for name in _HELPERS:
        sys.modules[name] = MagicMock(__name__=name, __spec__=None, __path__=[], **members)


def _pretend(system: str, machine: str) -> None:
    """Makes `sys`, `os` and `platform` describe the target when the project's code imports them."""
    names = platform.uname()._replace(system=system, machine=machine)
    changes: dict[str, dict[str, object]] = {
        "sys": {"platform": _PLATFORMS[system]},
        "os": {"name": "nt" if system == "Windows" else "posix"},
        "platform": {"system": lambda: system, "machine": lambda: machine, "uname": lambda: names},
    }
    changes["sys"]["getwindowsversion"] = lambda: (10, 0, 19041)
    original, root = builtins.__import__, os.getcwd()

    def importing(name: str, scope: Any = None, *others: Any, **options: Any) -> Any:
        module = original(name, scope, *others, **options)
        is_projects = str((scope or {}).get("__file__")).startswith(root)
        if not is_projects or module.__name__ not in changes:
            return module
        view = types.ModuleType(module.__name__)
        vars(view).update(vars(module), **changes[module.__name__])
        return view

    vars(builtins)["__import__"] = importing


def _by_compiler(given: Any) -> dict[str, list[str]]:
    """Splits the flags of a CUDA project, which gives a table with a list for each compiler."""
    if not isinstance(given, dict):
        return {"nvcc_args": []}
    for_host: Any = next((given[key] for key in ("cxx", "gcc", "g++", "cc") if key in given), ())
    for_nvcc = given.get("nvcc", ())
    return {"extra_compile_args": list(map(str, for_host)), "nvcc_args": list(map(str, for_nvcc))}


def _described(arguments: dict[str, Any], version: str) -> dict[str, Any]:
    """Returns the modules, packages and metadata that the arguments of `setup()` describe."""
    arguments = {"version": version, **arguments, "script_name": "setup.py"}
    for key in ("use_scm_version", "setup_requires", "distclass"):
        arguments.pop(key, None)
    given_commands = dict(arguments.get("cmdclass", {}))
    distribution: Any = setuptools.Distribution(arguments)
    distribution.parse_config_files()
    distribution.set_defaults()
    copying = distribution.get_command_obj("build_py")
    copying.ensure_finalized()
    packages = {name.partition(".")[0] for name in distribution.packages or ()}
    home = copying.get_package_dir("")
    loose = (os.path.join(home, f"{name}.py") for name in distribution.py_modules or ())
    distribution.metadata.write_pkg_file(metadata := io.StringIO())
    return {
        "modules": [
            {
                "name": ".".join(filter(None, (distribution.ext_package, module.name))),
                "macros": [f"{n}={v}" if v is not None else n for n, v in module.define_macros],
                "directives": getattr(module, "cython_directives", {}),
                "is_cxx": str(module.language).lower() == "c++",
                **{key: list(map(str, getattr(module, key))) for key in _LISTS},
                **_by_compiler(module.extra_compile_args),
            }
            for module in distribution.ext_modules or ()
        ],
        "python_modules": [*sorted(map(copying.get_package_dir, packages)), *loose],
        "metadata": metadata.getvalue(),
        "entry_points": distribution.entry_points or {},
        "own_commands": [
            name
            for name in ("build", "build_clib", "build_ext", "build_py")
            if given_commands.get(name, build_ext) is not build_ext
            or (name == "build_clib" and distribution.libraries)
        ],
    }


def main(output: str, version: str, system: str, machine: str) -> None:
    """Runs setup.py with `setup()` replaced by a function that writes the description."""
    programs = []

    def notice(event: str, details: tuple[Any, ...]) -> None:
        if event in ("subprocess.Popen", "os.system"):
            programs.append(os.path.basename(os.fsdecode(details[0]).partition(" ")[0]))

    def setup(**arguments: Any) -> None:
        ran = sorted(set(programs) - {"git", "uname"})
        described = {**_described(arguments, version), "programs": ran}
        Path(output).write_text(json.dumps(described, default=str), "utf-8")

    # setuptools provides distutils, which older projects import.
    for name in ("setuptools", "distutils.core"):
        vars(sys.modules[name])["setup"] = setup
    _stand_in_for_helpers(version)
    _pretend(system, machine)
    sys.addaudithook(notice)
    sys.argv[:], sys.path[:0] = ["setup.py", "bdist_wheel"], [os.getcwd()]
    if os.path.isfile("setup.py"):
        runpy.run_path(os.path.abspath("setup.py"), run_name="__main__")
    else:
        setup()


if __name__ == "__main__":
    main(*sys.argv[1:])
