"""A project as `init` sees it, the recipe that it proposes, and that recipe as text."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from buildtool.base import text
from buildtool.base.errors import UsageError
from buildtool.base.source_tree import source_files
from buildtool.recipe.model import BuildSystem
from buildtool.recipe.project import is_project_name

Table = Mapping[str, str | bool | Sequence[str] | Sequence[int] | Mapping[str, object]]

_WIDTH = 100
_NAME_AND_VERSION = re.compile(r"(.+?)[-_]v?(\d+(?:\.\d+)+)(?:[-+.~_].*|[a-z]+\d*)?")
_NOT_THE_LIBRARY = re.compile(
    r"\..*|(tests?|testing|examples?|samples?|demos?|bench(marks?)?|fuzz\w*|docs?|dist|build.*)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Project:
    """The files of the folder that `init` examines."""

    folder: Path
    paths: tuple[PurePosixPath, ...]
    """The files' relative paths, shallowest first, without tests, examples and build trees."""

    @classmethod
    def at(cls, folder: Path) -> "Project":
        """Lists the project in `folder`."""
        found = (PurePosixPath(f.relative_to(folder).as_posix()) for f in source_files(folder))
        kept = (p for p in found if not any(map(_NOT_THE_LIBRARY.fullmatch, p.parts[:-1])))
        return cls(folder, tuple(sorted(kept, key=lambda path: (len(path.parts), path))))

    @property
    def stem(self) -> str:
        """The folder's name, without the version that an unpacked archive has in it."""
        found = _NAME_AND_VERSION.fullmatch(self.folder.resolve().name)
        return found[1] if found else self.folder.resolve().name

    @property
    def version_in_name(self) -> str:
        """The version in the folder's name, such as "1.2" in `foo-1.2`, or an empty string."""
        found = _NAME_AND_VERSION.fullmatch(self.folder.resolve().name)
        return found[2] if found else ""

    def has(self, *names: str) -> bool:
        """Returns whether any of these paths, relative to the project's folder, is a file."""
        return any((self.folder / name).is_file() for name in names)

    def named(self, *names: str) -> list[PurePosixPath]:
        """Returns the files, at any depth, that have one of these names."""
        return [path for path in self.paths if path.name in names]

    def with_suffix(self, *suffixes: str) -> list[PurePosixPath]:
        """Returns the files, at any depth, that have one of these suffixes."""
        return [path for path in self.paths if path.suffix in suffixes]

    def read(self, *paths: PurePosixPath) -> str:
        """Returns the text of the files, joined. A missing file counts as empty.

        The readers look only for ASCII, so a file in an unknown encoding is read as Latin-1.
        """
        return "\n".join(_leniently(self.folder / path) for path in paths)


@dataclass(frozen=True)
class Need:
    """A package or a program that a project asks for, by the name that the project uses."""

    name: str
    is_required: bool


@dataclass(frozen=True)
class BuiltModule:
    """An extension module that the project's CMake or Meson files define."""

    name: str
    folder: str | None = None
    """Where it is installed, if the files say so."""
    limited_api: str = ""


@dataclass(frozen=True)
class Draft:
    """The recipe that `init` proposes. A reader starts it, and later steps return fuller copies."""

    system: BuildSystem
    libraries: tuple[Table, ...]
    name: str = ""
    version: str = ""
    build: Table = field(default_factory=dict)
    headers: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """Warnings for the user about what may keep the recipe from working."""
    executables: tuple[Table, ...] = ()
    license: str = ""
    data: tuple[str, ...] = ()
    needs: tuple[Need, ...] = ()
    inputs: Mapping[str, str] = field(default_factory=dict)
    """The conda package of each input."""
    optional_inputs: Mapping[str, str] = field(default_factory=dict)
    """Inputs that the project can do without. The recipe has them as comments."""
    overrides: Mapping[str, Table] = field(default_factory=dict)
    """Further tables, by their headings."""
    guesses: tuple[str, ...] = ()
    """What was inferred, and from what. Each is printed after the word "Guessed"."""
    modules: tuple[BuiltModule, ...] = ()
    extensions: tuple[Table, ...] = ()
    python_modules: tuple[str, ...] = ()
    about: Table = field(default_factory=dict)
    """Further keys of `[project]`."""
    inherited: tuple[str, ...] = ()
    """The keys of `[project]` that the recipe leaves to pyproject.toml."""
    extension_overrides: tuple[tuple[str, Table], ...] = ()
    """Overrides of `[[extension]]` tables, each with the pattern of platforms that it is for."""


def file_stem(name: str) -> str:
    """Returns the valid library name that is closest to `name`."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_.+]+", "-", plain)[:80].strip("-_.").lstrip("-_.+") or "library"


def without_lib(name: str) -> str:
    """Makes a library's name from a project's by dropping `lib`, which its file gets anyway."""
    return file_stem(re.sub(r"^lib(?![-_]|rary)(?=..)", "", name))


def project_name(name: str) -> str:
    """Returns a valid project name that ends in `-native`.

    The suffix keeps the wheel's package from shadowing a Python module of the same name.
    """
    name = re.sub(r"[-_.]+", "-", file_stem(name.replace("+", "x"))).lower()
    return f"{'lib' * name[0].isdigit()}{name.removesuffix('-native')}-native"


def render(draft: Draft) -> str:
    """Returns the draft as the text of a `recipe.toml`."""
    # A project of extension modules is a Python package already, and keeps its name.
    name = (
        draft.name if draft.extensions and is_project_name(draft.name) else project_name(draft.name)
    )
    identity = {"name": name, "version": draft.version, "license": draft.license}
    about = {**{k: v for k, v in identity.items() if k not in draft.inherited}, **draft.about}
    package: Table = {"modules": draft.python_modules, "headers": draft.headers, "data": draft.data}
    tables: list[tuple[str, Table]] = [
        ("[project]", about),
        *((f"[inputs.{name}]", {"conda": package}) for name, package in draft.inputs.items()),
        ("[build]", {"system": draft.system, **draft.build}),
        *(("[[library]]", library) for library in draft.libraries),
        *(("[[executable]]", program) for program in draft.executables),
        *(("[[extension]]", extension) for extension in draft.extensions),
        ("[package]", package),
        *draft.overrides.items(),
        *((f'[[platform."{name}".extension]]', own) for name, own in draft.extension_overrides),
    ]
    bodies = ((title, "".join(_lines(table))) for title, table in tables)
    blocks = [f"{title}\n{body}" for title, body in bodies if body]
    if draft.inherited:
        blocks.insert(0, "# The project's metadata is that of pyproject.toml.\n")
    if optional := draft.optional_inputs.items():
        lines = (f'# [inputs.{name}]\n# conda = "{package}"\n' for name, package in optional)
        blocks.append(f"# The project can use these too:\n{''.join(lines)}")
    return "\n".join(blocks)


def _lines(table: Table) -> Iterable[str]:
    for key, value in (item for item in table.items() if item[1] not in ("", ())):
        line = f"{key} = {_literal(value)}\n"
        if len(line) > _WIDTH and isinstance(value, list | tuple):
            items = "".join(f"    {_literal(each)},\n" for each in value)
            line = f"{key} = [\n{items}]\n"
        yield line.encode(errors="replace").decode()


def _literal(value: object) -> str:
    """Returns a value as inline TOML."""
    if isinstance(value, dict):
        keys = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _literal(key) for key in value)
        pairs = (
            f"{key} = {_literal(each)}" for key, each in zip(keys, value.values(), strict=True)
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    # A JSON string is valid TOML, except that TOML also needs DEL to be escaped.
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def _leniently(path: Path) -> str:
    try:
        return text.read_text(path)
    except UsageError:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(text.MAX_TEXT_BYTES).decode("latin-1")
