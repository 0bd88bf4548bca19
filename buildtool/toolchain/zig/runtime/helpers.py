"""Builds the functions that the compiler inserts calls to, which gcc keeps in libgcc."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from buildtool.base import files, process
from buildtool.base.platforms import Platform
from buildtool.toolchain.zig import install
from buildtool.toolchain.zig.runtime import building

# Symbols that match these patterns are renamed, so that nothing links to zig's versions. zig's
# helpers are one object, with its own `strlen`, `memcpy`, `sqrt` and so on. Once any helper was
# needed, those would replace the C library's, which are faster and set errno. Older C libraries
# have no functions for _Float128, so those stay. zig's detection of the CPU finds nothing.
_OF_THE_C_LIBRARY = r"[a-z]\w*(?<!f128)(?<!q)"
_OF_CPU_DETECTION = r"__cpu_\w+|__aarch64_cpu_features|__init_cpu_features_resolver"
_OF_COMPLEX_NUMBERS = r"__(mul|div)[sdxt]c3"
# zig's hardening functions are kept only for Windows, the one system that has none of its own.
_OF_HARDENING = r"__stack_chk_\w+|__chk_fail|__\w+_chk"
_EXPORT = re.compile(r'(\bsymbol\(.*")(\w+)(?="\);)')
_UNWINDER = (
    *("libunwind.cpp", "Unwind-seh.cpp", "UnwindLevel1.c", "UnwindLevel1-gcc-ext.c"),
    *("gcc_personality_v0.c", "UnwindRegistersSave.S", "UnwindRegistersRestore.S"),
)


def write_library(platform: Platform, output: Path, work: Path) -> None:
    """Builds the static library of compiler helpers, from zig's `compiler_rt` and our sources."""
    unwanted = [_OF_THE_C_LIBRARY, _OF_CPU_DETECTION, _OF_COMPLEX_NUMBERS]
    unwanted += platform.toolchain.libgcc_symbols
    if platform.system != "win":
        unwanted.append(_OF_HARDENING)
    pattern = re.compile("|".join(unwanted))

    def renamed(export: re.Match[str]) -> str:
        return f"{export[1]}__zig_{export[2]}" if pattern.fullmatch(export[2]) else export[0]

    shutil.copytree(install.library_dir() / "compiler_rt", work / "compiler_rt")
    shutil.copy(install.library_dir() / "compiler_rt.zig", work)
    for path in (work / "compiler_rt.zig", *(work / "compiler_rt").glob("*.zig")):
        files.write_file(path, _EXPORT.sub(renamed, path.read_text("utf-8")))
    of_zig = _build_zig(platform, work / "compiler_rt.zig", ["-fno-builtin"], work)
    own = [building.OWN_SOURCES / "complex.c", *building.OWN_SOURCES.glob(f"cpu_{platform.arch}.c")]
    options = ("-fvisibility=hidden", "-ffp-contract=off")
    objects = building.compile_all(platform, own, options, work)
    building.archive(platform, [*objects, of_zig], output)


def write_unwinder(platform: Platform, output: Path, work: Path) -> None:
    """Builds LLVM's unwinder as a static library, for the systems that have none of their own.

    Several copies of it in one process work together.
    """
    root = install.library_dir() / "libunwind"
    options = (
        *(f"-I{root / 'include'}", "-D_LIBUNWIND_HIDE_SYMBOLS", "-D_LIBUNWIND_IS_NATIVE_ONLY"),
        *("-fvisibility=hidden", "-fvisibility-global-new-delete=force-hidden", "-fno-rtti"),
        *("-funwind-tables", *(f"-D{name}" for name in platform.toolchain.runtime_defines)),
        "-UWIN32_LEAN_AND_MEAN",
    )
    objects = []
    for suffix, exceptions in ((".cpp", "-fno-exceptions"), ((".c", ".S"), "-fexceptions")):
        sources = [root / "src" / name for name in _UNWINDER if name.endswith(suffix)]
        objects += building.compile_all(platform, sources, [*options, exceptions], work)
    building.archive(platform, objects, output)


def sanitizer(platform: Platform) -> Path:
    """Returns the library that reports what `-fsanitize=undefined` finds, built on first use."""

    def fill(folder: Path, work: Path) -> None:
        source = install.library_dir() / "ubsan_rt.zig"
        building.archive(platform, [_build_zig(platform, source, [], work)], folder / "libubsan.a")

    return building.part(platform, "sanitizer", fill) / "libubsan.a"


def _build_zig(platform: Platform, source: Path, options: Sequence[str], work: Path) -> Path:
    output = work / f"{source.stem}.o"
    command = [
        *(install.executable(), "build-obj", "-target", platform.toolchain.zig_target),
        *("-OReleaseFast", "-fstrip", "-fPIC", "-fno-compiler-rt", "-fno-stack-check"),
        *("-ffunction-sections", "-fdata-sections", *options, f"-femit-bin={output}", str(source)),
    ]
    env = install.with_cache(work / "zig")
    process.run(command, what=f"compiling zig's {source.name}", cwd=work, env=env)
    return output
