"""Reads a project's name, version and libraries from the files of Meson and of Bazel."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from buildtool.scaffold.draft import BuiltModule, Draft, Need, Project
from buildtool.scaffold.reading import (
    PLAIN_NAME,
    attribute,
    builds_extras,
    calls_in,
    draft_of,
    match,
    own_files,
)

_MODULE_KEYS = ("subdir", "limited_api")
_LIBRARY_FUNCTIONS = ("library", "shared_library", "shared_module", "both_libraries")


def meson(project: Project) -> Draft | None:
    """Drafts a recipe from the `meson.build` files, or returns `None` if the top has none."""
    if not project.has("meson.build"):
        return None
    name = version = ""
    found: dict[str, bool] = {}
    needs, data = list[Need](), list[str]()
    modules: list[BuiltModule] = []
    for function, arguments in calls_in(project.read(*own_files(project, "meson.build"))):
        first = match(r"^\s*'([^']*)'", arguments)
        if arguments.lstrip().startswith("meson.project_name("):
            first = name
        if function == "project" and not name:
            name, version = first, match(r"\bversion\s*:\s*'([^']*)'", arguments)
        elif function in (*_LIBRARY_FUNCTIONS, "static_library"):
            found[first] = found.get(first, True) and function == "static_library"
        elif function == "extension_module" and first.isidentifier():
            folder, limit = (match(rf"\b{key}\s*:\s*'([^']*)'", arguments) for key in _MODULE_KEYS)
            is_known = folder or "subdir" not in arguments
            modules.append(BuiltModule(first, folder if is_known else None, limit))
        elif function in ("dependency", "find_library", "find_program") and first:
            is_optional = re.search(r"\b(required\s*:\s*(?!true)\w|fallback\b)", arguments)
            needs.append(Need(first, not is_optional))
        elif function == "install_data" and "install_dir" not in arguments:
            data += [f"share/{name}/{PurePosixPath(first).name}"] * bool(PLAIN_NAME.match(first))
        if function in ("project", "add_languages") and "'nasm'" in arguments:
            needs.append(Need("nasm", True))
    options = _mesons_extras(project)
    draft = draft_of(
        "meson", project, name, version, found, {"options": options} if options else {}
    )
    return replace(draft, needs=tuple(needs), data=tuple(data), modules=tuple(modules))


def _mesons_extras(project: Project) -> dict[str, bool]:
    """Returns the options that turn off the project's tests, examples, docs and benchmarks."""
    text = project.read(PurePosixPath("meson_options.txt"), PurePosixPath("meson.options"))
    switches = (
        match(r"^\s*'([\w-]+)'", arguments)
        for _, arguments in calls_in(text)
        if "'boolean'" in arguments and not re.search(r"\bvalue\s*:\s*false", arguments)
    )
    return {name: False for name in switches if builds_extras(name.replace("-", "_"))}


def bazel(project: Project) -> Draft | None:
    """Drafts a recipe for a Bazel workspace, or returns `None` if the project is not one.

    The recipe builds every shared library, or the first `cc_library` if there are none.
    """
    if not project.has("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"):
        return None
    module = project.read(PurePosixPath("MODULE.bazel"))
    header = next((text for call, text in calls_in(module) if call == "module"), "")
    rules = [
        (path.parent, rule, attribute("name", arguments), arguments)
        for path in project.named("BUILD", "BUILD.bazel")
        for rule, arguments in calls_in(project.read(path))
    ]
    shared = [
        (package, target)
        for package, rule, target, arguments in rules
        if rule == "cc_shared_library" or re.search(r"linkshared\s*=\s*(True|1)", arguments)
    ]
    static = [(package, target) for package, rule, target, _ in rules if rule == "cc_library"]
    chosen = [each for each in shared or static[:1] if PLAIN_NAME.fullmatch(each[1])]
    found = {
        re.sub(r"^lib(?=.)|\.(so|dll|dylib).*$", "", target) if shared else target: not shared
        for _, target in chosen
    }
    labels = [f"//{'/'.join(package.parts)}:{target}" for package, target in chosen]
    name, version = attribute("name", header), attribute("version", header)
    return draft_of("bazel", project, name, version, found, {"targets": labels} if labels else {})
