"""Builds the C runtime for glibc and for musl."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import files, parallel, process
from buildtool.base.errors import CompileError
from buildtool.base.platforms import Platform
from buildtool.toolchain.zig import install
from buildtool.toolchain.zig.runtime import building, helpers

# glibc ends a thread with the unwinder in libgcc_s, whose state no other unwinder can read. So
# exceptions have to use that one too. Every manylinux system has it.
_LIBGCC = "libgcc_s.so.1"
_UNWINDER = (
    *("Backtrace", "DeleteException", "FindEnclosingFunction", "Find_FDE", "ForcedUnwind"),
    *("GetCFA", "GetDataRelBase", "GetGR", "GetIP", "GetIPInfo", "GetLanguageSpecificData"),
    *("GetRegionStart", "GetTextRelBase", "RaiseException", "Resume", "Resume_or_Rethrow"),
    *("SetGR", "SetIP"),
)
_IN_LIBGCC = (
    *(f"_Unwind_{name}" for name in _UNWINDER),
    *("__gcc_personality_v0", "__register_frame", "__deregister_frame"),
)
_CONTENTS = "contents.json"


@dataclass(frozen=True)
class LinuxRuntime:
    """The files that a Linux link adds to its own inputs, and the dynamic loader's path."""

    start: Path
    """The object with a program's entry point."""
    begin: Path
    """The object that every binary starts with."""
    libraries: tuple[Path, ...]
    loader: str


def runtime(platform: Platform) -> LinuxRuntime:
    """Returns the platform's C runtime, and builds it on first use."""
    folder = building.part(platform, "C runtime", lambda *folders: _build(platform, *folders))
    loader, start, *libraries = json.loads((folder / _CONTENTS).read_bytes())
    paths = tuple(folder / name for name in libraries)
    return LinuxRuntime(folder / start, folder / "crtbegin.o", paths, loader)


def _build(platform: Platform, folder: Path, work: Path) -> None:
    loader, start, *c_library = parallel.alongside(
        lambda: helpers.write_library(platform, folder / "libgcc.a", work),
        lambda: _take_from_zig(platform, folder, work),
    )
    (begin,) = building.compile_all(platform, [building.OWN_SOURCES / "crtbegin.c"], [], work)
    shutil.move(begin, folder / "crtbegin.o")
    if platform.libc == "glibc":
        unwinder = _write_libgcc_stand_in(platform, folder, work)
    else:
        helpers.write_unwinder(platform, unwinder := folder / "libunwind.a", work)
    contents = [loader, start, *c_library, unwinder.name, "libgcc.a"]
    files.write_file(folder / _CONTENTS, json.dumps(contents))


def _take_from_zig(platform: Platform, folder: Path, work: Path) -> list[str]:
    """Has zig link a program, and copies the files that stood for the C library in that link.

    Returns the dynamic loader's path, and then the names of those files in the link's order.
    """
    files.write_file(work / "a.c", "int main(void) { return 0; }\n")
    options = ("-O2", "-s", "-fPIC", "-pie", "-dynamic", "-rtlib=none", "-v", "a.c", "-o", "a")
    shown = process.run(
        [install.executable(), "cc", "-target", platform.toolchain.zig_target, *options],
        what=f"making the C library's files for {platform.name}",
        cwd=work,
        env=install.with_cache(work / "libc"),
        hint="check zig-target in the platform's file.",
    ).output
    line = next((line for line in shown.splitlines() if "--dynamic-linker" in line), "")
    loader = re.search(r"--dynamic-linker (\S+)", line)
    if loader is None:
        raise CompileError(
            f"zig did not show how it links for {platform.name}:\n{process.tail(shown)}",
            hint="check zig-target in the platform's file.",
        )
    names = re.findall(r"libc[/\\](o[/\\]\w+[/\\](?:Scrt1\.o|lib\S+))", line)
    return [loader[1], *(Path(shutil.copy(work / "libc" / name, folder)).name for name in names)]


def _write_libgcc_stand_in(platform: Platform, folder: Path, work: Path) -> Path:
    """Writes a stub `libgcc_s.so.1` to link against, and returns its path.

    The stub only tells the linker which functions the system's library has.
    """
    names = (*_IN_LIBGCC, *platform.toolchain.libgcc_symbols)
    files.write_file(work / "libgcc.c", "".join(f"void {name}(void) {{}}\n" for name in names))
    (compiled,) = building.compile_all(platform, [work / "libgcc.c"], ["-fno-builtin"], work)
    command = ["ld.lld", "-shared", "-soname", _LIBGCC, str(compiled), "-o", _LIBGCC]
    install.run(command, what=f"making a stand-in for {_LIBGCC}", cwd=folder)
    return folder / _LIBGCC
