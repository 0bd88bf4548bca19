"""Reads a CMake project's name, libraries, data and dependencies, without running CMake.

Conditions are followed as far as the defaults of the project's options decide them.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from buildtool.scaffold.draft import BuiltModule, Draft, Need, Project
from buildtool.scaffold.reading import (
    PLAIN_NAME,
    after,
    builds_extras,
    calls_in,
    draft_of,
    own_files,
)

_NOT_BUILT = {"INTERFACE", "IMPORTED", "ALIAS", "OBJECT"}
_MODULE_COMMANDS = (
    "pybind11_add_module",
    "nanobind_add_module",
    "python_add_library",
    "python3_add_library",
)
_GIVEN = {
    **dict.fromkeys(("CMAKE_INSTALL_DATADIR", "CMAKE_INSTALL_DATAROOTDIR"), "share"),
    **dict.fromkeys(("BUILD_TESTING", "MSVC"), "OFF"),
    "BUILD_SHARED_LIBS": "ON",
}
_TRUTH = {"ON": True, "TRUE": True, "YES": True, "OFF": False, "FALSE": False, "NO": False}
_DATA_FOLDER = re.compile(r"share/(?!doc|man|info|licenses|aclocal)(?!.*(cmake|pkgconfig))[\w./-]+")


@dataclass
class _Found:
    """What has been learnt so far from the project's `CMakeLists.txt` files."""

    variables: dict[str, str] = field(default_factory=lambda: dict(_GIVEN))
    switches: dict[str, bool | None] = field(default_factory=dict)
    """The value of each option, or `None` if it is unknown, as it is after a `set`."""
    name: str = ""
    version: str = ""
    is_static: dict[str, bool] = field(default_factory=dict)
    file_names: dict[str, str] = field(default_factory=dict)
    options: dict[str, bool] = field(default_factory=dict)
    needs: list[Need] = field(default_factory=list)
    data: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    destinations: dict[str, str] = field(default_factory=dict)


def cmake(project: Project) -> Draft | None:
    """Drafts a recipe from the `CMakeLists.txt` files, or returns `None` if the top has none."""
    if not project.has("CMakeLists.txt"):
        return None
    found = _Found(switches={name: _TRUTH.get(value) for name, value in _GIVEN.items()})
    for command, (first, *rest), is_certain in _active_calls(project, found):
        _note_setting(found, command, first, rest)
        if command in _MODULE_COMMANDS and {"STATIC", "SHARED"}.isdisjoint(rest[:1]):
            found.modules.append(first)
        elif command == "install" and first == "TARGETS":
            found.destinations |= dict.fromkeys(rest, after("DESTINATION", rest))
        elif command in ("add_library", "cuda_add_library") and _NOT_BUILT.isdisjoint(rest[:2]):
            found.is_static[first] = found.is_static.get(first, True) and rest[:1] == ["STATIC"]
        elif command in ("set_target_properties", "set_property") and "OUTPUT_NAME" in rest:
            found.file_names[rest[0] if first == "TARGET" else first] = after("OUTPUT_NAME", rest)
        elif command == "install" and first == "FILES" and is_certain:
            found.data += _data(rest)
        else:
            found.needs += _needs(command, first, rest)
    # A static and a shared target often have one file name. The shared one comes last, and wins.
    ordered = sorted(found.is_static, key=lambda target: not found.is_static[target])
    libraries = {_file_name(t, found.file_names.get(t, "")): found.is_static[t] for t in ordered}
    build = {"options": found.options} if found.options else {}
    draft = draft_of("cmake", project, found.name, _version(found), libraries, build)
    modules = tuple(
        BuiltModule(name, found.destinations.get(target))
        for target in found.modules
        if (name := _file_name(target, found.file_names.get(target, ""))).isidentifier()
    )
    return replace(draft, needs=tuple(found.needs), data=tuple(found.data), modules=modules)


def _active_calls(project: Project, found: _Found) -> Iterator[tuple[str, list[str], bool]]:
    """Yields each call's command, its words, and whether the call is certain to be made.

    Calls that an option turns off are left out. The caller updates `found` between calls, so later
    conditions and variables see what earlier calls have set.
    """
    folders: dict[PurePosixPath, bool | None] = {}
    for path in own_files(project, "CMakeLists.txt"):
        # For each open `if`: whether this branch is taken, and whether an earlier one was.
        stack = [(_all([folders.get(parent, True) for parent in path.parents]), _all([]))]
        for command, arguments in calls_in(project.read(path)):
            text = re.sub(
                r"\$\{(\w+)\}", lambda m: found.variables.get(m[1], m[0])[:200], arguments
            )
            words = text.replace('"', " ").split() or [""]
            if command == "if":
                stack.append((holds := _condition(words, found), holds))
            elif command in ("elseif", "else", "endif") and len(stack) > 1:
                earlier = stack.pop()[1]
                holds = _condition(words, found) if command == "elseif" else True
                neither = _all([_not(earlier), _not(holds)])
                stack += [(_all([_not(earlier), holds]), _not(neither))] * (command != "endif")
            state = _all([taken for taken, _ in stack])
            if command == "add_subdirectory":
                folder = PurePosixPath(posixpath.normpath(path.parent / words[0]))
                folders[folder] = state if folders.get(folder, False) is False else None
            elif state is not False:
                yield command, words, state is True


def _not(value: bool | None) -> bool | None:
    return None if value is None else not value


def _all(values: list[bool | None]) -> bool | None:
    """Returns the logical AND of values in which `None` means unknown."""
    return False if False in values else None if None in values else True


def _condition(words: list[str], found: _Found) -> bool | None:
    """Evaluates the condition of an `if`, or returns `None` unless options alone decide it."""

    def term(text: str) -> bool | None:
        name = text.removeprefix("NOT ")
        value = found.switches.get(name, _TRUTH.get(name))
        return value if name == text else _not(value)

    if "(" in (text := " ".join(words)) or (" AND " in text and " OR " in text):
        return None
    if " OR " in text:
        return _not(_all([_not(term(each)) for each in text.split(" OR ")]))
    return _all([term(each) for each in text.split(" AND ")])


def _note_setting(found: _Found, command: str, first: str, rest: list[str]) -> None:
    """Records the effect of a `set`, `option` or `project` call in `found`."""
    if command == "set":
        found.switches[first] = None
        if len(rest) == 1:
            # If branches set a variable to different kinds of library, SHARED wins.
            found.variables[first] = "SHARED" if found.variables.get(first) == "SHARED" else rest[0]
    elif command == "option":
        if rest[-1:] != ["OFF"] and builds_extras(first):
            found.options[first] = False
        stated = _TRUTH.get(rest[-1].upper()) if rest else None
        found.switches.setdefault(first, found.options.get(first, stated))
    elif command == "project":
        found.variables["PROJECT_NAME"] = first
        if not found.name:
            found.name, found.version = first, after("VERSION", rest)
            found.variables["CMAKE_PROJECT_NAME"] = first


def _version(found: _Found) -> str:
    """Returns the version in `project()`, or else in a variable, where older projects keep it."""
    names = ("VERSION", f"{found.name}_VERSION", f"{found.name}_VERSION_STRING")
    values = {name.upper(): value for name, value in found.variables.items()}
    stated = (values.get(name.upper(), "") for name in names)
    return found.version or next((each for each in stated if re.fullmatch(r"[\d.]+", each)), "")


def _needs(command: str, first: str, rest: list[str]) -> Iterator[Need]:
    is_required = "REQUIRED" in rest
    if command == "find_package":
        yield Need(first, is_required)
    elif command in ("pkg_check_modules", "pkg_search_module"):
        modules = (re.split("[<>=]", each)[0] for each in rest if not each.isupper())
        yield from (Need(each, is_required) for each in modules)
    elif command in ("find_library", "find_program"):
        yield from (Need(each, is_required) for each in [w for w in rest if w != "NAMES"][:1])
    elif command in ("project", "enable_language") and "ASM_NASM" in (first, *rest):
        yield Need("nasm", True)


def _data(words: list[str]) -> list[str]:
    """Returns the data files that an `install(FILES ...)` call puts under `share/`."""
    folder = after("DESTINATION", words).rstrip("/")
    if not _DATA_FOLDER.fullmatch(folder) or "RENAME" in words or "OPTIONAL" in words:
        return []
    names = map(posixpath.basename, words[: words.index("DESTINATION")])
    return [f"{folder}/{name}" for name in names if PLAIN_NAME.fullmatch(name)]


def _file_name(target: str, output_name: str) -> str:
    """Returns the stem of a target's file: its `OUTPUT_NAME` if usable, or else the target's name.

    An output name of `lib` plus the target is ignored, since projects set that only for Windows.
    """
    is_usable = PLAIN_NAME.fullmatch(output_name) and output_name != f"lib{target}"
    return output_name if is_usable else target
