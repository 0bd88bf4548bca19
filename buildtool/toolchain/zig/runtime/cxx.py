"""Builds libc++ and libc++abi, as one static library."""

from pathlib import Path

from buildtool.base.platforms import Platform
from buildtool.binary import macho_symbols
from buildtool.binary.model import patched
from buildtool.toolchain.zig import install
from buildtool.toolchain.zig.runtime import building

_FLAGS = (
    *("-std=c++23", "-D_LIBCPP_BUILDING_LIBRARY", "-D_LIBCXXABI_BUILDING_LIBRARY"),
    *("-DLIBCXX_BUILDING_LIBCXXABI", "-DLIBC_NAMESPACE=__llvm_libc_common_utils"),
    *("-D_LIBCPP_HAS_NO_PRAGMA_SYSTEM_HEADER", "-D_LIBCPP_REMOVE_TRANSITIVE_INCLUDES"),
    *("-fvisibility-inlines-hidden", "-fvisibility-global-new-delete=force-default"),
    "-faligned-allocation",
)
_BY_SYSTEM = {
    "linux": (
        "-fvisibility=hidden",
        # Lets `catch (...) { throw; }` pass on the end of a thread, which glibc unwinds by force.
        "-D_Unwind_RaiseException=_Unwind_Resume_or_Rethrow",
    ),
    "macos": ("-fvisibility=hidden",),
    # MinGW's printf knows its 80-bit `long double`, and Microsoft's does not.
    "win": ("-D__USE_MINGW_ANSI_STDIO=1",),
}
# libc++abi defines the operators of new.cpp, and the rest are for other configurations.
_LEFT_OUT = ("new", "cxa_noexception", "int128_builtins")
_LEFT_OUT_BY_SYSTEM = {"linux": (), "macos": ("cxa_thread_atexit",), "win": ("cxa_thread_atexit",)}
_TIME_ZONES = ("time_zone", "tzdb", "tzdb_list", "chrono_exception")


def library(platform: Platform) -> Path:
    """Returns the static C++ runtime, building it on first use. Binaries don't export it."""
    return _folder(platform) / "libc++.a"


def exportable_library(platform: Platform) -> Path:
    """Returns the static C++ runtime in a form from which a shared library can be made."""
    is_separate = platform.binary_format == "macho"
    return _folder(platform) / ("libc++-visible.a" if is_separate else "libc++.a")


def is_built(platform: Platform) -> bool:
    """Returns whether the platform's C++ runtime is in the cache already."""
    return building.part_if_built(platform, building.CXX_RUNTIME) is not None


def _folder(platform: Platform) -> Path:
    return building.part(
        platform, building.CXX_RUNTIME, lambda *folders: _build(platform, *folders)
    )


def _build(platform: Platform, folder: Path, work: Path) -> None:
    root = install.library_dir()
    includes = (f"-I{root / name}" for name in ("libcxx/src", "libcxx/libc", "libcxxabi/include"))
    speeding = (f"-D{name}" for name in platform.toolchain.runtime_defines)
    options = [*_FLAGS, *_BY_SYSTEM[platform.system], *includes, *speeding]
    objects = building.compile_all(platform, _sources(platform), options, work, is_cxx=True)
    if platform.binary_format == "macho":
        contents = {path: path.read_bytes() for path in objects}
        _strengthen(contents)
        building.archive(platform, objects, folder / "libc++-visible.a")
        # zig's Mach-O linker takes no list of symbols to hide, so hide them in the objects.
        for path, content in contents.items():
            symbols = (each for each in macho_symbols.external_symbols(content) if each.is_defined)
            path.write_bytes(patched(content, (symbol.hiding() for symbol in symbols)))
    building.archive(platform, objects, folder / "libc++.a")


def _sources(platform: Platform) -> list[Path]:
    root = install.library_dir()
    folders = ["libcxx/src", "libcxx/src/filesystem", "libcxx/src/ryu", "libcxxabi/src"]
    if platform.system == "win":
        folders.append("libcxx/src/support/win32")
    left_out = (*_LEFT_OUT, *_LEFT_OUT_BY_SYSTEM[platform.system])
    found = [path for name in folders for path in sorted((root / name).glob("*.cpp"))]
    if platform.system == "linux":
        found += (root / "libcxx/src/experimental" / f"{name}.cpp" for name in _TIME_ZONES)
    return [path for path in found if path.stem not in left_out]


def _strengthen(contents: dict[Path, bytes]) -> None:
    """Rewrites the objects so that one definition of each weak symbol is strong.

    dyld merges weak definitions across a process, which would mix ours with Apple's libc++.
    """
    done: set[str] = set()
    symbols = {path: list(macho_symbols.external_symbols(data)) for path, data in contents.items()}
    done.update(s.name for each in symbols.values() for s in each if s.is_defined and not s.is_weak)
    for path, listed in symbols.items():
        chosen = [each for each in listed if each.is_defined and each.name not in done]
        done.update(each.name for each in chosen)
        path.write_bytes(patched(contents[path], (each.strengthening() for each in chosen)))
