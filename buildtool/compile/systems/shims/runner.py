"""Runs one of the target's programs for a cross build, under Wine or qemu."""

import json
import os
import socket
import sys
from pathlib import Path

from buildtool.compile.systems.shims import system
from buildtool.compile.systems.shims.config import LINKS, WINE_ADDRESS
from buildtool.toolchain.compiler import Words


def main(launcher: Words, is_wine: bool, tree: str, library_dirs: Words) -> int:
    """Runs the program that the first command-line argument names, with its libraries findable.

    Those are searched for where the build has linked anything, and in the dependencies'
    `library_dirs`.
    """
    os.environ.pop("LD_PRELOAD", None)
    if not _is_binary(sys.argv[1]):
        return system.become(sys.argv[1:])
    records = (json.loads(path.read_bytes()) for path in Path(tree, LINKS).glob("*.json"))
    folders = [*sorted({each["folder"] for each in records}), *library_dirs]
    if is_wine:
        system.enter(_wine_session())
        os.environ["WINEPATH"] = ";".join(map(_for_windows, folders))
    else:
        given = os.environ.get("LD_LIBRARY_PATH")
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, (given, *folders)))
    return system.become([*launcher, *sys.argv[1:]])


def winepath() -> int:
    """Prints a path as `winepath -w` would, for libtool.

    The real program would set Wine up in the user's home folder.
    """
    sys.stdout.write(f"{_for_windows(sys.argv[-1])}\n")
    return 0


def _is_binary(path: str) -> bool:
    """Returns false for a script, which a build system may also hand to the runner."""
    try:
        with open(path, "rb") as file:
            return file.read(2) != b"#!"
    except OSError:
        return True


def _for_windows(path: str) -> str:
    return "Z:" + os.path.abspath(path).replace("/", "\\")


def _wine_session() -> dict[str, str | None]:
    """Asks buildtool's process for a Wine session, and returns the session's variables."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ[WINE_ADDRESS])
        answer = json.load(connection.makefile("rb"))
    if isinstance(answer, str):
        sys.exit(f"buildtool: error: {answer}")
    return dict(answer)
