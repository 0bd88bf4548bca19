"""What the readers of build files share."""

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
    """They only slow a build, and often fail to cross-compile."""
    return bool(_EXTRAS.fullmatch(option)) and not _NEGATED.search(option)


def draft_of(
    system: BuildSystem,
    project: Project,
    name: str,
    version: str,
    is_static: Mapping[str, bool],
    build: Table | None = None,
) -> Draft:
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
    return [path for path in project.named(file_name) if path.parts[0] != "subprojects"]


def calls_in(text: str) -> Iterator[tuple[str, str]]:
    """Each outermost `name(arguments)`. CMake, Meson and Starlark agree that far."""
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
    return words[words.index(keyword) + 1] if keyword in words[:-1] else ""


def attribute(name: str, arguments: str) -> str:
    return match(rf"""\b{name}\s*=\s*["']([^"']*)""", arguments)


def match(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else ""
