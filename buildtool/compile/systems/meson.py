"""Builds with `system = "meson"`."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from buildtool.base import files, parallel, reads
from buildtool.compile.systems import configuration, ninja
from buildtool.compile.systems.layout import Layout
from buildtool.compile.systems.tools import Tools, render
from buildtool.compile.systems.workspace import System, Workspace
from buildtool.inputs.prefix import INSTALL_PREFIX
from buildtool.inputs.tools import python_tool

REQUIREMENT = "meson==1.13.1"

_DEFAULTS = {
    "buildtype": "release",
    "prefix": INSTALL_PREFIX,
    "libdir": "lib",
    "default_library": "shared",
    # A download would not be pinned by the recipe's lock file.
    "wrap_mode": "nodownload",
}
# These follow meson-python. The prefix then has the layout of site-packages.
_FOR_EXTENSIONS = {
    "b_ndebug": "if-release",
    "python.platlibdir": INSTALL_PREFIX,
    "python.purelibdir": INSTALL_PREFIX,
    "python.bytecompile": "-1",
}

_Section = Mapping[str, str | bool | Path | list[Path]]


def _configure(workspace: Workspace) -> None:
    workspace.require("meson.build")
    cross = workspace.write_settings("cross.ini", _machine_file(_target(workspace)))
    host_binaries = _binaries(workspace, workspace.host_tools)
    native = workspace.write_settings("native.ini", _machine_file({"binaries": host_binaries}))
    options = {
        **_DEFAULTS,
        **(_FOR_EXTENSIONS if workspace.python else {}),
        **({"buildtype": "debug"} if workspace.job.plan.is_debug else {}),
        **workspace.options("true", "false"),
    }
    setup = [str(workspace.build_dir), str(workspace.source)]
    setup += (f"--cross-file={cross}", f"--native-file={native}")
    setup += (f"-D{name}={text}" for name, text in options.items())
    _meson(workspace, ["setup", *setup], "configuring with Meson", configures=True)


def _build(workspace: Workspace) -> None:
    targets, what = workspace.job.plan.settings.build.targets, "building with Meson"
    arguments = ["-C", str(workspace.build_dir), *workspace.job_flags, "--", *targets]
    # Only Meson knows targets by their names, but it is slow to start.
    if targets:
        _meson(workspace, ["compile", *arguments], what)
    else:
        _write_script(workspace)
        workspace.run([ninja.executable(), *arguments], what=what)


def _install(workspace: Workspace) -> None:
    options = ("--no-rebuild", "-C", str(workspace.build_dir), f"--destdir={workspace.stage}")
    _meson(workspace, ["install", *options], "installing with Meson")


def _test(workspace: Workspace) -> None:
    command = [sys.executable, str(_write_script(workspace)), "test", "--print-errorlogs"]
    # The recipe's timeout covers the suite. Meson's own, for each test, are too short for qemu.
    command += ("--timeout-multiplier=0", f"--num-processes={parallel.jobs()}")
    env = {"NINJA": str(ninja.executable())}
    if "No tests defined" in workspace.run_tests(command, workspace.build_dir, env).output:
        raise workspace.no_tests()


def _modules(layout: Layout) -> set[str]:
    targets = json.loads((layout.build_dir / "meson-info/intro-targets.json").read_bytes())
    return {Path(each["filename"][0]).name for each in targets if each["type"] == "shared module"}


SYSTEM = System(_build, lambda layout: [layout.build_dir], _configure, _install, _test, _modules)


def _meson(workspace: Workspace, arguments: list[str], what: str, configures: bool = False) -> None:
    command = [sys.executable, str(_write_script(workspace)), *arguments]
    workspace.run(command, what=what, env={"NINJA": str(ninja.executable())}, configures=configures)


def _write_script(workspace: Workspace) -> Path:
    """Writes the script that starts Meson, and returns its path.

    Meson calls the script again from its build rules, so it must need no environment variable.
    """
    script = workspace.folder / "tools" / "meson.py"
    files.write_file(script, render("meson.py.in", home=ascii(str(python_tool(REQUIREMENT)))))
    return script


def _target(workspace: Workspace) -> dict[str, _Section]:
    """Returns the sections of the cross file, which describes the target to Meson."""
    platform = workspace.job.plan.platform
    binaries = _binaries(workspace, workspace.tools)
    # In a cross build, Meson takes these only from this file.
    for name, spellings in {"pkg-config": ("pkg-config", "pkgconf"), "nasm": ("nasm",)}.items():
        places = (reads.which(each, workspace.environment.get("PATH")) for each in spellings)
        if found := next(filter(None, places), None):
            binaries[name] = Path(found)
    if workspace.runner:
        binaries["exe_wrapper"] = workspace.runner
    return {
        "binaries": binaries,
        "host_machine": {
            "system": platform.names.meson_system,
            "cpu_family": platform.names.meson_cpu_family,
            "cpu": platform.arch,
            "endian": "little",
        },
        "properties": {
            "needs_exe_wrapper": not workspace.is_native,
            # The check would start an emulator for every build, and few projects need one.
            "skip_sanity_check": workspace.runner is not None,
        },
        "built-in options": {
            "pkg_config_path": configuration.pkg_config_dirs(workspace.prefixes),
            "cmake_prefix_path": list(workspace.prefixes),
        },
    }


def _binaries(workspace: Workspace, tools: Tools) -> dict[str, Path]:
    others = {name: path for name, path in tools.others.items() if name in ("windres", "dlltool")}
    # nvcc is named for the build machine too, or else Meson tries whichever is on PATH.
    if workspace.cuda and workspace.cuda.nvcc:
        others["cuda"] = workspace.cuda.nvcc
    others |= workspace.python.programs if workspace.python else {}
    return {"c": tools.cc, "cpp": tools.cxx, "ar": tools.ar, "strip": tools.nothing, **others}


def _machine_file(sections: Mapping[str, _Section]) -> str:
    return "".join(
        f"[{title}]\n" + "".join(f"{name} = {_literal(value)}\n" for name, value in section.items())
        for title, section in sections.items()
    )


def _literal(value: str | bool | Path | list[Path]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    # A machine file has no escapes, but a triple-quoted string can hold a quote.
    return f"'''{value.as_posix() if isinstance(value, Path) else value}'''"
