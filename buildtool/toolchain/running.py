"""Runs a toolchain's programs, whose command lines can be longer than the system allows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from buildtool.base import cache, process
from buildtool.toolchain.flags import LONGEST_COMMAND, Argument
from buildtool.toolchain.model import Toolchain
from buildtool.toolchain.response_files import response_text


def run_compiler(
    toolchain: Toolchain,
    arguments: Iterable[Argument],
    *,
    is_cxx: bool,
    what: str,
    cwd: Path,
    hint: str = "",
    is_logged: bool = True,
) -> process.Finished:
    """Runs the toolchain's C or C++ compiler once. Raises `CompileError` if it fails."""
    program, words = toolchain.compiler(is_cxx=is_cxx).command(arguments)
    return process.run(
        [*program, *words],
        what=what,
        cwd=cwd,
        env=toolchain.environment,
        hint=hint,
        is_logged=is_logged,
    )


def run_tool(
    program: Sequence[str],
    words: Sequence[str],
    *,
    what: str,
    cwd: Path,
    env: Mapping[str, str | None],
    check: bool = True,
) -> process.Finished:
    """Runs `program` with `words`, which go into a GNU-style response file if they are too long."""
    if sum(map(len, words)) < LONGEST_COMMAND:
        return process.run([*program, *words], what=what, cwd=cwd, env=env, check=check)
    with cache.scratch() as work:
        (work / "arguments").write_bytes(os.fsencode(response_text(words)))
        command = [*program, f"@{work / 'arguments'}"]
        return process.run(command, what=what, cwd=cwd, env=env, check=check)
