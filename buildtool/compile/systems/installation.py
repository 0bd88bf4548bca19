"""Places a project's installed plugins and data in the wheel, and reports what is left out."""

import glob
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache, files, progress
from buildtool.binary.formats import format_of
from buildtool.binary.read import read_binary
from buildtool.inputs.prefix import INSTALL_PREFIX, fixed_path_in
from buildtool.plan import Plan
from buildtool.recipe.model import INPUT_REFERENCE
from buildtool.toolchain.languages import HEADER_SUFFIXES

# The wheel has one folder for all of these.
_BINARY_FOLDERS = ("lib", "lib64", "bin")
_DOCUMENTATION = re.compile(r"(share/)?(doc|docs|man|info|gtk-doc|licenses)/.*")
_FOR_BUILDS = re.compile(r"include/.*|.*(\.(pc|cmake|la|a|lib|def|m4)|-config)")


@dataclass(frozen=True)
class Installation:
    """The files that a project installed under the prefix `root`."""

    root: Path
    modules: Collection[str]
    """The file names of the libraries that are built to be opened at run time."""
    home: Path
    """The folder of the main library. Other files keep their positions relative to it."""

    @classmethod
    def of(cls, root: Path, modules: Collection[str], libraries: Iterable[Path]) -> "Installation":
        """Returns the installation at `root`, whose `home` is that of the shallowest library."""
        root = root.resolve()
        main = (p.parent for p in libraries if p.is_relative_to(root) and p.name not in modules)
        return cls(root, modules, min(main, key=lambda p: len(p.parts), default=root / "lib"))

    def place_of(self, path: Path) -> str:
        """Returns an installed file's path in the wheel, relative to the folder of binaries."""
        name, usual = path.relative_to(self.root), [self.root / each for each in _BINARY_FOLDERS]
        if self.home in usual and name.parts[0] in _BINARY_FOLDERS[:2]:
            return "/".join(name.parts[1:])
        way = Path(os.path.relpath(path, self.home)).as_posix()
        if way.startswith("../../"):
            progress.warn(f"{name} cannot keep its distance from the library inside a wheel")
            return f"../{name.as_posix()}"
        return way

    def plugin_place(self, library: Path) -> str | None:
        """Returns a plugin's path relative to the folder of binaries, or `None` for a library.

        A plugin is a library that was built as a module, or installed outside the usual folders. An
        ordinary library gets its name and folder from the wheel instead.
        """
        # Of a chain of links, the shortest name is the one without a version.
        names = [each for each in library.parent.iterdir() if each.resolve() == library]
        plain = min(names, key=lambda each: len(each.name), default=library)
        is_module = any(each.name in self.modules for each in names)
        if not library.is_relative_to(self.root):
            return plain.name if is_module else None
        usual = (self.home, *(self.root / each for each in _BINARY_FOLDERS))
        return self.place_of(plain) if is_module or library.parent not in usual else None

    def matches(self, patterns: Iterable[str]) -> dict[str, list[Path]]:
        """Returns the installed files that each glob matches, omitting globs that match none."""
        found: dict[str, list[Path]] = {}
        for pattern in (each for each in patterns if not INPUT_REFERENCE.match(each)):
            for name in sorted(glob.glob(pattern, root_dir=self.root, recursive=True)):
                match = Path(os.path.normpath(self.root / name))
                for path in files.walk_files(match) if match.is_dir() else [match]:
                    if path.is_relative_to(self.root) and path.is_file():
                        found.setdefault(pattern, []).append(path)
        return found

    def python_code(self, plan: Plan) -> dict[str, Path]:
        """Returns the files, other than binaries, that were installed in the extensions' packages.

        The keys are paths relative to the loader's package, whose own files are not included.
        """
        names = {plan.recipe.module_of(each).partition(".")[0] for each in plan.settings.extension}
        names -= {plan.recipe.import_name}
        paths = [path for name in names for path in files.walk_files(self.root / name)]
        paths += (path for name in names for path in self.root.glob(f"{name}.pyi"))
        return {
            f"../{path.relative_to(self.root).as_posix()}": path
            for path in sorted(paths)
            if not format_of(path) and not path.name.endswith((".dll.a", ".lib", ".pdb"))
        }

    def report_left_out(self, shipped: Collection[Path]) -> None:
        """Tells the user which installed files the wheel leaves out.

        `shipped` holds the real paths of the installed files that the wheel has.
        """
        kinds: dict[str, list[str]] = {}
        for path in files.walk_files(self.root):
            if path.resolve() not in shipped and not path.is_symlink():
                name = path.relative_to(self.root).as_posix()
                kinds.setdefault(self._kind(path, name), []).append(name)
        if data := kinds.get("data"):
            folder = posixpath.dirname(data[0])
            progress.warn(
                f"the wheel leaves out the data that the project installs: {progress.listed(data)}."
                f' To ship it, add globs like data = ["{folder or data[0]}"] under [package].'
            )
        if plugins := kinds.get("plugin"):
            progress.warn(
                f"the wheel leaves out the plugins {progress.listed(plugins)}. To ship one, list"
                " it as a [[library]], or name it in package.data."
            )
        others = [*kinds.get("executable", ()), *kinds.get("library", ())]
        for kind in (each for each in ("documentation", "files for other builds") if each in kinds):
            others.append(f"{kind} ({len(kinds[kind])} file{'s' * (len(kinds[kind]) > 1)})")
        if others:
            progress.note(
                f"also installed, and not listed for the wheel: {progress.listed(others)}"
            )

    def warn_of_fixed_paths(self, binaries: Iterable[Path]) -> None:
        """Warns about a binary that refers to an installed file by its configured path.

        A project may look for its data under the install prefix, which no user of the wheel has.
        """
        for binary in binaries:
            if name := fixed_path_in(binary, self.root):
                progress.warn(
                    f"{binary.name} refers to {INSTALL_PREFIX}/{name}, which no user has. Ship that"
                    " in package.data, and give the library its path under data_dir()."
                )

    def _kind(self, path: Path, name: str) -> str:
        if name.startswith("include/") or name.endswith(HEADER_SUFFIXES):
            return "header"  # Those are shipped, or have their own warning.
        if _DOCUMENTATION.fullmatch(name):
            return "documentation"
        if _FOR_BUILDS.fullmatch(name):
            return "files for other builds"
        if not format_of(path):
            return "executable" if name.startswith("bin/") else "data"
        kind = read_binary(path).kind
        return "plugin" if kind == "library" and self.plugin_place(path) else kind


def kept(originals: Mapping[str, Path]) -> dict[str, Path]:
    """Copies files into the cache, safe from the next build, and returns the copies by name."""
    digests = {name: cache.file_digest(path) for name, path in originals.items()}

    def copy(folder: Path) -> None:
        for name, path in originals.items():
            files.copy_file(path, folder / name)

    entry = cache.entry("installed", cache.digest(digests), copy)
    return {name: entry / name for name in originals}


def for_builds(root: Path) -> dict[str, Path]:
    """Returns every installed file but the documentation, for another recipe to build against."""
    names = {path.relative_to(root).as_posix(): path for path in files.walk_files(root)}
    return {n: p for n, p in names.items() if p.is_file() and not _DOCUMENTATION.fullmatch(n)}
