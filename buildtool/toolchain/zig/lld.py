"""Runs LLVM's linker, which serves both Linux and Windows."""

from collections.abc import Sequence
from typing import Literal

from buildtool.base import process
from buildtool.toolchain.model import Link
from buildtool.toolchain.running import run_tool
from buildtool.toolchain.zig import install


def run(
    flavour: Literal["ld.lld", "lld-link"], words: Sequence[str], job: Link
) -> process.Finished:
    """Runs the linker in the job's folder, and returns the outcome whether or not it succeeded."""
    return run_tool(
        (install.executable(), flavour, "--rsp-quoting=posix"),
        words,
        what=f"linking {job.output.name}",
        cwd=job.cwd,
        env=install.ENVIRONMENT,
        check=False,
    )
