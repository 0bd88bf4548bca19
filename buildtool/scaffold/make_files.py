"""Reads a project's name, libraries, data and needs from Autotools' files or from a Makefile."""

import glob
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from buildtool.scaffold.draft import Draft, Need, Project, Table
from buildtool.scaffold.reading import PLAIN_NAME, calls_in, draft_of, match

_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_ASSIGNMENT = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*[:?]?=[ \t]*(\S*)[ \t]*$")
_RULE = re.compile(r"(?m)^(\w[\w.+-]*)[ \t]*:(?!=)(.*)\n((?:\t.*\n)*)")


def make(project: Project) -> Draft | None:
    """Drafts a recipe from Autotools' files or a Makefile.

    Returns `None` if there are neither, or if a plain Makefile names no library.
    """
    if not project.has("configure", "configure.ac", *_MAKEFILES):
        return None
    configure = project.read(PurePosixPath("configure.ac"))
    automake = _expanded(project.read(*project.named("Makefile.am")))
    installed = " ".join(
        re.findall(r"(?m)^(?!noinst|check|EXTRA)\w+_LTLIBRARIES\s*\+?=(.*)", automake)
    )
    found = dict.fromkeys(re.findall(r"\b(?:lib)?([\w+-][\w.+-]*)\.la\b", installed), False)
    makefiles = _expanded(project.read(*project.named(*_MAKEFILES, "Makefile.in")))
    for suffix, is_static in (("so", False), ("a", True)):
        names = re.findall(rf"(?<![\w-])lib([\w+-]+)\.{suffix}\b", makefiles)
        found = found or dict.fromkeys(names[:1], is_static)
    is_plain = not project.has("configure", "configure.ac")
    if not found and is_plain:
        return None  # A Makefile of chores, or of a program: the sources say more.
    draft = draft_of("script", project, *_identity(project, configure), found)
    if is_plain:
        return _for_plain_makefile(draft, project, makefiles)
    listed = " ".join(re.findall(r"(?m)^(?:\w+_)?(?:pkg)?data_DATA\s*\+?=(.*)", automake)).split()
    names = [PurePosixPath(each).name for each in listed]
    data = tuple(f"share/**/{each}" for each in dict.fromkeys(names) if PLAIN_NAME.fullmatch(each))
    return replace(draft, data=data, needs=tuple(_needs(project, configure)))


def _identity(project: Project, configure_ac: str) -> tuple[str, str]:
    """Returns the project's name and version.

    The generated `configure` is preferred, because `configure.ac` may give them as m4 macros.
    """
    script = project.read(PurePosixPath("configure"))
    stated = re.search(r"AC_INIT\(\s*\[?([^\],]*)\]?\s*,\s*\[?([^\],)]*)", configure_ac)
    macros = dict(re.findall(r"m4_define\(\[?(\w+)\]?,\s*\[?([^\])]*)", configure_ac))
    name, version = (
        match(rf"(?m)^PACKAGE_{key}='(.*)'", script) or str(macros.get(given, given))
        for key, given in zip(
            ("NAME", "VERSION"), stated.groups() if stated else ("", ""), strict=True
        )
    )
    return name, version


def _expanded(text: str) -> str:
    """Expands the make variables that hold one word. Of several assignments, the first counts."""
    text = text.replace("\\\n", " ")
    values = dict(reversed(_ASSIGNMENT.findall(text)))
    for _ in range(3):
        text = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], found[0])[:60], text)
    return text


def _needs(project: Project, configure: str) -> Iterator[Need]:
    """Yields the libraries and programs that `configure`, the text of configure.ac, asks for."""
    if not project.has("configure"):
        yield Need("autoreconf", True)
        if "PKG_" in configure:
            yield Need("pkg-config", True)
    # Search for each check separately, since it may be inside another macro or a shell `case`.
    for start in re.finditer(
        r"\b(?:AC_(?:CHECK|PATH)_(?:LIB|PROGS?)|PKG_CHECK_MODULES)\(", configure
    ):
        macro, text = next(calls_in(configure[start.start() :][:2000]), ("", ""))
        first, *rest = (each.strip("[] \t\n") for each in text.split(","))
        if macro == "ac_check_lib":
            yield Need(first, False)
        elif rest and rest[0]:
            yield Need(rest[0].split()[0], macro == "pkg_check_modules" and len(rest) == 1)


def _for_plain_makefile(draft: Draft, project: Project, everything: str) -> Draft:
    """Completes the draft of a project that has a Makefile and no configure script.

    It names a target if the default one builds no shared library. `everything` is the text of all
    the project's Makefiles.
    """
    top = (
        project.read(*[PurePosixPath(name) for name in _MAKEFILES if project.has(name)][:1]) + "\n"
    )
    rules = {name: (needs.split(), lines) for name, needs, lines in _RULE.findall(_expanded(top))}
    default = next(iter(rules), "")
    reached = [default]
    for name in reached:
        reached += [each for each in rules.get(name, ([], ""))[0] if each not in reached]
    makers = [name for name, (_, lines) in rules.items() if "-shared" in lines]
    build, overrides = dict(draft.build), dict[str, Table]()
    if makers and not set(makers) & set(reached):
        build["targets"] = makers[:1]
    elif re.search(r"(?m)^mingw:", everything):
        # A Makefile with a `mingw` target needs it for Windows. Its default target would detect the
        # system of the build machine.
        overrides['[platform."win-*".build]'] = {"targets": ["mingw"]}
        name = str(draft.libraries[0]["name"])
        overrides['[[platform."win-*".library]]'] = {"name": name, "file": f"**/*{name}*.dll"}
    headers = [glob.escape(path.name) for path in project.with_suffix(".h") if not path.parent.name]
    linked = (Need(name, False) for name in re.findall(r"(?<!\S)-l([\w.+-]+)", everything))
    return replace(
        draft,
        build=build,
        overrides=overrides,
        headers=tuple(headers) if "targets" in build or "install" not in rules else (),
        needs=tuple(linked),
    )
