"""Supplies CPython's headers and list of symbols for any platform, from pinned conda packages."""

import re
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from buildtool.base import cache, files, platforms, python_abi
from buildtool.base.components import Component
from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.base.python_abi import PythonAbi
from buildtool.binary.formats import format_of
from buildtool.binary.read import read_binary
from buildtool.inputs import pins
from buildtool.inputs.conda import installed
from buildtool.toolchain.zig import install

PYTHON_API = re.compile(r"_?Py[A-Z_]|_?PY_")
"""Matches the start of the name of a symbol in Python's C API."""

_SYMBOLS, _LICENSE = "symbols.txt", "LICENSE.txt"
_ONLY_ON_X86 = ("HAVE_GCC_ASM_FOR_X64", "HAVE_GCC_ASM_FOR_X87")
_NOT_IN_MUSL = (
    *("HAVE_BACKTRACE", "HAVE_CLOSE_RANGE", "HAVE_CLOSEFROM", "HAVE_DECL_RTLD_DEEPBIND"),
    *("HAVE_DLADDR1", "HAVE_EXECINFO_H", "HAVE_SEM_CLOCKWAIT", "HAVE_TMPNAM_R", "HAVE_GETWD"),
)


@dataclass(frozen=True)
class PythonHeaders:
    """Holds the files of one CPython that an extension module is compiled and linked against."""

    root: Path
    """The folder with `include`, and on Windows `libs`, as in an installation of Python."""
    import_library: Path | None
    component: Component

    @property
    def symbols(self) -> frozenset[str]:
        """Returns the C API symbols that this version's interpreter exports."""
        return frozenset((self.root / _SYMBOLS).read_text("ascii").split())


def conda_specs(abi: PythonAbi) -> list[str]:
    """Returns the specs of the conda environment that has this interpreter, as they are pinned."""
    if abi.is_free_threaded:
        return [f"python 3.{abi.minor}.* *_cp3{abi.minor}t", "pip"]
    return [f"python=3.{abi.minor}", "pip"]


def dll_name(abi: PythonAbi) -> str:
    """Returns the name of the DLL that an extension module for this ABI imports on Windows."""
    return "python3.dll" if abi.is_stable else f"python{abi.version.replace('.', '')}.dll"


def headers_for(abi: PythonAbi, platform: Platform) -> PythonHeaders:
    """Returns the cached headers, symbols and import library of a CPython for a platform.

    If buildtool has no pin for the version, it takes the files of the running interpreter, provided
    that the version and the platform are its own. Otherwise it raises `UnsupportedError`.
    """
    donor, pin = _pinned_package(abi, platform)
    if pin is None and (platform != platforms.host() or abi != python_abi.running()):
        raise UnsupportedError(
            f"buildtool has no headers of Python {abi.version} for {platform.name}",
            hint=f"use one of {python_abi.listed(python_abi.supported(platform))}.",
        )

    def fill(folder: Path) -> None:
        if pin:
            root = installed.for_target([pin], donor)
            include = next(root.glob("include/**/Python.h")).parent
            binaries = (*root.glob("bin/python3*"), *root.glob("python3*.dll"))
            notices = installed.packages_in(root)["python"].component.license_files
        else:
            include, binaries, notices = Path(sysconfig.get_path("include")), _own_binaries(), ()
        for path in files.walk_files(include):
            files.copy_file(path, folder / "include" / path.relative_to(include))
        _adapt(folder / "include/pyconfig.h", abi, donor, platform)
        _list_symbols(binaries, abi, platform, folder)
        for path in notices[:1]:
            files.copy_file(path, folder / _LICENSE)

    key = cache.digest(pin or (sys.base_prefix, sys.version), abi, platform)
    root = cache.entry("python-headers", key, fill)
    version = pin.split("-")[-2] if pin else sys.version.split()[0]
    component = Component("python", version, "input", f"pkg:generic/python@{version}")
    terms = tuple(root.glob(_LICENSE))
    component = replace(component, license="Python-2.0", license_files=terms)
    return PythonHeaders(root, next(root.glob("libs/*.lib"), None), component)


def _pinned_package(abi: PythonAbi, platform: Platform) -> tuple[Platform, str | None]:
    """Returns the platform whose Python package to use, and that package's pin, or `None`.

    Any platform of the same system can supply it. One with the same architecture is preferred, and
    then an x86-64 one.
    """
    relatives = (p for p in platforms.all_platforms().values() if p.system == platform.system)
    for each in sorted(relatives, key=lambda p: (p.arch != platform.arch, p.arch != "x86_64")):
        for pin in pins.conda_packages(conda_specs(abi), each.conda_subdir):
            if pin.startswith(f"{each.conda_subdir}/python-3"):
                return each, pin
    return platform, None


def _own_binaries() -> tuple[Path, ...]:
    shared = Path(*(sysconfig.get_config_var(name) or "" for name in ("LIBDIR", "LDLIBRARY")))
    prefix = Path(sys.base_prefix)
    return Path(sys.executable), shared, prefix / "Python", *prefix.glob("python3*.dll")


def _adapt(config: Path, abi: PythonAbi, donor: Platform, platform: Platform) -> None:
    """Edits the `pyconfig.h` from the package for `donor`, so that it is true of `platform`.

    Type sizes need no change, because all the platforms of one system agree on them.
    """
    untrue = [
        *(_ONLY_ON_X86 if platform.arch != donor.arch else ()),
        *(_NOT_IN_MUSL if platform.libc != donor.libc else ()),
    ]
    # On Windows the file sets these only for Microsoft's compiler, or leaves them to the build.
    implied = ["MS_WIN64"] * (platform.system == "win") + ["Py_GIL_DISABLED"] * abi.is_free_threaded
    first = "".join(f"#ifndef {name}\n#define {name} 1\n#endif\n" for name in implied)
    last = "".join(f"#undef {name}\n" for name in untrue)
    files.write_file(config, first.encode() + config.read_bytes() + f"\n{last}".encode())


def _list_symbols(binaries: Iterable[Path], abi: PythonAbi, platform: Platform, to: Path) -> None:
    """Writes the list of Python's exported symbols into `to`, and for Windows an import library."""
    paths = {path.resolve() for path in binaries if path.is_file() and format_of(path)}
    if platform.system == "win":
        # The stable ABI's DLL only forwards, so it does not say which of its symbols are data.
        paths = {path for path in paths if path.name == dll_name(replace(abi, is_stable=False))}
    found = (each for path in paths for each in read_binary(path, platform.arch).exports)
    kinds = {each.name: each.kind for each in found if PYTHON_API.match(each.name)}
    files.write_file(to / _SYMBOLS, "".join(f"{name}\n" for name in sorted(kinds)))
    if platform.system == "win":
        lines = "".join(f"{name}{' DATA' * (kinds[name] == 'data')}\n" for name in sorted(kinds))
        library = to / "libs" / Path(dll_name(abi)).with_suffix(".lib")
        files.write_file(library.with_suffix(".def"), f"LIBRARY {dll_name(abi)}\nEXPORTS\n{lines}")
        install.make_import_library(library.with_suffix(".def"), library, platform.arch)
