"""The embedded toolchain, for one platform."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from buildtool.base import cache, process
from buildtool.base.components import Component
from buildtool.base.dependency import Dependency
from buildtool.base.platforms import BinaryFormat, Platform
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Compiler, Words
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.gnu_style import GnuStyle
from buildtool.toolchain.libraries import names_cxx_library, with_libraries_found
from buildtool.toolchain.model import BuildTools, Link
from buildtool.toolchain.zig import (
    clang,
    cpu_names,
    elf_link,
    gcc_flags,
    install,
    lto,
    macho_link,
    pe_link,
)
from buildtool.toolchain.zig.runtime import building, cxx, helpers, linux, macos, notices, windows


@dataclass(frozen=True)
class _Format:
    """The parts of the toolchain that differ between ELF, PE and Mach-O."""

    link: Callable[[Platform, Link, Sequence[Path]], process.Finished]
    prepare: Callable[[Platform], object]
    tools: Mapping[str, str]
    """The name of each further binary tool, with the zig subcommand that does its work."""
    lacking: tuple[str, ...]
    version: str = f"LLD {install.LLVM_VERSION} (compatible with GNU linkers)"
    """Build systems choose their flags by this answer to `-Wl,--version`."""


_FORMATS: Mapping[BinaryFormat, _Format] = {
    "elf": _Format(elf_link.link, linux.runtime, {"ld": "ld.lld"}, ()),
    "pe": _Format(
        pe_link.link, windows.runtime, {"dlltool": "dlltool", "rc": "rc"}, ("ld", "nm", "windres")
    ),
    "macho": _Format(macho_link.link, macos.helpers, {}, ("ld", "nm"), f"zig ld {install.VERSION}"),
}


@dataclass(frozen=True)
class ZigToolchain(GnuStyle):
    """The `Toolchain` that cross-compiles with zig's clang, linkers and runtime sources."""

    platform: Platform
    launcher: str | None = None
    cxx_library: Dependency | None = None
    """The C++ library to use, or `None` for zig's libc++."""

    description = f"zig {install.VERSION}"
    compiles_cuda = True

    @functools.cached_property
    def identity(self) -> str:
        return f"{self.description} {cache.digest(self.platform, self.cxx_library)}"

    @property
    def environment(self) -> Mapping[str, str | None]:
        # ccache sees only a small wrapper script, whose text and time don't identify the compiler.
        known = {"CCACHE_COMPILERTYPE": "clang", "CCACHE_COMPILERCHECK": f"string:{self.identity}"}
        return {**install.shared_environment(), **(known if self.launcher else {})}

    @property
    def hosts_nvcc(self) -> bool:
        return self.platform.system == "linux"

    def compiler(self, *, is_cxx: bool) -> Compiler:
        return self._cxx if is_cxx else self._c

    def recipe_flags(self, arguments: Iterable[Argument]) -> list[Argument]:
        return cpu_names.translated(arguments, self.platform.arch)

    def archive(self, objects: Sequence[Path], output: Path) -> None:
        building.archive(self.platform, objects, output)

    def prepare(self, *, is_cxx: bool) -> None:
        self._format.prepare(self.platform)
        if is_cxx:
            self._cxx_libraries()

    def link(self, link: Link) -> process.Finished:
        arguments = [*link.arguments, *flags.parse(self.platform.toolchain.ldflags)]
        options = {argument.option for argument in arguments}
        if "-Wl,v" in options and options.isdisjoint(("", "-l")):
            return process.Finished(0, f"{self._format.version}\n", "")
        libraries = []
        if any(each.option == "-fsanitize=" and "undefined" in each.value for each in arguments):
            libraries.append(helpers.sanitizer(self.platform))
        is_implied = link.is_cxx and options.isdisjoint(("-nostdlib", "-nodefaultlibs"))
        needs_cxx = is_implied or any(map(names_cxx_library, arguments))
        with cache.scratch() as work:
            link = replace(link, arguments=self.native_objects(self._found(arguments, link), work))
            if needs_cxx and not options & {"-nostdlib++", "-r"}:
                # Try a program without the C++ runtime before building that. CMake tests the C++
                # compiler in many C projects, which never need the runtime.
                if "-shared" not in options and not self._has_cxx_library():
                    finished = self._format.link(self.platform, link, libraries)
                    if not finished.returncode:
                        return finished
                libraries += self._cxx_libraries()
            return self._format.link(self.platform, link, libraries)

    def native_objects(self, arguments: Sequence[Argument], work: Path) -> list[Argument]:
        if self.platform.binary_format == "elf":
            return list(arguments)
        return lto.compile_bitcode(replace(self, launcher=None), arguments, work)

    def exportable_cxx_library(self) -> Path:
        own = self.cxx_library
        return own.libraries[0] if own else cxx.exportable_library(self.platform)

    def with_cxx_library(self, library: Callable[[], Dependency]) -> "ZigToolchain":
        return replace(self, cxx_library=library())

    def components(self, *, is_cxx: bool) -> tuple[Component, ...]:
        of_cxx = self.cxx_library.components if self.cxx_library else notices.of_libcxx()
        return (*notices.of_c_runtime(self.platform), *(of_cxx if is_cxx else ()))

    def library_candidates(self, name: str) -> Iterable[Path]:
        return ()

    def build_tools(self) -> BuildTools:
        tools = {"ar": "ar", "ranlib": "ranlib", **self._format.tools}
        return BuildTools(
            "gnu",
            {name: (install.executable(), command) for name, command in tools.items()},
            lacking=("strip", "install_name_tool", *self._format.lacking),
            is_self_contained=True,
            # libtool refuses to build a DLL that needs a library it cannot find, and our import
            # libraries are only made on demand.
            variables={"lt_cv_deplibs_check_method": "pass_all"},
        )

    @property
    def _format(self) -> _Format:
        return _FORMATS[self.platform.binary_format]

    @functools.cached_property
    def _c(self) -> Compiler:
        return self._for_projects(clang.compiler(self.platform, is_cxx=False), "clang")

    @functools.cached_property
    def _cxx(self) -> Compiler:
        headers: Words | None = self.cxx_library.cflags if self.cxx_library else None
        compiler = clang.compiler(self.platform, is_cxx=True, cxx_flags=headers)
        return self._for_projects(compiler, "clang++")

    def _for_projects(self, compiler: Compiler, name: str) -> Compiler:
        compiler = gcc_flags.for_projects(compiler, self.platform)
        if self.launcher is None:
            return compiler
        program = (self.launcher, clang.as_one_program(compiler.program, name))
        return compiler._replace(program=program)

    def _cxx_libraries(self) -> tuple[Path, ...]:
        return self.cxx_library.libraries if self.cxx_library else (cxx.library(self.platform),)

    def _has_cxx_library(self) -> bool:
        return bool(self.cxx_library) or cxx.is_built(self.platform)

    def _found(self, arguments: Sequence[Argument], link: Link) -> list[Argument]:
        """Returns the arguments with `-l` options resolved, and every input's path made absolute.

        For ELF they are unchanged, because that linker finds its libraries by itself.
        """
        if self.platform.binary_format == "elf":
            return list(arguments)
        found = with_libraries_found(arguments, link.cwd, self.platform.binary_format)
        return [each if each.option else flags.input_file(link.cwd / each.value) for each in found]
