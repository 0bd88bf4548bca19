"""Builds the tracer for this machine, and chooses which of its reports count as reads."""

import functools
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from buildtool.base import cache, cache_location, platforms, process, reads, tracing
from buildtool.base.environment import NO_TRACING_VARIABLE
from buildtool.base.reads import Read, Recording
from buildtool.base.resources import ALL_CODE, PACKAGE_DIR
from buildtool.base.tracing import Trace
from buildtool.toolchain import choice, flags
from buildtool.toolchain.running import run_compiler
from buildtool.toolchain.zig import install

_SOURCE = Path(__file__).with_suffix(".c")
_ARCHITECTURES = ("x86_64", "aarch64")
_NOT_FILES = ("/proc/", "/sys/", "/dev/", "/run/", "/var/run/")
# Reads of our own code and Python's are ignored: both are in every key already, and the shims that
# stand in for tools read them.
_CODE = (
    os.path.join(sysconfig.get_path("stdlib"), ""),
    *(os.path.join(PACKAGE_DIR.parent, name, "") for name in ALL_CODE),
)
_SITE = sysconfig.get_path("purelib")


def new_trace(watched: Iterable[Path] = (), writable: Iterable[Path] = ()) -> Trace:
    """Returns an empty trace that ignores the cache, our own code, and paths such as `/proc`.

    In the cache, a path determines its content, so reads there are reported only inside the
    `watched` folders. If `writable` lists any folders, the programs can write nowhere else.
    """
    ignored = (*_NOT_FILES, *cache_location.prefixes(), *_CODE)
    exceptions = [*map(str, watched), *([_SITE] if _SITE.startswith(ignored) else [])]
    return Trace(
        _program(cache.root()),
        ignored,
        [os.path.join(folder, "") for folder in exceptions],
        [os.path.join(os.path.realpath(folder), "") for folder in writable],
        os.path.join(cache.root(), "wine", ""),
    )


@contextmanager
def traced(trace: Trace) -> Iterator[None]:
    """Traces the block's programs, and adds what they read to the current recording."""
    with tracing.tracing(trace):
        yield
    reads.replay(without_own_files(merged(trace.groups.values())).reads)


def merged(recordings: Iterable[Recording]) -> Recording:
    """Returns one recording with all the reads and written paths of the given ones."""
    result = Recording()
    for recording in recordings:
        result.reads.update(recording.reads)
        result.written |= recording.written
    return result


def without_own_files(recording: Recording, written: set[str] | None = None) -> Recording:
    """Returns the recording without the programs' reads of their own temporary files.

    `written` holds the paths that they wrote, which by default are the recording's. Reads in
    `__pycache__` folders are dropped too, but every read inside the cache is kept.
    """
    ours = cache_location.prefixes()
    own = recording.written if written is None else written
    folders = {os.path.dirname(path) for path in own}
    below = tuple(f"{path}/" for path in own if not path.startswith(ours))

    def is_foreign(read: Read) -> bool:
        kind, path = read
        if path.startswith(ours):
            return True
        is_own = path in own or path.startswith(below) or (kind == "names" and path in folders)
        # A written file that still exists may have been read before it was changed.
        is_temporary = is_own and not (kind == "file" and os.path.isfile(path))
        return not is_temporary and "/__pycache__" not in path

    return Recording(dict.fromkeys(filter(is_foreign, recording.reads)), recording.written)


@functools.cache
def _program(_cache_root: Path) -> str | None:
    """Returns the tracer's path, and compiles it on first use.

    Returns `None` if tracing is turned off, or unless this is a Linux on x86-64 or aarch64 that
    lets a process trace its children.
    """
    if sys.platform != "linux" or os.uname().machine not in _ARCHITECTURES:
        return None
    if os.environ.get(NO_TRACING_VARIABLE):
        return None
    host = platforms.host()

    def build(folder: Path) -> None:
        options = ("-O1", "-ffreestanding", "-fno-stack-protector", "-fno-pic", "-c", str(_SOURCE))
        what, tools = "compiling the tracer", choice.embedded(host)
        run_compiler(tools, flags.parse(options), is_cxx=False, what=what, cwd=folder)
        # It uses no C library, so that no runtime has to be built for this machine.
        install.run(["ld.lld", "-static", "tracer.o", "-o", "tracer"], what=what, cwd=folder)

    program = str(cache.entry("tracer", host.name, build) / "tracer")
    with tracing.tracing(None):
        trial = process.run([program, os.devnull, "--", program], what="tracing", check=False)
    return None if trial.returncode else program


@functools.cache
def launcher_store(launcher: str) -> str | None:
    """Returns the path prefix of ccache's stored results, or `None` for any other launcher."""
    if Path(launcher).stem != "ccache":
        return None
    with tracing.tracing(None):
        asking = [launcher, "--get-config", "cache_dir"]
        return os.path.join(process.run(asking, what="asking ccache").stdout.strip(), "")
