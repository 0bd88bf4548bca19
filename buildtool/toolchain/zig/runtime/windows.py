"""Builds MinGW-w64's runtime on top of the UCRT, and import libraries for the system's DLLs."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import files, parallel
from buildtool.base.errors import CompileError
from buildtool.base.platforms import Platform
from buildtool.toolchain.zig import install
from buildtool.toolchain.zig.runtime import building, helpers

_FLAGS = (
    *("-std=gnu11", "-D__USE_MINGW_ANSI_STDIO=0", "-D__MSVCRT_VERSION__=0x700", "-D_CRTBLD"),
    *("-D_SYSCRT=1", "-D_WIN32_WINNT=0x0f00", "-DCRTDLL=1", "-DHAVE_CONFIG_H"),
    "-U__CRT__NO_INLINE",
)
_FOLDERS = (
    *("crt", "cfguard", "complex", "ctype", "gdtoa", "intrincs", "math", "misc", "stdio"),
    "string",
)
_FOLDERS_BY_ARCH = {"x86_64": ("math/x86",), "aarch64": ("math/arm-common",)}
# These are start-up files, parts of other files, or only for 32-bit x86.
_LEFT_OUT = ("crtdll", "crtexe", "dxerr", "ftw", "powf", "sinhf", "asinf", "atan2f")
# Where `long double` is `double`, the UCRT has the right functions for it.
_ONLY_FOR_X86 = (
    *("cbrtl", "coshl", "erfl", "fmal", "llrintl", "llroundl", "nextafterl", "nexttoward"),
    *("nexttowardf", "sinhl", "tanhl", "tgammal", "cabsl", "cacosl", "cargl", "casinl", "catanl"),
    *("ccosl", "cexpl", "cimagl", "clog10l", "clogl", "conjl", "cpowl", "cprojl", "creall"),
    *("csinl", "csqrtl", "ctanl", "CRT_fp10"),
)
_ALWAYS_IMPORTED = ("advapi32", "kernel32", "ntdll", "shell32", "user32")
# MinGW has these as static libraries, and their content is among the extras.
_IN_THE_EXTRAS = (
    *("uuid", "dxguid", "strmiids", "mfuuid", "wbemuuid", "dmoguids", "amstrmid", "bits", "sapi"),
    *("wmcodecdspuuid", "portabledeviceguids", "taskschd", "locationapi", "largeint", "delayimp"),
    *("dloadhelper", "dxerr8", "dxerr9", "msxml2", "msxml6"),
)
_BATCH_SIZE = 12
_EXTRAS, _EXTRAS_FILE = "GUIDs and socket helpers", "libmingwex.a"


@dataclass(frozen=True)
class WindowsRuntime:
    """The start-up objects and the libraries that a Windows link adds to its own inputs.

    The linker recognises these files by their names, and never exports their symbols.
    """

    start: Path
    unicode_start: Path
    dll_start: Path
    libraries: tuple[Path, ...]


def runtime(platform: Platform) -> WindowsRuntime:
    """Returns the platform's C runtime, and builds it on first use."""
    folder = building.part(platform, "C runtime", lambda *folders: _build(platform, *folders))
    # Our additions come after the UCRT, so that they fill only its gaps.
    names = ("libmingw32.a", "libucrt.a", "libmsvcrt.a", "libunwind.a", "libgcc.a")
    starts = (folder / name for name in ("crt2.o", "crt2u.o", "dllcrt2.o"))
    return WindowsRuntime(
        next(starts), next(starts), next(starts), tuple(folder / n for n in names)
    )


def extras(platform: Platform) -> Path:
    """Returns the library of MinGW's GUIDs and socket helpers, and builds it on first use."""

    def fill(folder: Path, work: Path) -> None:
        sources = _sources(platform, ("libsrc", "libsrc/ws2tcpip", "libsrc/wspiapi"))
        building.archive(platform, _compile(platform, sources, work), folder / _EXTRAS_FILE)

    return building.part(platform, _EXTRAS, fill) / _EXTRAS_FILE


def extras_if_built(platform: Platform) -> Path | None:
    """Returns the library that `extras` builds, or `None` if it has not been built yet."""
    folder = building.part_if_built(platform, _EXTRAS)
    return folder and folder / _EXTRAS_FILE


def system_library(platform: Platform, name: str) -> list[Path]:
    """Returns the import library for `-lNAME`, for a link whose own folders have no such library.

    The list is empty if the runtime or its extras cover the name. Raises `CompileError` if it is
    not a library of Windows.
    """
    stem = name.lower().removesuffix(".lib")
    if stem in (*_ALWAYS_IMPORTED, *_IN_THE_EXTRAS):
        return []
    definition = _definition(platform, stem)
    if definition is None:
        raise CompileError(
            f"cannot find -l{name}: it is in no -L folder, and is not a library of Windows",
            hint="give the recipe that library as an input, or link it only on other platforms.",
        )

    def fill(folder: Path, work: Path) -> None:
        shutil.move(_import_library(platform, definition, work), folder / "imports.a")

    return [building.part(platform, f"import library of {stem}", fill) / "imports.a"]


def _root() -> Path:
    return install.library_dir() / "libc" / "mingw"


def _build(platform: Platform, folder: Path, work: Path) -> None:
    def write_mingw() -> None:
        sources = _sources(platform, (*_FOLDERS, *_FOLDERS_BY_ARCH[platform.arch]))
        threads = _sources(platform, ["winpthreads"])
        objects = _compile(platform, sources, work)
        of_complex = _write_complex_sources(work / "complex")
        objects += _compile(platform, of_complex, work, f"-I{_root() / 'complex'}")
        objects += _compile(platform, threads, work, "-DIN_WINPTHREAD", "-U_CRTBLD")
        building.archive(platform, objects, folder / "libmingw32.a")

    def write_start_files() -> None:
        for name, source, *options in (
            ("dllcrt2.o", "crtdll.c", "-D_WINDLL"),
            ("crt2.o", "crtexe.c", "-D_CONSOLE"),
            ("crt2u.o", "crtexe.c", "-DUNICODE", "-D_UNICODE", "-DWPRFLAG=1"),
        ):
            (compiled,) = _compile(platform, [_root() / "crt" / source], work, *options)
            shutil.move(compiled, folder / name)

    def write_imports() -> None:
        of_ucrt = sorted((_root() / "lib-common").glob("api-ms-win-crt-*"))
        others = filter(None, (_definition(platform, name) for name in _ALWAYS_IMPORTED))
        libraries = [_import_library(platform, each, work) for each in (*of_ucrt, *others)]
        building.archive(platform, libraries, folder / "libucrt.a")

    def write_additions() -> None:
        sources = sorted(building.OWN_SOURCES.glob("windows_*.c"))
        objects = building.compile_all(platform, sources, ["-fno-builtin"], work)
        building.archive(platform, objects, folder / "libmsvcrt.a")

    steps = (
        lambda: helpers.write_library(platform, folder / "libgcc.a", work),
        lambda: helpers.write_unwinder(platform, folder / "libunwind.a", work),
        *(write_mingw, write_imports, write_start_files, write_additions),
    )
    parallel.map_parallel(lambda step: step(), steps, workers=len(steps))


def _sources(platform: Platform, folders: Iterable[str]) -> list[Path]:
    left_out = (*_LEFT_OUT, *(() if platform.arch == "x86_64" else _ONLY_FOR_X86))
    found = (path for name in folders for path in sorted((_root() / name).glob("*.[cS]")))
    return [path for path in found if path.stem not in left_out]


def _write_complex_sources(folder: Path) -> list[Path]:
    """Writes the sources of MinGW's complex functions for `float` and `double`, and returns them.

    Wine's UCRT lacks most of these functions. zig has only the files for `long double`, but those
    choose their type with one macro.
    """
    written = []
    for original in sorted((_root() / "complex").glob("c*l.c")):
        for kind in ("FLOAT", "DOUBLE"):
            written.append(folder / f"{original.stem}-{kind}.c")
            text = original.read_text("utf-8").replace("COMPLEX_LDOUBLE", f"COMPLEX_{kind}")
            files.write_file(written[-1], text)
    return written


def _compile(platform: Platform, sources: list[Path], work: Path, *options: str) -> list[Path]:
    speeding = (f"-D{name}" for name in platform.toolchain.runtime_defines)
    every = [*_FLAGS, f"-I{_root() / 'include'}", *speeding, *options]
    return building.compile_all(platform, sources, every, work, batch_size=_BATCH_SIZE)


def _definition(platform: Platform, stem: str) -> Path | None:
    folders = ("lib64", "lib-common") if platform.arch == "x86_64" else ("lib-common",)
    places = (_root() / name / f"{stem}{end}" for name in folders for end in (".def", ".def.in"))
    return next(filter(Path.is_file, places), None)


def _import_library(platform: Platform, definition: Path, work: Path) -> Path:
    plain = work / definition.name.removesuffix(".in")
    if definition.suffix == ".in":
        target = ("-target", platform.toolchain.llvm_triple, f"-I{_root() / 'def-include'}")
        command = ["clang", *target, "-E", "-P", "-w", "-xc", str(definition), "-o", plain.name]
        install.run(command, what=f"reading {definition.name}", cwd=work)
    else:
        shutil.copy(definition, plain)
    install.make_import_library(plain, plain.with_suffix(".a"), platform.arch)
    return plain.with_suffix(".a")
