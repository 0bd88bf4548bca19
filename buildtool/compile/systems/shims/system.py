"""Starts the real tools."""

import os
import sys
from collections.abc import Mapping, Sequence

from buildtool.toolchain.flags import LONGEST_COMMAND
from buildtool.toolchain.response_files import response_text


def enter(environment: Mapping[str, str | None]) -> None:
    """Restores the toolchain's variables, which a build system may have cleared."""
    for name, value in environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    # A real compiler that looks for `gcc` or `ar` on PATH must not find the shims again.
    shims = os.path.dirname(os.path.abspath(sys.argv[0]))
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join(folder for folder in folders if folder != shims)


def call(program: Sequence[str], words: Sequence[str], *, quiet: bool = False) -> int:
    """Runs a program and returns its exit status. Overlong `words` go into a response file."""
    import subprocess
    import tempfile

    stderr = subprocess.DEVNULL if quiet else None
    if sum(map(len, words)) < LONGEST_COMMAND:
        return subprocess.call([*program, *words], stderr=stderr)
    with tempfile.TemporaryDirectory() as folder:
        response = os.path.join(folder, "arguments")
        with open(response, "wb") as file:
            file.write(os.fsencode(response_text(words)))
        return subprocess.call([*program, f"@{response}"], stderr=stderr)


def become(program: Sequence[str], words: Sequence[str] = ()) -> int:
    """Replaces this process with a program where that is possible, and otherwise acts as `call`.

    Overlong `words` go into a response file. For a program that cannot read one, put every argument
    into `program`.
    """
    if sys.platform != "win32" and sum(map(len, words)) < LONGEST_COMMAND:
        os.execvp(program[0], [*program, *words])
    return call(program, words)


def forward(program: Sequence[str], environment: Mapping[str, str | None]) -> int:
    """Runs `program` with this process's arguments. It is all that a forwarding shim does."""
    enter(environment)
    return become(program, sys.argv[1:])
