"""Turns a job into the configuration of the shims, and into the environment of a build."""

# Long lists of names read best as text.
# ruff: noqa: SIM905

import os
import subprocess
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from pathlib import Path

from buildtool.base import cache, files, platforms
from buildtool.base.cache_location import is_cached
from buildtool.base.dependency import Dependency
from buildtool.compile import recipe_flags, reproducible
from buildtool.compile.cuda.support import CudaToolkit
from buildtool.compile.model import Job
from buildtool.compile.python.dependency import abi_flags, cxx_flags
from buildtool.compile.systems.layout import Layout
from buildtool.compile.systems.origin import Origin
from buildtool.compile.systems.shims.config import Config
from buildtool.compile.systems.shims.linker import LinkerConfig
from buildtool.compile.systems.tools import has_compiler_shim
from buildtool.inputs import conda
from buildtool.inputs.cuda.headers import is_pinned
from buildtool.toolchain import choice, flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.languages import HEADER_SUFFIXES
from buildtool.toolchain.model import Toolchain

# The recipe says how to build; what the user's shell exports does not.
_IGNORED_VARIABLES = """
    CC CXX CPP AR AS LD RC CFLAGS CXXFLAGS CPPFLAGS ASFLAGS ASMFLAGS LDFLAGS LIBS CC_LD
    CXX_LD MAKEFLAGS MFLAGS GNUMAKEFLAGS DESTDIR CONFIG_SITE SDKROOT
    MACOSX_DEPLOYMENT_TARGET PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR CUDAFLAGS CUDAARCHS
    CUDAHOSTCXX
    """.split()
_NEEDED_TO_LINK = ("", "-l", "-L", "-F", "-Wl,framework", "-fopenmp", "-fsanitize=")


def generated_files(job: Job, cuda: CudaToolkit | None) -> dict[str, str]:
    """Returns the paths of the stubs and generated headers, by name under `Layout.generated`."""
    found: dict[str, str] = {}
    for name, stub in job.generated.stubs.items():
        # So that the project's own -lNAME and find_library() get the stub.
        file_name = job.toolchain.build_tools().static_library_file.format(name.partition("@")[0])
        found[os.path.join("lib", file_name)] = str(stub.libraries[0])
    for folder in _generated_include_dirs(job, cuda, of_nvidia=False):
        for path in files.walk_files(folder):
            if path.suffix in HEADER_SUFFIXES:
                found[os.path.join("include", path.relative_to(folder))] = str(path)
    return found


def pkg_config_dirs(roots: Iterable[Path]) -> list[Path]:
    """Returns the folders in which pkg-config files may lie under these prefixes."""
    return [root / part / "pkgconfig" for root in roots for part in ("lib", "lib64", "share")]


def for_target(
    job: Job, layout: Layout, origin: Origin, cuda: CudaToolkit | None, *, starts_afresh: bool
) -> LinkerConfig:
    """Returns the configuration of the shims that compile and link for the target.

    A shim cannot tell which binary a compile is for, so every compile gets the flags of all of
    them.
    """

    def parsed(lists: Iterable[Sequence[str]], *, warns: bool = True) -> list[Argument]:
        return [
            argument
            for each in dict.fromkeys(map(tuple, lists))
            for argument in recipe_flags.parse(job.toolchain, job.inputs, each, warns=warns)
        ]

    def mirrored(arguments: Iterable[Argument]) -> list[str]:
        return flags.words_of(_mirrored(each, origin, layout) for each in arguments)

    binaries, of_cuda = job.plan.settings.binaries, [cuda.dependency] if cuda else []
    include_dirs = [
        *job.inputs.paths(each for binary in binaries for each in binary.include_dirs),
        layout.generated / "include",
        *(folder for each in of_cuda for folder in each.include_dirs),
        *filterfalse(is_pinned, _generated_include_dirs(job, cuda, of_nvidia=True)),
    ]
    own = flags.parse(f"-I{path.as_posix()}" for path in dict.fromkeys(include_dirs))
    # The project can find every dependency, but its own folders are searched first.
    used = [job.used(name) for binary in binaries for name in binary.uses]
    offered = [
        *used,
        *(each.dependency for each in job.inputs.prefixes),
        *filter(None, [job.openmp]),
    ]
    headers = dict.fromkeys(path for each in offered for path in each.include_dirs)
    own += flags.parse(f"-I{path.as_posix()}" for path in headers)
    own += flags.parse(word for each in (*used, job.openmp) if each for word in each.cflags)
    own += parsed(binary.cflags for binary in binaries)
    of_cxx = parsed(binary.cxxflags for binary in binaries)
    of_cxx += flags.parse(cxx_flags(job.plan, job.inputs))
    of_link = parsed((binary.ldflags for binary in binaries), warns=False)
    labels = {layout.folder: "build", layout.mirror: "."}
    cflags = (*reproducible.path_flags(job, labels), *mirrored(own))
    last = (*abi_flags(job.plan), *job.debug_flags)

    is_foreign = job.plan.platform != platforms.host()
    own_dirs = (
        *(cache.root(), layout.folder, job.plan.recipe.folder, origin.root),
        *(each.resolve() for each in job.inputs.folders.values()),
        *filter(os.path.isabs, (each.value for each in (*own, *of_cxx, *of_link))),
    )
    library_dirs = (layout.generated / "lib", *(f for each in of_cuda for f in each.library_dirs))
    searched = dict.fromkeys(path for each in offered for path in each.library_dirs)
    config = _config(job.toolchain, layout.folder)
    config = config._replace(
        cflags=(*cflags, *last),
        cxxflags=(*cflags, *mirrored(of_cxx), *last),
        library_dirs=tuple(path.as_posix() for path in library_dirs),
        dependency_dirs=tuple(path.as_posix() for path in searched),
        own_dirs=tuple(f"{path}/" for path in own_dirs) if config.triple or is_foreign else None,
        starts_afresh=starts_afresh,
    )
    return LinkerConfig(
        config, job.toolchain, cache.root(), _libraries(job, of_link, used, searched)
    )


def for_host(job: Job, layout: Layout) -> LinkerConfig:
    """Returns the configuration of the shims for programs that the build runs on this machine."""
    host = platforms.host()
    toolchain = job.toolchain if job.plan.platform == host else choice.embedded(host)
    return LinkerConfig(_config(toolchain, layout.folder / "host"), toolchain, cache.root())


def environment(
    job: Job, layout: Layout, config: Config, cuda: CudaToolkit | None
) -> dict[str, str | None]:
    """Returns the environment variables for a project's build. `None` unsets a variable."""
    ignored = [*_IGNORED_VARIABLES, *(name for name in os.environ if name.startswith("CMAKE_"))]
    search = "PKG_CONFIG_PATH" if config.own_dirs is None else "PKG_CONFIG_LIBDIR"
    prefixes = (layout.generated, *job.inputs.roots)
    has_shim = has_compiler_shim(job.toolchain)
    return {
        **dict.fromkeys(ignored),
        **({"PATH": conda.activation(job.inputs.tools)["PATH"]} if job.inputs.tools else {}),
        **reproducible.environment(job),
        **(cuda.environment if cuda else {}),
        search: os.pathsep.join(map(str, pkg_config_dirs(prefixes))),
        # ccache would rewrite paths, and with them __FILE__.
        "CCACHE_BASEDIR": None,
        # A repository that happens to hold the cache is not the project's.
        "GIT_CEILING_DIRECTORIES": str(layout.folder),
        "LC_ALL": "C",
        "TZ": "UTC",
        "PYTHONUTF8": "1",
        **({} if has_shim else _for_msvc(job, layout, config)),
    }


def _for_msvc(job: Job, layout: Layout, config: Config) -> dict[str, str]:
    """Returns the variables that make the build system pass our flags, since MSVC has no shim."""
    path = job.toolchain.environment.get("PATH") or os.environ.get("PATH", "")
    programs = (
        [job.inputs.tools / each for each in conda.PROGRAM_FOLDERS] if job.inputs.tools else []
    )
    return {
        "CFLAGS": subprocess.list2cmdline(["-Brepro", *config.cflags]),
        "CXXFLAGS": subprocess.list2cmdline(["-Brepro", *config.cxxflags]),
        "PATH": os.pathsep.join(map(str, (layout.folder / "tools", *programs, path))),
    }


def _config(toolchain: Toolchain, folder: Path) -> Config:
    is_self_contained = toolchain.build_tools().is_self_contained
    return Config(
        c=toolchain.compiler(is_cxx=False),
        cxx=toolchain.compiler(is_cxx=True),
        environment=dict(toolchain.environment),
        folder=str(folder),
        triple=toolchain.platform.names.gnu_triple if is_self_contained else None,
    )


def _libraries(
    job: Job, ldflags: Iterable[Argument], used: Sequence[Dependency], searched: Iterable[Path]
) -> tuple[Argument, ...]:
    """Returns the link arguments that the project needs to link its programs, and to run them."""
    dependencies = [*job.generated.enzyme.values(), *job.generated.stubs.values(), *used]
    dependencies += filter(None, [job.openmp])
    if job.inputs.python and job.inputs.python.import_library:
        dependencies.append(Dependency(libraries=(job.inputs.python.import_library,)))
    has_run_paths = job.plan.platform.binary_format != "pe"
    objects = [path for each in dependencies for path in each.objects]

    def archive(folder: Path) -> None:
        job.toolchain.archive(objects, folder / "generated.a")

    # From an archive, a link takes the objects only if it needs them.
    key = cache.digest(job.toolchain.identity, objects)
    archives = [cache.entry("archives", key, archive) / "generated.a"] if objects else []
    return (
        *map(flags.input_file, archives),
        *(each for each in ldflags if each.option in _NEEDED_TO_LINK),
        *(flags.input_file(path) for each in dependencies for path in each.libraries),
        *flags.parse(flag for each in dependencies for flag in each.ldflags),
        *(flags.linker_option("-rpath", str(folder)) for folder in searched if has_run_paths),
    )


def _mirrored(argument: Argument, origin: Origin, layout: Layout) -> Argument:
    """Returns the argument, with a path into the original source redirected to the mirror.

    A header must have only one path, or `#pragma once` and patches would miss the other copy.
    """
    if argument.option in ("-D", "-U") or not os.path.isabs(argument.value):
        return argument
    path = Path(argument.value)
    is_ours = is_cached(path) and not is_cached(origin.root)
    for spelling in () if is_ours else (Path(os.path.normpath(path)), path.resolve()):
        if spelling.is_relative_to(origin.root):
            return argument.with_value(
                (layout.mirror / spelling.relative_to(origin.root)).as_posix()
            )
    return argument


def _generated_include_dirs(job: Job, cuda: CudaToolkit | None, *, of_nvidia: bool) -> list[Path]:
    """Returns either the header folders of NVIDIA's stubs, or those of all other generated code.

    NVIDIA's thousands of headers are read where they are, while the others are copied into the
    tree.
    """
    dependencies = [
        stub
        for name, stub in job.generated.stubs.items()
        if of_nvidia == (cuda is not None and name not in job.plan.settings.stubs)
    ]
    if not of_nvidia:
        dependencies += job.generated.enzyme.values()
    return [folder for each in dependencies for folder in each.include_dirs]
