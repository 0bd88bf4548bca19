"""What a link for macOS needs besides libSystem, and which of libSystem's symbols are too new."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from buildtool.base import files, process
from buildtool.base.errors import CompileError
from buildtool.base.platforms import Platform
from buildtool.binary.model import BinaryFile
from buildtool.toolchain import flags
from buildtool.toolchain.zig import clang, install
from buildtool.toolchain.zig.runtime import building
from buildtool.toolchain.zig.runtime import helpers as compiler_helpers

# The other headers in these folders can only be included through these.
_UMBRELLAS = ("dispatch/dispatch.h", "os/workgroup.h", "xpc/xpc.h")
_DECLARATION = re.compile(r"^[|`]-(?:Function|Var)Decl [^'\n]* (\w+) '.*((?:\n[| ] .*)*)", re.M)
_INTRODUCED = re.compile(r"AvailabilityAttr .* macos (\d+(?:\.\d+)*) ")
_LABEL = re.compile(r'AsmLabelAttr .* "_([^"]+)"')


def helpers(platform: Platform) -> Path:
    """Returns the static library of compiler helpers, and builds it on first use."""

    def fill(folder: Path, work: Path) -> None:
        compiler_helpers.write_library(platform, folder / "libgcc.a", work)

    return building.part(platform, "C runtime", fill) / "libgcc.a"


def newer_imports(platform: Platform, binary: BinaryFile) -> dict[str, str]:
    """Returns the system symbols that a binary requires and the platform's oldest macOS lacks.

    Each comes with the release that added it. Weak imports don't count, as it loads without them.
    """
    names = sorted(
        each.name
        for each in binary.imports
        if not each.is_weak and (each.library is None or each.library.startswith("/usr/lib/"))
    )
    newer = _newer_symbols(platform) if names else {}
    return {name: newer[name] for name in names if name in newer}


def _newer_symbols(platform: Platform) -> Mapping[str, str]:
    """Returns the symbols that the oldest macOS lacks, each with the release that added it."""

    def fill(folder: Path, work: Path) -> None:
        files.write_file(folder / "symbols.json", json.dumps(_introductions(platform, work)))

    listing = building.part(platform, "list of system functions", fill) / "symbols.json"
    introduced: dict[str, str] = json.loads(listing.read_bytes())
    oldest = _release(platform.minimum)
    return {name: release for name, release in introduced.items() if _release(release) > oldest}


def _release(text: str) -> tuple[int, ...]:
    numbers = (*map(int, text.split(".")), 0, 0)[:3]
    # macOS 11 was first announced as 10.16.
    return (11, 0, 0) if numbers[:2] == (10, 16) else numbers


def _introductions(platform: Platform, work: Path) -> dict[str, str]:
    """Returns the macOS release that introduced each system function and variable.

    Only Apple's headers have that information, so clang is asked to read them all.
    """
    root = install.library_dir() / "libc/include/any-darwin-any"
    headers = (path.relative_to(root).as_posix() for path in sorted(root.rglob("*.h")))
    files.write_file(work / "all.c", "".join(f"#include <{n}>\n" for n in (*_UMBRELLAS, *headers)))
    options = ("-D_DARWIN_C_SOURCE", "-fsyntax-only", "-ferror-limit=0", "-Xclang", "-ast-dump")
    program, words = clang.compiler(platform, is_cxx=False).command(
        flags.parse([*options, "all.c"])
    )
    # Some headers exclude each other, and clang reads on past those errors.
    what = "reading Apple's headers"
    dump = process.run(
        [*program, *words],
        what=what,
        cwd=work,
        env=install.ENVIRONMENT,
        check=False,
        is_logged=False,
    )
    found = {}
    for name, details in _DECLARATION.findall(dump.stdout):
        if introduced := _INTRODUCED.search(details):
            label = _LABEL.search(details)
            found[label[1] if label else name] = introduced[1]
    if not found or "fatal error" in dump.stderr:
        raise CompileError(
            f"{what} failed:\n{process.tail(dump.stderr)}",
            hint=f"check that ziglang {install.VERSION} is installed whole.",
        )
    return found
