"""Lets a cross build run the programs that it has built, under Wine or qemu."""

import contextvars
import json
import os
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from buildtool.base import cache, parallel, platforms, reads, tracing
from buildtool.base.errors import BuildtoolError
from buildtool.compile.model import Job
from buildtool.compile.systems import tools
from buildtool.compile.systems.shims.config import WINE_ADDRESS
from buildtool.running import wine
from buildtool.running.runners import Runner
from buildtool.toolchain import choice, flags
from buildtool.toolchain.running import run_compiler
from buildtool.toolchain.zig import install

_LIBRARY = "foreign_programs.so"


def write_runner(job: Job, runner: Runner, tree: Path) -> Path:
    """Writes the shim that runs one of the target's programs, and returns its path."""
    folders = [folder for prefix in job.inputs.prefixes for folder in prefix.library_dirs]
    for library_dir in job.openmp.library_dirs if job.openmp else ():
        folders += (library_dir, library_dir.with_name("bin"))
    folders += (root / part for root in job.inputs.roots for part in ("lib", "bin"))
    is_wine, searched = runner.how == "under Wine", tuple(map(str, dict.fromkeys(folders)))
    path = tree / "tools" / "target-run"
    return tools.write_runner(path, runner.launcher, is_wine, str(tree), searched)


def variables(program: Path) -> dict[str, str]:
    """Returns the variables that make shells and make start target programs through `program`."""
    library = str(cache.entry("emulation", platforms.host().name, _build_library) / _LIBRARY)
    if any(character in library for character in " :"):
        return {}  # LD_PRELOAD cannot name it. CMake and Meson still know the runner.
    preloaded = filter(None, (os.environ.get("LD_PRELOAD"), library))
    return {"LD_PRELOAD": " ".join(preloaded), "BUILDTOOL_RUNNER": str(program)}


@contextmanager
def wine_on_demand(runner: Runner | None) -> Iterator[dict[str, str]]:
    """Serves requests for a Wine session, and yields the variable with the server's address.

    The runner shim asks when it first needs Wine, and most builds never do. This process starts the
    session, because the session outlives the build and so must not start under its tracer.
    """
    if not runner or runner.how != "under Wine":
        yield {}
        return
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(address := os.path.join(folder, "wine"))
        server.listen()
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(_serve, server), daemon=True).start()
        try:
            yield {WINE_ADDRESS: address}
        finally:
            server.shutdown(socket.SHUT_RDWR)


def _serve(server: socket.socket) -> None:
    parallel.borrow_slot()
    with suppress(OSError, KeyboardInterrupt), tracing.tracing(None), reads.recording():
        while True:
            with server.accept()[0] as connection:
                try:
                    answer: object = wine.start_session()
                except (BuildtoolError, OSError) as error:
                    answer = str(error)
                with suppress(OSError):
                    connection.sendall(json.dumps(answer).encode())


def _build_library(folder: Path) -> None:
    """Builds the library that `variables` preloads.

    It is linked without the C library's files, so that no runtime has to be built for it.
    """
    source, what = tools.TEMPLATES / "foreign_programs.c", "preparing to run the target's programs"
    options = flags.parse(["-O1", "-fno-stack-protector", "-c", str(source), "-o", "own.o"])
    run_compiler(choice.embedded(platforms.host()), options, is_cxx=False, what=what, cwd=folder)
    # Before glibc 2.34, dlsym is in a library of its own. This stand-in only supplies the name.
    install.run(["ld.lld", "-shared", "own.o", "-o", "libdl.so.2"], what=what, cwd=folder)
    install.run(["ld.lld", "-shared", "own.o", "libdl.so.2", "-o", _LIBRARY], what=what, cwd=folder)
    for name in ("own.o", "libdl.so.2"):
        (folder / name).unlink()
