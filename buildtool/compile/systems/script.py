"""Builds with `system = "script"`: the recipe's shell commands, or else configure and make."""

import os
import re
import shutil

from buildtool.base import files, platforms, process, progress, reads
from buildtool.base.errors import UnsupportedError, UsageError
from buildtool.compile.systems.layout import Layout
from buildtool.compile.systems.tools import TEMPLATES, write_winepath
from buildtool.compile.systems.workspace import System, Workspace
from buildtool.inputs.prefix import INSTALL_PREFIX
from buildtool.recipe.model import INPUT_REFERENCE

_DEFAULT_SCRIPT = TEMPLATES / "make.sh"
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_NOTHING_TO_INSTALL = re.compile(r"No rule to make target .install.\.")
# The last word of an install command is its destination.
_DESTINATION = re.compile(r"""\s["']?(/[^\s"';]+)["']?\s*(?:;|&&|$)""", re.MULTILINE)


def _build(workspace: Workspace) -> None:
    workspace.require_gcc_syntax()
    commands = workspace.job.plan.settings.build.script
    if commands is None:
        workspace.require("configure", "configure.ac", *_MAKEFILES)
        commands = _DEFAULT_SCRIPT.read_text(encoding="utf-8")
    commands = _with_variables(commands)
    _check_variables(workspace, commands)
    workspace.installed.mkdir(parents=True)
    _run(workspace, commands, "running the build script", configures=True)


def _install(workspace: Workspace) -> None:
    """Runs `make install` after the default script. A user's own script installs by itself."""
    if workspace.job.plan.settings.build.script is not None:
        return
    make = 'make -j1 PREFIX="{0}" prefix="{0}" {1} install'
    staged = make.format("$CONFIGURED_PREFIX", 'DESTDIR="$STAGE"')
    asked = _run(workspace, f"LC_ALL=C {staged} --question", "asking make", check=False)
    if asked.returncode == 2:
        if not _NOTHING_TO_INSTALL.search(asked.stderr):
            progress.warn(
                "did not run `make install`, which make says cannot work. Binaries come from the"
                f" build tree; name the headers to ship in package.headers.\n"
                f"{process.tail(asked.stderr)}"
            )
        return
    for command in (staged, make.format("$PREFIX", "")):
        shown = _run(workspace, f"{command} --dry-run", "asking make", check=False).stdout
        places = _DESTINATION.findall(shown)
        escapes = not all(
            each.startswith((workspace.folder.as_posix(), "/dev/")) for each in places
        )
        if workspace.stage.as_posix() in shown and (workspace.is_confined or not escapes):
            _run(workspace, f"{command} --keep-going", "installing with make")
            return
    if workspace.is_confined:
        _run(workspace, f'DESTDIR="$STAGE" {staged} --keep-going', "installing with make")
    else:
        progress.warn(
            "did not run `make install`, which would write outside the build's folders. Binaries"
            " come from the build tree; name the headers to ship in package.headers."
        )


def _test(workspace: Workspace) -> None:
    """Runs `make check`, or else `make test`, if the Makefile has such a target."""
    make = 'make PREFIX="$CONFIGURED_PREFIX" prefix="$CONFIGURED_PREFIX"'
    makefiles = (workspace.source / name for name in _MAKEFILES)
    text = "".join(path.read_text("utf-8", "replace") for path in makefiles if path.is_file())
    for target in ("check", "test"):
        if re.search(rf"(?m)^(?:[^\s#=:][^#=:\n]* )?{target}(?: [^#=:\n]*)?:(?!=)", text):
            command = _command(workspace, f"{make} {target}")
            workspace.run_tests(command, workspace.source, _with_options(workspace))
            return
    raise workspace.no_tests()


def _modules(layout: Layout) -> set[str]:
    """Returns the file names of the libraries that libtool's `.la` files mark as modules."""
    texts = (path.read_text("utf-8", "replace") for path in layout.stage.rglob("*.la"))
    names = (re.findall(r"dlname='(.+)'", text) for text in texts if "shouldnotlink=yes" in text)
    return {os.path.basename(name) for each in names for name in each}


SYSTEM = System(_build, lambda layout: [layout.mirror], None, _install, _test, _modules)


def _run(
    workspace: Workspace, commands: str, what: str, *, check: bool = True, configures: bool = False
) -> process.Finished:
    command, env = _command(workspace, commands), _with_options(workspace)
    return workspace.run(
        command, what=what, cwd=workspace.source, env=env, check=check, configures=configures
    )


def _with_options(workspace: Workspace) -> dict[str, str]:
    return {**_environment(workspace), **workspace.options("1", "0")}


def _command(workspace: Workspace, commands: str) -> list[str]:
    shell = reads.which("bash") or reads.which("sh")
    if shell is None:
        raise UnsupportedError(
            'system = "script" needs a POSIX shell, and there is none on PATH',
            hint="on Windows, run buildtool from MSYS2 or Git Bash, with make installed.",
        )
    script = workspace.folder / "script.sh"
    files.write_file(script, commands)
    return [shell, "-e", script.as_posix()]


def _variable(input_name: str) -> str:
    return "INPUT_" + re.sub(r"\W", "_", input_name).upper()


def _with_variables(commands: str) -> str:
    """Replaces each `{inputs.NAME}` with a shell variable, so that no path is read as code."""
    return INPUT_REFERENCE.sub(lambda found: f"${{{_variable(found[1])}}}", commands)


def _check_variables(workspace: Workspace, commands: str) -> None:
    """Refuses a script that uses a variable which stands for two inputs, such as a-b and a_b."""
    seen: dict[str, str] = {}
    for name in workspace.job.inputs.folders:
        other = seen.setdefault(variable := _variable(name), name)
        if other != name and re.search(rf"\b{variable}\b", commands):
            raise UsageError(
                f"the inputs {other} and {name} would both be ${variable} in the script",
                hint="rename one of them.",
            )


def _environment(workspace: Workspace) -> dict[str, str]:
    """Returns the variables that a script gets, and puts the shims under their usual names."""
    job, tools = workspace.job, workspace.tools
    platform, triple = job.plan.platform, job.plan.platform.names.gnu_triple
    # Makefiles split $CC at spaces, and many name gcc outright. So the tools are found on PATH.
    folder = workspace.folder / "tools"
    compilers = {
        **dict.fromkeys(("gcc", "clang", f"{triple}-gcc"), tools.cc),
        **dict.fromkeys(("g++", "clang++", f"{triple}-g++"), tools.cxx),
        "host-cc": workspace.host_tools.cc,
        "host-c++": workspace.host_tools.cxx,
    }
    for name, program in compilers.items():
        shutil.copy(program, folder / platforms.host().executable_name(name))
    nvcc = workspace.cuda.nvcc if workspace.cuda else None
    folders = [folder, *([nvcc.parent] if nvcc else [])]
    path = workspace.environment.get("PATH") or os.environ.get("PATH", os.defpath)
    if platform.system == "win" and not workspace.is_native:
        write_winepath(folder / "winepath")
    return {
        **({"CONFIG_SITE": (TEMPLATES / "config.site").as_posix()} if workspace.runner else {}),
        **{name.upper(): tool.stem for name, tool in tools.others.items()},
        **job.toolchain.build_tools().variables,
        **{_variable(name): each.as_posix() for name, each in job.inputs.folders.items()},
        "PATH": os.pathsep.join((*map(str, folders), path)),
        "CC": "cc",
        "CXX": "c++",
        "AR": "ar",
        "RANLIB": "ranlib",
        "CC_FOR_BUILD": "host-cc",
        "CXX_FOR_BUILD": "host-c++",
        "CFLAGS": "-O2",
        "CXXFLAGS": "-O2",
        "MAKEFLAGS": " ".join(workspace.job_flags),
        "HOST": triple,
        "BUILD": platforms.host().names.gnu_triple,
        "PLATFORM": platform.name,
        "LIBRARY_PREFIX": platform.library_file.partition("{name}")[0],
        "LIBRARY_SUFFIX": platform.library_file.partition("{name}")[2],
        "EXECUTABLE_SUFFIX": platform.executable_name(""),
        "PREFIX": workspace.installed.as_posix(),
        "CONFIGURED_PREFIX": INSTALL_PREFIX,
        "STAGE": workspace.stage.as_posix(),
        "TARGETS": " ".join(job.plan.settings.build.targets),
    }
