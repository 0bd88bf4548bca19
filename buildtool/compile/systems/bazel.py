"""Builds with `system = "bazel"`, using a generated C++ toolchain."""

import json
import os
import re
from pathlib import Path

from buildtool.base import files, platforms, reads
from buildtool.base.platforms import Platform
from buildtool.base.source_tree import source_files
from buildtool.compile.systems.layout import Layout
from buildtool.compile.systems.tools import Tools, render
from buildtool.compile.systems.workspace import System, Workspace
from buildtool.inputs import conda

REQUIREMENT = "bazel=7"

_PACKAGE = "buildtool_toolchain"
_BOUNDARY_FILES = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")
_LAST_WITH_WORKSPACE, _LAST_WITH_NATIVE_RULES = 7, 8
_DEPENDENCY = re.compile(r"bazel_dep|use_extension|use_repo_rule|repo:|@(rules_|bazel_skylib)")
# Bazel downloads these for rules of its own that a C++ build never runs.
_STAND_INS = ("rules_cc", "rules_python", "bazel_skylib")


def _build(workspace: Workspace) -> None:
    workspace.require_gcc_syntax()
    workspace.require(*_BOUNDARY_FILES)
    bazel, user_root, env = _bazel(workspace.environment.get("PATH"))
    said = workspace.run([bazel, "--version"], what="starting Bazel", cwd=workspace.source, env=env)
    version = re.search(r"bazel (\d+)", said.stdout)
    major = int(version[1]) if version else _LAST_WITH_WORKSPACE
    offline = major <= _LAST_WITH_WORKSPACE and _is_self_contained(workspace.source)
    _write_toolchains(workspace, has_native_rules=major <= _LAST_WITH_NATIVE_RULES)
    startup = [
        # Without a server, nothing outlives the build.
        *("--batch", "--nosystem_rc", "--nohome_rc"),
        *([f"--output_user_root={user_root}"] if user_root else []),
        f"--output_base={workspace.build_dir}",
    ]
    options = [
        *("--compilation_mode=opt", "--dynamic_mode=off", "--incompatible_strict_action_env"),
        *("--experimental_convenience_symlinks=ignore", "--curses=no", "--noshow_progress"),
        # A link in a sandbox could not be repeated, because its inputs are deleted with it.
        "--spawn_strategy=local",
        workspace.job_flags[0].replace("-j", "--jobs="),
        "--incompatible_enable_cc_toolchain_resolution",
        "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1",
        f"--platforms=//{_PACKAGE}/target:platform",
        f"--extra_toolchains=//{_PACKAGE}/target:toolchain,//{_PACKAGE}/host:toolchain",
        *(f"--action_env={name}" for name in _passed_variables(workspace)),
        *(_without_downloads(workspace) if offline else ()),
        *(f"--{name.lstrip('-')}={text}" for name, text in workspace.options("1", "0").items()),
    ]
    targets = workspace.job.plan.settings.build.targets or ("//...",)
    workspace.run(
        [bazel, *startup, "build", *options, "--", *targets],
        what="building with Bazel",
        cwd=workspace.source,
        env=env,
    )


def _outputs(layout: Layout) -> list[Path]:
    """Returns the `bazel-bin` folder of each configuration, except that of the build's tools."""
    folders = layout.build_dir.glob("execroot/*/bazel-out/*/bin")
    return sorted(folder for folder in folders if "-exec" not in folder.parent.name)


SYSTEM = System(_build, _outputs)


def _bazel(path: str | None) -> tuple[str, Path | None, dict[str, str]]:
    """Returns Bazel's program, the folder for it to unpack itself into, and its environment."""
    if found := reads.which("bazel", path) or reads.which("bazelisk", path):
        return found, None, {}
    prefix = conda.environment([REQUIREMENT])
    env = conda.activation(prefix, path)
    if (prefix / "lib/jvm").is_dir():
        env["JAVA_HOME"] = str(prefix / "lib/jvm")
    # conda-forge's `bazel` is a script that splits its arguments at spaces.
    real = reads.which("bazel-real", path=env["PATH"]) or reads.which("bazel", path=env["PATH"])
    # Bazel's helper programs find their libraries only if it is unpacked inside the prefix.
    return real or "bazel", prefix / "share/bazel", env


def _is_self_contained(source: Path) -> bool:
    """Returns whether the project's build files name no external dependency."""
    return not any(
        _DEPENDENCY.search(path.read_text("utf-8", "replace"))
        for path in source_files(source)
        if path.name in ("BUILD", "WORKSPACE") or path.suffix in (".bazel", ".bzl")
    )


def _without_downloads(workspace: Workspace) -> list[str]:
    """Writes stand-ins for the rules that Bazel would download, and returns the flags for them."""
    stand_in = workspace.folder / "stand-in"
    rules = render("bazel/stand_in.bzl")
    for name in ("WORKSPACE", "BUILD", "cc/BUILD", "python/BUILD"):
        files.write_file(stand_in / name, "")
    for name in ("bzl_library.bzl", "cc/defs.bzl", "python/defs.bzl"):
        files.write_file(stand_in / name, rules)
    if not any((workspace.source / name).exists() for name in _BOUNDARY_FILES[1:]):
        (workspace.source / "WORKSPACE").touch()
    overrides = (f"--override_repository={name}={stand_in}" for name in _STAND_INS)
    return ["--noenable_bzlmod", *overrides]


def _write_toolchains(workspace: Workspace, *, has_native_rules: bool) -> None:
    def write(name: str, platform: Platform, tools: Tools) -> None:
        paths = {"gcc": tools.cxx, "cpp": tools.cc, "ld": tools.cxx, "ar": tools.ar}
        paths |= dict.fromkeys(("nm", "objcopy", "objdump", "strip"), tools.nothing)
        values = {
            "os": f"@@platforms//os:{platform.names.bazel_os}",
            "cpu": f"@@platforms//cpu:{platform.names.bazel_cpu}",
            "arch": platform.arch,
            "tools": {tool: path.as_posix() for tool, path in paths.items()},
            "outside_dirs": _outside_header_dirs(workspace, tools),
            "library": platform.library_file.split("{name}"),
            "executable": platform.executable_name(""),
            "role": f"//{_PACKAGE}/target:for_{name}",
        }
        literals = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
        loads = "" if has_native_rules else render("bazel/loads.bzl")
        for file in ("BUILD", "config.bzl"):
            text = loads + render(f"bazel/{file}.in", **literals)
            files.write_file(workspace.source / _PACKAGE / name / file, text)

    write("target", workspace.job.plan.platform, workspace.tools)
    write("host", platforms.host(), workspace.host_tools)


def _outside_header_dirs(workspace: Workspace, tools: Tools) -> list[str]:
    """Returns the folders from which the toolchain may include headers by absolute path.

    Bazel refuses such a header from any folder that the toolchain does not declare.
    """
    empty = workspace.folder / "empty.cc"
    empty.touch()
    said = workspace.run([tools.cxx, "-E", "-v", empty], what="asking for the compiler's headers")
    listing = said.stderr.partition("search starts here:")[2].partition("End of search list")[0]
    searched = re.findall(r"^ (.+?)(?: \(framework directory\))?$", listing, re.M)
    job = workspace.job
    folders = [*map(Path, searched), job.plan.recipe.folder, *job.inputs.folders.values()]
    spellings = {spelled for each in folders for spelled in (each, each.resolve())}
    tree = workspace.build_dir.resolve()
    return sorted(
        each.as_posix()
        for each in spellings
        if each.is_absolute() and not tree.is_relative_to(each.resolve())
    )


def _passed_variables(workspace: Workspace) -> list[str]:
    """Returns the names of the environment variables that Bazel must pass to its actions.

    Bazel otherwise hides the environment from the compiler, and so from its launcher.
    """
    names = ["SOURCE_DATE_EPOCH", *["PATH"] * bool(workspace.job.inputs.tools)]
    if workspace.job.plan.launcher:
        present = {**os.environ, **workspace.environment}
        wanted = ("CCACHE_", "SCCACHE_", "HOME", "XDG_")
        names += sorted(name for name in present if name.startswith(wanted) and present[name])
    return names
