"""Finds and loads a wheel's native libraries, and explains every failure.

buildtool copies this package into each wheel as `PACKAGE._loader`. It runs on Python 3.9 with the
standard library alone. Imports are most of a load's cost, so each module is imported where it is
first needed. A load that succeeds imports no more of the standard library than `ctypes` does,
because even `typing` would cost more than all the rest. The modules on the path of an extension's
import also avoid `__future__`, and so quote their annotations.
"""

import os

from . import forks, host

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ctypes

    from .bindings import Binder
    from .cuda import Search
    from .manifest import Build, Manifest

_FORMAT = 1


class Package:
    """The state behind a package's public functions, available as `PACKAGE.__buildtool__`.

    It has no lock, because a library's constructor could turn one into a deadlock. Opening a file
    twice is harmless, and `setdefault` gives every thread the first result.
    """

    delay_forks = forks.delay_forks

    def __init__(self, module: str, folder: str, manifest: "Manifest") -> None:
        self.module = module
        self.folder = os.path.abspath(folder)
        self.manifest = manifest
        self.title = f"{manifest['name']} {manifest['version']}"
        prefix = manifest["name"].upper().replace("-", "_").replace(".", "_")
        self.override_variable = f"{prefix}_LIBRARY"
        self.cuda_variable = f"{prefix}_CUDA_DIR"
        self.override_hint = f"point {self.override_variable} at a build of your own."
        self.reinstall_command = (
            "python -m pip install --force-reinstall --no-cache-dir"
            f" {manifest['name']}=={manifest['version']}"
        )
        self.loaded: dict[str | None, ctypes.CDLL] = {}
        self.with_stubs: dict[str, ctypes.CDLL] = {}
        """Each open library that has stubs, by path. Bundled libraries are included."""
        self.opened: list[ctypes.CDLL] = []
        """The extension modules that had to be opened as libraries first."""
        self._binders: dict[None, Binder] = {}
        self._decided: dict[None, tuple[Build, Search | None]] = {}

    def load(self, name: "str | None") -> "ctypes.CDLL":
        """Returns the named library, which is opened on the first call."""
        if name not in self.loaded:
            with self.delay_forks:
                self.loaded.setdefault(name, self._open(name))
        return self.loaded[name]

    def is_available(self, name: "str | None") -> bool:
        """Returns whether the named library loads, or with no name, all libraries and modules."""
        try:
            for each in self.library_names() if name is None else [name]:
                self.load(each)
            for each in self.extension_names() if name is None else ():
                __import__(each)
            if not self.manifest["libraries"]:
                self.path("")
        except Exception:
            return False
        return True

    def import_extension(self, name: str, placeholder: str) -> None:
        """Imports the extension module `name` in place of the module `placeholder`."""
        with self.delay_forks:
            from . import extensions

        extensions.import_in_place(self, name, placeholder)

    def extension_names(self) -> list[str]:
        """Returns this wheel's extension modules, or in the fallback wheel, the release's."""
        builds = self.manifest["builds"]
        return list(builds[0]["extensions"] if builds else self.manifest["extensions"])

    def binder(self) -> "Binder":
        """Returns the package's one `Binder`. Raises if the bindings don't suit this machine."""
        if not self._binders:
            with self.delay_forks:
                if self.manifest["platform"] or not self.has_portable_bindings():
                    self.check_platform()
                from .bindings import Binder

                self._binders.setdefault(None, Binder(self))
        return self._binders[None]

    def has_portable_bindings(self) -> bool:
        """Returns whether this is a fallback wheel whose bindings suit this Python."""
        return host.detect().bits == 64 and self.manifest["has_portable_bindings"]

    def library_path(self, name: "str | None") -> str:
        """Returns the file that `load` has opened, or would open."""
        known = self.library_name(name)
        if known in self.loaded:
            return self.loaded[known]._name
        return self.override(known) or self.path(self.library_file(known))

    def executable_path(self, name: str) -> str:
        """Returns the path of one of the package's programs."""
        from . import programs

        return programs.executable_path(self, name)

    def include_dir(self) -> str:
        """Returns the folder of the C headers."""
        self.check_platform()
        return self.installed("include")

    def data_dir(self) -> str:
        """Returns the parent of the binaries' folder, which acts as the install prefix for data."""
        return os.path.dirname(self.path(""))

    def library_names(self) -> list[str]:
        """Returns this wheel's libraries, or in the fallback wheel, the release's."""
        builds = self.manifest["builds"]
        return list(builds[0]["libraries"] if builds else self.manifest["libraries"])

    def library_name(self, name: "str | None") -> str:
        """Validates a library's name, and resolves `None` to the name of the only library."""
        names = self.library_names()
        if name is None and len(names) == 1:
            return names[0]
        if name is not None and name in self.manifest["libraries"]:
            return name
        if not os.environ.get(self.override_variable):
            self.check_platform()
        problem = "needs the name of a library" if name is None else f"has no library {name!r}"
        raise ValueError(f"{self.module} {problem}. It has: {', '.join(names) or 'none'}.")

    def library_file(self, name: str) -> str:
        """Returns a library's key in the build's `files`. Raises if this platform lacks it."""
        libraries = self.build()["libraries"]
        if name not in libraries:
            from .explain import unsupported

            raise unsupported.not_on_this_platform(self, f"the library '{name}'")
        return libraries[name]

    def override(self, name: str) -> "str | None":
        """Returns the user's own build of a library, if `NAME_LIBRARY` supplies one."""
        if not os.environ.get(self.override_variable):
            return None
        from . import override

        return override.find(self, name)

    def path(self, file: str) -> str:
        """Returns the absolute path of `file`, a POSIX path from the folder of the binaries."""
        return os.path.normpath(self.installed(self.build()["folder"], file))

    def installed(self, *parts: str) -> str:
        """Returns a path in the package. Raises if the package is not on disk, as in a zip file."""
        if not os.path.isdir(self.folder):
            from .explain import unsupported

            raise unsupported.not_on_disk(self)
        return os.path.join(self.folder, *parts)

    def build(self) -> "Build":
        """Returns the build to use. The first call checks the machine and chooses a CUDA major."""
        return self._decision()[0]

    def cuda_search(self) -> "Search | None":
        """Returns the CUDA search, or `None` if the wheel needs none or is for another machine."""
        try:
            return self._decision()[1]
        except ImportError:
            return None

    def check_platform(self) -> None:
        """Raises unless the manifest's format is known and the wheel is for this machine."""
        if self.manifest["format"] != _FORMAT:
            from .explain import unsupported

            raise unsupported.mixed_releases(self)
        here, installed = host.detect(), self.manifest["platform"]
        record = self.manifest["platforms"][installed] if installed else None
        if record is None or not here.is_kind(record) or here.is_too_old_for(record):
            from .explain import unsupported

            raise unsupported.no_build(self, here)

    def _open(self, name: "str | None") -> "ctypes.CDLL":
        try:
            from . import opening
        except ImportError as error:
            from .explain import unsupported

            raise unsupported.no_ctypes(self, error) from None
        known = self.library_name(name)
        library = self.loaded.get(known) or opening.open_named(self, known)
        return self.loaded.setdefault(known, library)

    def _decision(self) -> "tuple[Build, Search | None]":
        if not self._decided:
            self.check_platform()
            if self.manifest["cpu_features"]:
                from . import cpu

                cpu.check(self)
            self._decided.setdefault(None, self._choose_build())
        return self._decided[None]

    def _choose_build(self) -> "tuple[Build, Search | None]":
        first, *others = self.manifest["builds"]
        if others:
            from .cuda import choice

            return choice.choose(self)
        if self.manifest["cuda"]:
            from .cuda import Search

            return first, Search(self, first["cuda"])
        return first, None
