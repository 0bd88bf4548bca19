"""Helpers that the readers of build files share."""

import glob
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from buildtool.recipe.model import BuildSystem
from buildtool.scaffold.draft import Draft, Project, Table, file_stem, without_lib

PLAIN_NAME = re.compile(r"[A-Za-z0-9_][\w.+-]*", re.ASCII)
_EXTRAS = re.compile(r"(\w+_)?(TESTS?|TESTING|EXAMPLES?|DOCS?|BENCHMARKS?)", re.ASCII | re.I)
_NEGATED = re.compile(r"(^|_)(NO|DISABLE|SKIP|WITHOUT|EXCLUDE)_", re.I)


def builds_extras(option: str) -> bool:
    """Returns whether an option turns on tests, examples, docs or benchmarks.

    Those only slow a build, and often fail to cross-compile.
    """
    return bool(_EXTRAS.fullmatch(option)) and not _NEGATED.search(option)


def draft_of(
    system: BuildSystem,
    project: Project,
    name: str,
    version: str,
    is_static: Mapping[str, bool],
    build: Table | None = None,
) -> Draft:
    """Returns a draft for a build system's libraries. `is_static` has an entry for each.

    The draft takes all the shared libraries. With none it takes one static library, and with no
    library at all it guesses a name. Both of those cases add a warning.
    """
    name = name if PLAIN_NAME.fullmatch(name) else ""
    known = {each: static for each, static in is_static.items() if PLAIN_NAME.fullmatch(each)}
    shared = {each.lower(): each for each, static in known.items() if not static}
    libraries: list[Table] = [{"name": file_stem(each)} for each in shared.values()]
    doubts = []
    if not libraries and known:
        archive = name if name in known else next(iter(known))
        libraries = [{"name": file_stem(archive), "file": f"**/lib{glob.escape(archive)}.a"}]
        doubts = [f"the project builds {archive} static; add what it depends on to `ldflags`."]
    elif not libraries:
        libraries = [{"name": without_lib(name or project.stem)}]
        doubts = ["no library is named in the build files; check [[library]]'s `name`."]
    return Draft(system, tuple(libraries), name, version, build or {}, doubts=tuple(doubts))


def own_files(project: Project, file_name: str) -> list[PurePosixPath]:
    """Returns the files of this name, except those of vendored projects under `subprojects`."""
    return [path for path in project.named(file_name) if path.parts[0] != "subprojects"]


def calls_in(text: str) -> Iterator[tuple[str, str]]:
    """Yields the lower-case name and the argument text of each outermost `name(arguments)`.

    CMake, Meson and Starlark all share this much syntax. Comments are skipped.
    """
    depth, name, start = 0, "", 0
    code = re.sub(r"""("[^"\n]*"|'[^'\n]*')|#.*""", lambda found: found[1] or "", text)
    for token in re.finditer(r""""[^"\n]*"|'[^'\n]*'|\w+|[()]""", code):
        if token[0] == "(":
            depth += 1
            start = token.end() if depth == 1 else start
        elif token[0] == ")":
            if depth == 1:
                yield name.lower(), code[start : token.start()]
            depth = max(depth - 1, 0)
        elif depth == 0:
            name = token[0]


def after(keyword: str, words: list[str]) -> str:
    """Returns the word that follows `keyword`, or an empty string."""
    return words[words.index(keyword) + 1] if keyword in words[:-1] else ""


def attribute(name: str, arguments: str) -> str:
    """Returns the text in `name = "text"` among a call's arguments, or an empty string."""
    return match(rf"""\b{name}\s*=\s*["']([^"']*)""", arguments)


def match(pattern: str, text: str) -> str:
    """Returns the first group of the pattern's first match, or an empty string."""
    found = re.search(pattern, text)
    return found[1] if found else ""
