"""Writes the pkg-config and CMake files through which a C project uses an installed wheel."""

from collections.abc import Iterator, Mapping

from packaging.utils import canonicalize_name
from packaging.version import Version

from buildtool.base.platforms import Platform
from buildtool.loader.manifest import Build
from buildtool.pack.archive import WheelFile
from buildtool.pack.package.rendering import render
from buildtool.plan import Plan


def link_arguments(platform: Platform, libraries: Mapping[str, str]) -> list[str]:
    """Returns the flags that link the libraries, in GCC's syntax. `${libdir}` is their folder."""
    if platform.binary_format == "pe":
        return ["-L${libdir}", *(f"-l{name}" for name in libraries)]
    named = (_link_argument(platform, file) for file in libraries.values())
    return ["-L${libdir}", *named, "-Wl,-rpath,${libdir}"]


def _link_argument(platform: Platform, file: str) -> str:
    """Returns `-l` for a library where possible, because pkg-config splits a path with a space."""
    prefix, _, suffix = platform.library_file.partition("{name}")
    if "/" not in file and file.startswith(prefix) and file.endswith(suffix):
        return f"-l{file.removeprefix(prefix).removesuffix(suffix)}"
    return f"-l:{file}" if platform.binary_format == "elf" else f"${{libdir}}/{file}"


def c_project_members(plan: Plan, build: Build, has_headers: bool) -> Iterator[WheelFile]:
    """Yields a build's pkg-config and CMake files, if the build has libraries."""
    if build["libraries"]:
        yield from _pkg_config(plan, build)
        yield from _cmake(plan, build, has_headers)


def _pkg_config(plan: Plan, build: Build) -> Iterator[WheelFile]:
    """Yields one `.pc` file for each library, and one for the whole project."""
    project = canonicalize_name(plan.recipe.name)
    groups = {
        name: {name: file} for name, file in build["libraries"].items() if name.lower() != project
    }
    for name, libraries in {**groups, project: build["libraries"]}.items():
        content = render(
            "library.pc",
            up=_way_up(f"{build['share']}/pkgconfig"),
            folder=build["folder"],
            name=name,
            project=project,
            version=plan.recipe.version,
            libs=" ".join(link_arguments(plan.platform, libraries)),
        )
        yield WheelFile(f"{build['share']}/pkgconfig/{name}.pc", content)


def _cmake(plan: Plan, build: Build, has_headers: bool) -> Iterator[WheelFile]:
    package = plan.recipe.import_name
    folder = f"{build['share']}/cmake/{package}"
    values = {"package": package, "folder": build["folder"]}
    targets = (
        render("target.cmake", name=name, file=file, **values).decode()
        for name, file in build["libraries"].items()
    )
    config = render(
        "config.cmake",
        up=_way_up(folder),
        include="${_root}/include" if has_headers else "",
        targets="".join(targets).rstrip(),
        **values,
    )
    version = Version(plan.recipe.version)
    yield WheelFile(f"{folder}/{package}-config.cmake", config)
    yield WheelFile(
        f"{folder}/{package}-config-version.cmake",
        render(
            "config-version.cmake",
            version=".".join(map(str, version.release[:4])),
            major=str(version.major),
        ),
    )


def _way_up(folder: str) -> str:
    return "/".join(".." for _ in folder.split("/"))
