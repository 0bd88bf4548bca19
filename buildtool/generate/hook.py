"""Generates the hook: an exported function through which the loader gives stubs their files."""

import re
from collections.abc import Sequence
from pathlib import Path

from buildtool.base import cache, files
from buildtool.base.dependency import Dependency

SYMBOL = "buildtool_stubs_v1"

_SOURCE = Path(__file__).with_suffix(".c")


def stub_prefixes(stubs: Sequence[str]) -> list[str]:
    """Returns the distinct prefixes of the stubs' C functions, such as `cublas` for `cublas@13`."""
    names = (re.sub(r"\W", "_", stub.partition("@")[0], flags=re.ASCII) for stub in stubs)
    return list(dict.fromkeys(names))


def hook_for(stubs: Sequence[str]) -> Dependency:
    """Returns the hook of a library with these stubs. It is the same for every CUDA major."""
    prefixes = stub_prefixes(stubs)

    def write(entry: Path) -> None:
        files.copy_file(_SOURCE, entry / "hook.c")
        files.write_file(entry / "stubs.inc", "".join(f"STUB({name})\n" for name in prefixes))

    source = cache.entry("hook", cache.digest(prefixes), write) / "hook.c"
    return Dependency(sources=(source,), exports=(SYMBOL,))
