"""Builds with `system = "cmake"`."""

import re
from pathlib import Path

from buildtool.base import platforms
from buildtool.compile.python import for_cmake
from buildtool.compile.systems import ninja
from buildtool.compile.systems.layout import Layout
from buildtool.compile.systems.tools import TEMPLATES, render
from buildtool.compile.systems.workspace import System, Workspace
from buildtool.inputs.prefix import INSTALL_PREFIX
from buildtool.inputs.tools import python_tool

REQUIREMENT = "cmake==4.5.1"

_DEFAULTS = {
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_INSTALL_PREFIX": INSTALL_PREFIX,
    "CMAKE_INSTALL_LIBDIR:PATH": "lib",
    "CMAKE_POSITION_INDEPENDENT_CODE": "ON",
    "BUILD_SHARED_LIBS": "ON",
    "BUILD_TESTING": "OFF",
    # CMake 4 otherwise refuses projects that ask for an old CMake.
    "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
    # buildtool decides when to configure again, instead of Ninja, and does it in an empty folder.
    "CMAKE_SUPPRESS_REGENERATION": "ON",
}


def _configure(workspace: Workspace) -> None:
    workspace.require("CMakeLists.txt")
    plan = workspace.job.plan
    toolchain = workspace.write_settings("toolchain.cmake", _toolchain_text(workspace))
    definitions = {
        **_DEFAULTS,
        **({"BUILD_TESTING": "ON"} if plan.settings.test.project else {}),
        **({"CMAKE_BUILD_TYPE": "Debug"} if plan.is_debug else {}),
        # A project of extension modules expects its helpers to be linked into them.
        **({"BUILD_SHARED_LIBS": "OFF"} if plan.python and not plan.settings.library else {}),
        "CMAKE_TOOLCHAIN_FILE": toolchain.as_posix(),
        "CMAKE_MAKE_PROGRAM": ninja.executable().as_posix(),
        **workspace.options("ON", "OFF"),
    }
    folders = ("-S", str(workspace.source), "-B", str(workspace.build_dir))
    options = (f"-D{name}={text}" for name, text in definitions.items())
    command = [str(_cmake()), *folders, "-GNinja", "-Wno-author", *options]
    workspace.run(command, what="configuring with CMake", configures=True)


def _build(workspace: Workspace) -> None:
    targets = workspace.job.plan.settings.build.targets
    workspace.run(
        [ninja.executable(), "-C", workspace.build_dir, *workspace.job_flags, "--", *targets],
        what="building with CMake",
    )


def _install(workspace: Workspace) -> None:
    env = {"DESTDIR": str(workspace.stage)}
    workspace.run(
        [_cmake(), "--install", workspace.build_dir], what="installing with CMake", env=env
    )


def _test(workspace: Workspace) -> None:
    ctest = _cmake().with_name(platforms.host().executable_name("ctest"))
    command = [str(ctest), "--output-on-failure", "--no-tests=ignore", workspace.job_flags[0]]
    # CTest counts the tests in its summary, and prints none if there were no tests.
    if " out of " not in workspace.run_tests(command, workspace.build_dir).output:
        raise workspace.no_tests()


def _modules(layout: Layout) -> set[str]:
    """Returns the file names of the project's MODULE libraries, from Ninja's rules."""
    rules = (layout.build_dir / "build.ninja").read_text("utf-8", "replace")
    paths = re.findall(r"(?m)^build (.+?)(?: \|.*)?: \w+_MODULE_LIBRARY_LINKER_", rules)
    return {Path(re.sub(r"\$(.)", r"\1", path)).name for path in paths}


SYSTEM = System(_build, lambda layout: [layout.build_dir], _configure, _install, _test, _modules)


def _cmake() -> Path:
    return python_tool(REQUIREMENT) / "cmake/data/bin" / platforms.host().executable_name("cmake")


def _toolchain_text(workspace: Workspace) -> str:
    platform, tools = workspace.job.plan.platform, workspace.tools
    variables = {
        "CMAKE_C_COMPILER": tools.cc.as_posix(),
        "CMAKE_CXX_COMPILER": tools.cxx.as_posix(),
        "CMAKE_AR": tools.ar.as_posix(),
        "CMAKE_RANLIB": tools.ranlib.as_posix(),
        "CMAKE_PREFIX_PATH": ";".join(prefix.as_posix() for prefix in workspace.prefixes),
    }
    if not workspace.is_native:
        variables["CMAKE_SYSTEM_NAME"] = platform.names.cmake_system
        variables["CMAKE_SYSTEM_PROCESSOR"] = platform.names.cmake_processor
        variables["CMAKE_SKIP_RPATH"] = "ON"
    if workspace.runner:
        variables["CMAKE_CROSSCOMPILING_EMULATOR"] = workspace.runner.as_posix()
    if platform.system == "macos":
        variables["CMAKE_OSX_DEPLOYMENT_TARGET"] = platform.minimum
    if name_tool := tools.others.get("install_name_tool"):
        variables["CMAKE_INSTALL_NAME_TOOL"] = name_tool.as_posix()
        for language in ("C", "CXX"):
            variables[f"CMAKE_{language}_COMPILER_AR"] = tools.ar.as_posix()
            variables[f"CMAKE_{language}_COMPILER_RANLIB"] = tools.ranlib.as_posix()
    if windres := tools.others.get("windres"):
        variables["CMAKE_RC_COMPILER"] = windres.as_posix()
    if linker := tools.others.get("link"):
        variables["CMAKE_LINKER"] = linker.as_posix()
        for language in ("C", "CXX"):
            variables[f"CMAKE_{language}_COMPILER_LAUNCHER"] = workspace.job.plan.launcher or ""
    includes = [workspace.cuda.cmake_toolchain] if workspace.cuda else []
    if workspace.python:
        variables |= for_cmake.variables(workspace.job, workspace.python)
        variables["CMAKE_STRIP"] = tools.nothing.as_posix()
        includes.append(f"include({_quoted((TEMPLATES / 'python.cmake').as_posix())})")
    if workspace.is_isolated:
        roots = (
            *workspace.prefixes,
            workspace.folder,
            *([workspace.cuda.root] if workspace.cuda else []),
        )
        variables["CMAKE_FIND_ROOT_PATH"] = ";".join(root.as_posix() for root in roots)
        for kind in ("LIBRARY", "INCLUDE", "PACKAGE"):
            variables[f"CMAKE_FIND_ROOT_PATH_MODE_{kind}"] = "ONLY"
    return render(
        "toolchain.cmake.in",
        variables="\n".join(
            f'set({name} {_quoted(value)} CACHE STRING "")' for name, value in variables.items()
        ),
        includes="\n".join(includes),
    )


def _quoted(text: str) -> str:
    return '"' + "".join(f"\\{each}" if each in '\\"$' else each for each in text) + '"'
