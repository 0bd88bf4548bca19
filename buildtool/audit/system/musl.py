"""Reads musl's symbols from the assembly file from which zig builds its stand-in for libc.so."""

import functools
import re

from buildtool.audit import tags
from buildtool.audit.system import policy
from buildtool.audit.system.model import SystemLibrary, zig_libc
from buildtool.audit.system.preprocess import active_lines
from buildtool.base.platforms import Platform

_LABEL = re.compile(r"(\w+):")
_FAMILIES = {"x86_64": "x86", "riscv64": "riscv"}
# These functions have aliases that end in 64. musl 1.2.4 dropped the aliases from its symbol table,
# but its loader still binds them.
_LARGE_FILE_ALIASES = re.compile(
    r"aio_\w+|(alpha|version)sort|creat|(posix_)?fallocate|f[gs]etpos|f(re)?open|f(seek|tell)o"
    r"|(__)?[fl]?x?stat(at|fs|vfs)?|f?truncate|n?ftw|getdents|[gs]etrlimit|prlimit|glob(free)?"
    r"|lio_listio|lockf|lseek|mko?stemps?|mmap|open(at)?|posix_fadvise|p(read|write)v?|readdir"
    r"|scandir|sendfile|tmpfile"
)


def find(platform: Platform, name: str) -> SystemLibrary | None:
    """Returns musl's C library, or another that the musllinux policy guarantees, or `None`."""
    if tags.is_musl_libc(name):
        return SystemLibrary(_symbols(platform.arch))
    return policy.unlisted_library(platform, name)


@functools.cache
def _symbols(arch: str) -> frozenset[str]:
    macros = dict.fromkeys(("PTR64", f"ARCH_{arch}", f"FAMILY_{_FAMILIES.get(arch, arch)}"), "")
    lines = active_lines((zig_libc() / "musl" / "libc.S").read_text("utf-8"), macros)
    names = {found[1] for found in map(_LABEL.fullmatch, lines) if found}
    aliases = {f"{name}64" for name in names if _LARGE_FILE_ALIASES.fullmatch(name)}
    return frozenset((*names, *aliases, "readdir64_r"))
