"""Checks that every needed library will be found."""

from collections.abc import Iterator

from buildtool.audit import relay_mark, vendors
from buildtool.audit.checks.tag import is_other_libc
from buildtool.audit.report import Finding
from buildtool.audit.subject import Member, Subject, file_name, matches
from buildtool.base.progress import listed


def cuda_links(subject: Subject) -> Iterator[Finding]:
    """Reports binaries that are linked against one of NVIDIA's libraries that nothing provides."""
    for member, name in _missing(subject):
        if stub := vendors.nvidia_stub(file_name(name)):
            yield Finding(
                "cuda",
                member.name,
                f"is linked against {name}, so it won't load on a machine without it",
                f'link a lazy-loading stub instead: stubs = ["{stub}"] in the recipe, or'
                " `buildtool stubgen`. NVIDIA's libraries are never bundled automatically.",
            )


def relays(subject: Subject) -> Iterator[Finding]:
    """Reports relay DLLs, which forward CUDA calls under Wine and don't belong in a wheel."""
    for member in subject.native:
        if relay_mark.MARK in member.export_names:
            yield Finding(
                "cuda", member.name, relay_mark.NOT_FOR_WHEELS, "leave it out of the wheel."
            )


def microsoft_runtime(subject: Subject) -> Iterator[Finding]:
    """Reports each Visual C++ runtime DLL that is needed, and that nothing provides."""
    needers: dict[str, list[str]] = {}
    for member, name in _missing(subject):
        if vendors.is_microsoft(name):
            needers.setdefault(name.lower(), []).append(member.name)
    for name, (first, *others) in needers.items():
        also = f"and {len(others)} more need" if others else "needs"
        is_debug = name.removesuffix(".dll").endswith("d")
        yield Finding(
            "libraries",
            first,
            f"{also} {name}, which only machines with Microsoft's Visual C++"
            f" {'tools' if is_debug else 'Redistributable'} have",
            "build in release mode." if is_debug else _runtime_fix(name),
            # Many published wheels document it as a requirement.
            is_note=not (subject.is_ours or is_debug),
        )


def pythons_runtime(subject: Subject) -> Iterator[Finding]:
    """Reports programs that rely on Python's copy of the Visual C++ runtime.

    A DLL finds the `vcruntime140.dll` that Python has loaded, but a program runs in a process of
    its own and does not.
    """
    for program in subject.programs:
        names = {
            dependency.name.lower()
            for member in subject.closure(program)
            for dependency in subject.dependencies[member]
            if dependency.system
            and vendors.comes_with_python(dependency.name)
            and dependency.name not in member.binary.optional
        }
        for name in sorted(names):
            if not subject.beside(program, name) and not matches(name, subject.external):
                yield Finding(
                    "libraries",
                    program.name,
                    f"needs {name}, and as a program of its own it can't use Python's copy, so it"
                    " starts only on machines with Microsoft's Visual C++ Redistributable",
                    _runtime_fix(name),
                    is_note=not subject.is_ours,
                )


def _runtime_fix(name: str) -> str:
    return (
        "link the runtime statically (/MT). Or, in the recipe's [audit], set"
        f' bundle = ["{name}"] if your licence allows it, or external = ["{name}"] and tell'
        " your users."
    )


def missing_libraries(subject: Subject) -> Iterator[Finding]:
    """Reports needed libraries that nothing provides, except those that other checks explain."""
    platform = subject.platform
    looked = f" (looked in {listed(map(str, subject.search_dirs))})" if subject.search_dirs else ""
    for member, name in _missing(subject):
        if vendors.is_libpython(file_name(name)):
            yield Finding(
                "libraries",
                member.name,
                f"needs {name}, which would bring a second interpreter into Python's process",
                "link without libpython, since Python provides those symbols. For a program that"
                f' embeds Python, set bundle = ["{file_name(name)}"] in the recipe\'s [audit].',
            )
        elif not vendors.is_restricted(file_name(name)) and not is_other_libc(platform, name):
            yield Finding(
                "libraries",
                member.name,
                f"needs {name}, which is not part of {platform.name} and is not bundled{looked}",
                f"bundle it: put the folder with its {platform.name} build in the recipe's [audit]"
                " search-dirs. Or link it statically, or stub it. If users install it themselves,"
                " list it in [audit] external (for `buildtool audit`: --external).",
            )


def unreachable_libraries(subject: Subject) -> Iterator[Finding]:
    """Reports needed libraries that are among the members, but that no run path leads to."""
    if subject.platform.binary_format == "pe":
        # DLLs have no run path. Our loader opens them in dependency order, and other packages add
        # their folders to the search path.
        return
    origin = "@loader_path" if subject.platform.binary_format == "macho" else "$ORIGIN"
    for member in subject.native:
        for dependency in subject.dependencies[member]:
            if dependency.member and not dependency.is_on_path:
                yield Finding(
                    "libraries",
                    member.name,
                    f"needs {dependency.name}, and won't find it at {dependency.member.name}"
                    " unless that is loaded first",
                    f"link with a run path that leads there from {origin}.",
                    is_note=not (subject.is_ours or dependency.name.startswith("/")),
                )


def _missing(subject: Subject) -> Iterator[tuple[Member, str]]:
    """Yields each member with the name of each library that it must have and nothing provides."""
    for member in subject.native:
        for dependency in subject.dependencies[member]:
            if dependency.is_missing and dependency.name not in member.binary.optional:
                yield member, dependency.name
