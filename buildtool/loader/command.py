"""Implements `python -m PACKAGE`."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys

from . import Package
from .errors import LibraryLoadError, UnsupportedPlatformError
from .explain import diagnosis, report

_QUERIES = {
    "cflags": "print the compiler's flags",
    "libs": "print the linker's flags",
    "cmake-dir": "print the folder to give CMake, as NAME_DIR or in CMAKE_PREFIX_PATH",
    "pkgconfig-dir": "print the folder to put in PKG_CONFIG_PATH",
}


def main(package: Package) -> int:
    """Prints the diagnosis, or the flags or folder that was asked for. Returns the exit code."""
    options = _parse(package)
    if options.queries:
        try:
            answer = " ".join(_answer(package, query) for query in options.queries)
        except (LibraryLoadError, UnsupportedPlatformError) as error:
            sys.stderr.write(f"{type(error).__name__}: {error}\n")
            return 1
        # Paths must arrive unchanged, whatever the terminal's encoding.
        sys.stdout.buffer.write(os.fsencode(answer + "\n"))
        return 0
    record = diagnosis.examine(package)
    text = json.dumps(record, indent=2) if options.json else report.render(package, record)
    sys.stdout.write(text + "\n")
    return 0 if record["available"] else 1


def _parse(package: Package) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog=f"python -m {package.module}",
        description=f"Tries to load {package.title}, and says what happened."
        " Exits 0 if it loads, and 1 if not.",
        epilog=f"example: cc main.c $(python -m {package.module} --cflags --libs)",
    )
    parser.add_argument("--json", action="store_true", help="print the diagnosis as JSON")
    for query, text in _QUERIES.items():
        parser.add_argument(
            f"--{query}", dest="queries", action="append_const", const=query, help=text
        )
    options = parser.parse_args()
    queries = options.queries or []
    if queries and (options.json or (len(queries) > 1 and set(queries) != {"cflags", "libs"})):
        parser.error("only --cflags and --libs go together")
    return options


def _answer(package: Package, query: str) -> str:
    build = package.build()
    share = package.installed(*build["share"].split("/"))
    if query == "cmake-dir":
        return os.path.join(share, "cmake", package.module.rpartition(".")[2])
    if query == "pkgconfig-dir":
        return os.path.join(share, "pkgconfig")
    folder = os.path.normpath(package.path(""))
    arguments = [each.replace("${libdir}", folder) for each in build["link_arguments"]]
    if query == "cflags":
        arguments = [f"-I{package.include_dir()}"]
    return subprocess.list2cmdline(arguments) if sys.platform == "win32" else shlex.join(arguments)
