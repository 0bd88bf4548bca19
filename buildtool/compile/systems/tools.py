"""Writes the shims: the programs that a build system is given as its compiler and binary tools.

They are Python scripts. On Windows each has a real executable in front, as pip's scripts do,
because build systems want one file to start, and Windows has no shell to run a script.
"""

import os
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

import elftools
import filelock

from buildtool.base import cache, digests, files
from buildtool.base.resources import PACKAGE_DIR
from buildtool.compile.systems.shims.config import LINKS, OBJECTS, Config
from buildtool.compile.systems.shims.linker import LinkerConfig
from buildtool.compile.systems.shims.nvcc import NvccSetup
from buildtool.toolchain.compiler import Compiler
from buildtool.toolchain.model import Syntax, Toolchain

TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Tools:
    """The paths of the tools that a build system is given for one platform."""

    cc: Path
    cxx: Path
    ar: Path
    ranlib: Path
    nothing: Path
    """A program that only succeeds. It replaces steps that the final link makes needless."""
    others: Mapping[str, Path]
    """The further tools that the target needs, such as `nm` or MSVC's `link`, by those names."""


def write_tools(folder: Path, settings: LinkerConfig) -> Tools:
    """Writes a toolchain's shims into `folder`, and returns their paths."""
    config = settings.config
    for needed in (LINKS, OBJECTS, *config.library_dirs):
        Path(config.folder, needed).mkdir(parents=True, exist_ok=True)
    file = folder / "linker.pickle"
    files.write_file(file, pickle.dumps(settings))
    return _WRITERS[settings.toolchain.build_tools().syntax](folder, settings, ascii(str(file)))


def has_compiler_shim(toolchain: Toolchain) -> bool:
    """Returns whether build systems reach the compiler through a shim. MSVC is called directly."""
    return toolchain.build_tools().syntax == "gnu"


def write_compiler_alone(path: Path, compiler: Compiler) -> Path:
    """Writes a shim that only runs `compiler`, and returns its path."""
    return _write(path, "compiler", f"alone({compiler!a})")


def write_nvcc(path: Path, config: Config, setup: NvccSetup, cxx: Path) -> Path:
    """Writes the `nvcc` shim, and returns its path. `cxx` is the C++ compiler's shim."""
    setup_type = "from buildtool.compile.systems.shims.nvcc import ClangCuda, NvccSetup"
    return _write(path, "nvcc", f"main({config!a}, {setup!a}, {str(cxx)!a})", setup_type)


def write_nvcc_tool(path: Path, real: Path) -> Path:
    """Writes the shim in front of the CUDA toolkit's program `real`, and returns its path."""
    return _write(path, "nvcc_tools", f"main({path.name!a}, {str(real)!a})")


def write_windres(path: Path, toolchain: Toolchain) -> Path:
    """Writes the `windres` shim, and returns its path."""
    c, program = toolchain.compiler(is_cxx=False), toolchain.build_tools().programs.get("rc")
    config = Config(c, c, dict(toolchain.environment), "")
    return _write(path, "windres", f"main({config!a}, {program!a}, {toolchain.platform.arch!a})")


def write_runner(path: Path, *settings: object) -> Path:
    """Writes the shim that calls `shims.runner.main` with `settings`, and returns its path."""
    return _write(path, "runner", f"main{settings!a}")


def write_winepath(path: Path) -> Path:
    """Writes the stand-in for `winepath`, and returns its path."""
    return _write(path, "runner", "winepath()")


def identity() -> str:
    """Returns a hash of what every shim depends on: this interpreter and its import paths."""
    return cache.digest(sys.executable, _import_paths())


def render(template: str, **values: str) -> str:
    """Returns the text of a file in `templates`, with its `$name` placeholders filled in."""
    return Template((TEMPLATES / template).read_text(encoding="utf-8")).substitute(values)


def _write_gnu_tools(folder: Path, settings: LinkerConfig, file: str) -> Tools:
    config, platform = settings.config, settings.toolchain.platform
    provided = settings.toolchain.build_tools()
    programs, nothing = provided.programs, write_forwarder(folder / "nothing", _NOTHING, {})
    linker = str(_write(folder / "target-link", "linker", f"main({file})"))
    calls = {
        "cc": ("compiler", f"main({config!a}, False, {linker!a})"),
        "c++": ("compiler", f"main({config!a}, True, {linker!a})"),
        "ar": ("archiver", f"main({programs['ar']!a}, {config.environment!a})"),
    }
    is_macho = platform.binary_format == "macho"
    stand_ins = {
        # Given this machine's linker for macOS, libtool would link as for GNU ld.
        "ld": calls["cc"] if is_macho else ("mingw_ld", "main()"),
        "nm": ("nm", f"main({'_' * is_macho!a})"),
        "windres": ("windres", f"main({config!a}, {programs.get('rc')!a}, {platform.arch!a})"),
    }
    others = {
        name: _write(folder / _file_name(name), *stand_ins[name]) if name in stand_ins else nothing
        for name in provided.lacking
    }
    for name in programs.keys() - {"ar", "rc"}:
        others[name] = write_forwarder(
            folder / _file_name(name), programs[name], config.environment
        )
    cc, cxx, ar = (_write(folder / name, *call) for name, call in calls.items())
    return Tools(cc, cxx, ar, others.pop("ranlib"), nothing, others)


def _write_msvc_tools(folder: Path, settings: LinkerConfig, file: str) -> Tools:
    programs = settings.toolchain.build_tools().programs
    compiler, linker, librarian = programs

    def as_one_program(name: str) -> Path:
        first, *rest = programs[name]
        environment = settings.config.environment
        return write_forwarder(folder / name, programs[name], environment) if rest else Path(first)

    recorder = _write(folder / linker, "msvc_linker", f"main({file}, {programs[linker]!a})")
    cl, nothing = as_one_program(compiler), write_forwarder(folder / "nothing", _NOTHING, {})
    return Tools(cl, cl, as_one_program(librarian), nothing, nothing, {"link": recorder})


_NOTHING = (sys.executable, "-ISc", "")
_WRITERS: Mapping[Syntax, Callable[[Path, LinkerConfig, str], Tools]] = {
    "gnu": _write_gnu_tools,
    "msvc": _write_msvc_tools,
}


def _file_name(tool: str) -> str:
    """Returns the file name of a tool's shim.

    The shims' folder goes on PATH, where it must not hide the `ld` and `nm` that this machine's own
    compiler runs.
    """
    return f"target-{tool}" if tool in ("ld", "nm") else tool


def write_forwarder(path: Path, program: Sequence[str], env: Mapping[str, str | None]) -> Path:
    """Writes a shim that runs `program` with the variables `env`, and returns its path."""
    return _write(path, "system", f"forward({tuple(program)!a}, {dict(env)!a})")


def _import_paths() -> list[str]:
    """Returns the folders that a shim puts on `sys.path`.

    A shim starts without `site`, which is slow, and whose result a cleared environment would
    change.
    """
    homes = (str(Path(str(module.__file__)).parents[1]) for module in (filelock, elftools))
    sites = (path for path in sys.path if path.endswith("-packages"))
    return list(dict.fromkeys((str(PACKAGE_DIR.parent), *homes, *sites)))


def _write(path: Path, module: str, call: str, imports: str = "") -> Path:
    """Writes a shim that evaluates `call` in the shim module `module`, and returns its path.

    A shim that is already right is left untouched, because build systems watch their tools.
    """
    paths = ascii(_import_paths())
    script = render("shim.py.in", paths=paths, module=module, call=call, imports=imports)
    shim = path.with_name(f"{path.name}.exe") if sys.platform == "win32" else path

    def stamp() -> Path:
        """Returns the marker that says that the shim's present bytes were made from `script`."""
        made = cache.digest(script, sys.executable, digests.read_digest(shim))
        return path.with_name(f".{path.name}.{made}")

    if not (os.access(shim, os.R_OK | os.X_OK) and stamp().exists()):
        path.parent.mkdir(parents=True, exist_ok=True)
        for earlier in path.parent.glob(f".{path.name}.*"):
            earlier.unlink()
        from distlib.scripts import ScriptMaker

        maker = ScriptMaker(None, str(path.parent))
        maker.variants, maker.clobber, maker.set_mode = {""}, True, True
        maker.script_template = script.replace("%", "%%")
        maker.make(f"{path.name} = unused:unused", {"interpreter_args": ["-IS"]})
        stamp().touch()
    return shim
