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
    """`library_dirs` are those of the dependencies. The program is the first argument."""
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
    """Stands for `winepath -w`, which libtool calls, and which would set Wine up in the home."""
    sys.stdout.write(f"{_for_windows(sys.argv[-1])}\n")
    return 0


def _is_binary(path: str) -> bool:
    """A build system may hand over a script too."""
    try:
        with open(path, "rb") as file:
            return file.read(2) != b"#!"
    except OSError:
        return True


def _for_windows(path: str) -> str:
    return "Z:" + os.path.abspath(path).replace("/", "\\")


def _wine_session() -> dict[str, str | None]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ[WINE_ADDRESS])
        answer = json.load(connection.makefile("rb"))
    if isinstance(answer, str):
        sys.exit(f"buildtool: error: {answer}")
    return dict(answer)
