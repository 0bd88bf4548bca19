"""Turns what a project asks for into inputs, tools and OpenMP."""

import re
from dataclasses import replace

from buildtool.compile import openmp
from buildtool.inputs import known_packages
from buildtool.scaffold.draft import Draft, Need, Project, Table
from buildtool.scaffold.loose_files import HEADER_SUFFIXES, SOURCE_SUFFIXES
from buildtool.scaffold.reading import PLAIN_NAME

_INCLUDED = re.compile(r"(?m)^#[ \t]*include[ \t]*<([\w./+-]+)>")
_PRAGMA = re.compile(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+omp\b")
# These tools are added to the recipe if the project requires them. Any other tool, apart from nasm,
# is on every build machine or only makes documentation.
_ONLY_IF_REQUIRED = ("autoconf", "bison", "flex", "gperf", "pkg-config", "ragel", "re2c", "swig")
_NO_INPUT = re.compile(
    r"threads|m|dl|rt|openmp|cuda\w*|python\w*|pybind11|nanobind|numpy|cython|git|"
    r"doxygen|gtest|pkgconfig|.*\.(pl|py|sh)",
    re.I,
)


def with_needs(draft: Draft, project: Project) -> Draft:
    """Returns the draft with conda inputs and build tools for the needs that buildtool knows.

    A required name that it does not know becomes a warning.
    """
    if draft.system == "prebuilt":
        return draft
    if draft.system == "sources":
        draft = _with_needs_of_sources(draft, project)
    names = {str(each["name"]) for each in draft.libraries} | {draft.name}
    own = {known_packages.library_for(name) for name in names}
    tools, unknown, inputs, optional = list[str](), list[str](), dict[str, str](), dict[str, str]()
    for need in draft.needs:
        programs, package = (
            known_packages.tools_for(need.name),
            known_packages.library_for(need.name),
        )
        if programs:
            # nasm is added even if it is optional, because a project that lacks its assembler
            # silently builds slower code.
            is_wanted = programs[0] == "nasm" or (
                need.is_required and programs[0] in _ONLY_IF_REQUIRED
            )
            tools += programs if is_wanted else ()
        elif package and package not in own:
            (inputs if need.is_required else optional)[known_packages.input_name(package)] = package
        elif not package and need.is_required and PLAIN_NAME.fullmatch(need.name):
            unknown += [] if _NO_INPUT.fullmatch(need.name) else [need.name]
    tools = list(dict.fromkeys(tools))
    guesses = [f"the tools {', '.join(tools)}, which the build files call for"] * bool(tools)
    guesses += (f"that conda-forge's {each} is what the project needs" for each in inputs.values())
    doubts = (
        f"the project asks for {name}, which buildtool does not know. It may need an input."
        for name in dict.fromkeys(unknown)
    )
    uses: Table = {"uses": list(inputs)} if inputs and draft.system == "sources" else {}
    without_conda: Table = {'"musl-*"': "conda-forge has no packages for musl."}
    return replace(
        draft,
        libraries=tuple({**each, **uses} for each in draft.libraries),
        executables=tuple({**each, **uses} for each in draft.executables),
        extensions=tuple({**each, **uses} for each in draft.extensions),
        build={**draft.build, **({"tools": tools} if tools else {})},
        inputs=inputs,
        optional_inputs={name: each for name, each in optional.items() if name not in inputs},
        overrides={**({"[unsupported]": without_conda} if inputs else {}), **draft.overrides},
        guesses=(*draft.guesses, *guesses),
        doubts=(*draft.doubts, *doubts),
    )


def _with_needs_of_sources(draft: Draft, project: Project) -> Draft:
    """Infers the needs of plain sources from their `#include` lines and OpenMP pragmas."""
    code = project.read(*project.with_suffix(*SOURCE_SUFFIXES, *HEADER_SUFFIXES))
    own = {path.name for path in project.paths}
    headers = (name for name in _INCLUDED.findall(code) if name.rpartition("/")[2] not in own)
    known = (name for name in headers if known_packages.library_for(name) and name != "iconv.h")
    draft = replace(draft, needs=tuple(Need(name, True) for name in known))
    if not _PRAGMA.search(code):
        return draft
    listed = draft.build.get("platforms")
    supported = openmp.supported_platforms()
    possible = [name for name in supported if not isinstance(listed, list) or name in listed]
    return replace(
        draft,
        build={**draft.build, "openmp": True, "platforms": possible},
        guesses=(*draft.guesses, "OpenMP, from the pragmas, and so the platforms that have it"),
    )
