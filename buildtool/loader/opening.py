"""Opens libraries privately: no global symbols, and no change to any search path."""

from __future__ import annotations

import ctypes
import os
import sys

from .forks import delay_forks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from . import Package

# Dependencies come from the DLL's own folder and the system's, never PATH or the working directory.
_SEARCH_OWN_AND_DEFAULT_FOLDERS = 0x100 | 0x1000
_NO_ERROR_DIALOGS = 0x8001
# ctypes can't decode the system's message if it quotes a path that is not UTF-8.
_REFUSALS = (OSError, UnicodeError)


class Library(ctypes.CDLL):
    """A `ctypes.CDLL` that says what is wrong when a symbol is absent."""

    _package: Package | None = None
    """The package if it has bindings, and otherwise `None`."""

    def __getitem__(self, name: str) -> Any:
        binder = self._package and self._package.binder()
        if binder and name in binder.tables["functions"]:
            return binder.function(name, self._bare)
        found = self._bare(name)
        return (
            binder.variable(name, self) if binder and name in binder.tables["variables"] else found
        )

    def _bare(self, name: str) -> Any:
        """Looks up a symbol without applying the bindings."""
        try:
            return super().__getitem__(name)
        except (AttributeError, UnicodeError):
            with delay_forks:
                from .explain.symbols import missing_symbol

                raise missing_symbol(str(name), self._name) from None


def open_named(package: Package, name: str) -> Library:
    """Opens one of the recipe's libraries, or the user's own build of it."""
    manifest = package.manifest
    if path := package.override(name):
        from .explain import failures, unsupported

        if manifest["has_bindings"] and not (
            manifest["platform"] or package.has_portable_bindings()
        ):
            raise unsupported.no_bindings(package)
        failures.inspect(package, path, path, None)
        library = _open_explained(package, path, has_stubs=True)
    else:
        library = open_file(package, package.library_file(name))
    library._package = package if manifest["has_bindings"] else None
    return library


def open_file(package: Package, file: str) -> Library:
    """Opens one of the wheel's files, after the libraries that it needs."""
    path, files = package.path(file), package.build()["files"]
    for each in (file, *files[file]["needs"]):
        _check(package, each, path)
    if package.manifest["wheels"]:
        from . import other_wheels

        other_wheels.load_all(package)
    # Once the siblings are opened by path, no copy on LD_LIBRARY_PATH can replace them.
    others = [each for each in _possible_plugins(package) if each != file]
    dependants = [each for each in others if file in files[each]["needs"]]
    for each in (*files[file]["needs"], *(each for each in others if each not in dependants)):
        _try_sibling(package, each)
    _start_cuda(package, file)
    library = _open_explained(package, path, files[file]["has_stubs"])
    for each in dependants:
        _try_sibling(package, each)
    return library


def try_to_open(path: str) -> Library | None:
    """Opens a library by path or by name. Returns `None` if the system refuses it."""
    try:
        return _open(path)
    except _REFUSALS:
        return None


def _possible_plugins(package: Package) -> list[str]:
    """Returns the libraries that must be open before a sibling loads them at run time.

    On Windows, a request by bare name gets the wheel's DLL only if that is already loaded. On any
    system, a library's stubs learn which CUDA was chosen only when this module opens it.
    """
    build, has_cuda = package.build(), package.manifest["cuda"]
    return [
        file
        for file, record in build["files"].items()
        if file not in (*build["executables"].values(), *build["extensions"].values())
        and ((sys.platform == "win32" and "/" not in file) or (has_cuda and record["has_stubs"]))
        # Opening a truncated ELF file kills the process.
        and all(_is_whole(package, each) for each in (file, *record["needs"]))
    ]


def _is_whole(package: Package, file: str) -> bool:
    """Returns whether the file exists with the size that the manifest records."""
    try:
        return os.stat(package.path(file)).st_size == package.build()["files"][file]["size"]
    except OSError:
        return False


def _check(package: Package, file: str, library: str) -> None:
    """Raises if opening `library` would crash on `file`, or would bind to another of its name."""
    path, record = package.path(file), package.build()["files"][file]
    if not _is_whole(package, file):
        from .explain import failures

        failures.inspect(package, library, path, record["size"])
    if path != library and not record["is_bundled"]:
        from . import process

        ours = [path, *(each._name for each in list(package.loaded.values()))]
        # How a Mach-O file spells a dependency decides what dyld binds it to.
        for prefix in ("@rpath/", "@loader_path/") if sys.platform == "darwin" else ("",):
            loaded = process.loaded_file(prefix + file)
            if loaded and not any(process.is_same_file(loaded, each) for each in ours):
                from .explain import failures

                failures.check_stand_in(package, library, prefix + file, loaded)


def _try_sibling(package: Package, file: str) -> None:
    """Opens a sibling and ignores failure. If it matters, opening the main library reports it."""
    if _is_supplied(package, file):
        return
    _start_cuda(package, file)
    library = try_to_open(package.path(file))
    if library and package.build()["files"][file]["has_stubs"]:
        _prepare_stubs(package, library)


def _is_supplied(package: Package, file: str) -> bool:
    """Returns whether `file` is the shared C++ runtime, and a copy of it is already loaded."""
    runtime = package.manifest["cxx_runtime"]
    if not (runtime and f"c++-{runtime}." in file):
        return False
    from . import process

    return process.loaded_file(process.name_in_request(file)) is not None


def _open_explained(package: Package, path: str, has_stubs: bool) -> Library:
    try:
        library = _open(path)
    except _REFUSALS as error:
        from .explain import failures

        raise failures.refused(package, path, error) from None
    if has_stubs:
        _prepare_stubs(package, library)
    return library


def _open(path: str) -> Library:
    if sys.platform != "win32":
        return Library(path, ctypes.RTLD_LOCAL)
    set_mode, mode = ctypes.WinDLL("kernel32").SetThreadErrorMode, ctypes.c_uint32()
    set_mode(_NO_ERROR_DIALOGS, ctypes.byref(mode))
    try:
        return Library(path, winmode=_SEARCH_OWN_AND_DEFAULT_FOLDERS)
    finally:
        set_mode(mode, None)


def _start_cuda(package: Package, file: str) -> None:
    """Opens the chosen CUDA runtime, with which `file` registers its device code as it loads."""
    search, files = package.cuda_search(), package.build()["files"]
    has_kernels = any(files[each]["gpu_code"] for each in (file, *files[file]["needs"]))
    if search and has_kernels and "cudart" in search.found:
        try_to_open(search.found["cudart"].path)


def _prepare_stubs(package: Package, library: Library) -> None:
    """Tells each of the library's CUDA stubs which files to open."""
    package.with_stubs.setdefault(library._name, library)
    if search := package.cuda_search():
        from .hook import stubs_of

        for name, stub in stubs_of(library).items():
            if name in search.libraries:
                stub.set_candidates(search.candidates(name), search.note(name))
