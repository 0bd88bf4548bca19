"""What every machine of a platform provides."""

import importlib.util
import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from buildtool.toolchain.zig import install

ANY_NAME = re.compile("")
CXX_RUNTIME_NAMES = re.compile(
    r"_Z(T[A-Z]|GV)?N?K?(S[tsaiod]|9__gnu_cxx|10__cxxabiv1)|_Z[nd][wal]|_ZT[IS]P?K?[a-z]$"
    r"|__cxa_|__gxx_|__dynamic_cast|__once_"
)


@dataclass(frozen=True)
class SystemLibrary:
    """Describes what is known about the exports of a library that comes with the system."""

    symbols: Container[str] = frozenset()
    unlisted: re.Pattern[str] | None = None
    """Matches the start of the exports that `symbols` lacks. `None` if `symbols` is complete."""


def zig_libc() -> Path:
    """Returns zig's `libc` folder, which has the lists of system symbols that zig links against."""
    package = importlib.util.find_spec("ziglang")
    if package and package.origin:
        return Path(package.origin).parent / "lib" / "libc"
    return install.library_dir() / "libc"
