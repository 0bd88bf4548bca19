"""Microsoft's cl, and clang-cl."""

import codecs
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache, process
from buildtool.base.errors import UnsupportedError
from buildtool.toolchain.compiler import Compiler, Words
from buildtool.toolchain.flags import Argument, input_file
from buildtool.toolchain.model import BuildTools, Link
from buildtool.toolchain.system.installed import Installed

# The gcc-style options that buildtool itself puts into a link, each with Microsoft's equivalent.
_FOR_THE_LINKER: Mapping[str, Words] = {
    "-L": ("-libpath:{}",),
    "-Wl,out-implib": ("-implib:{}",),
    "-shared": (),
    "-s": (),
    "-Wl,build-id": (),
    "-Wl,pdb": ("-debug", "-opt:ref", "-pdb:{}", "-pdbaltpath:%_PDB%"),
    "-fopenmp": (),
}


@dataclass(frozen=True)
class MsvcToolchain(Installed):
    """The `Toolchain` for an installed compiler that takes Microsoft's flags."""

    hosts_nvcc = True
    compiles_cuda = False

    def compiler(self, *, is_cxx: bool) -> Compiler:
        program = (*self.launcher, *(self.cxx if is_cxx else self.cc))
        return Compiler(program, replacements=(("-fopenmp ", ("-openmp",)), ("-fwrapv ", ())))

    def release_flags(self, *, is_cxx: bool, is_program: bool) -> list[str]:
        # Python brings the DLL of Microsoft's runtime for libraries, but not for programs.
        runtime = "-MT" if is_program else "-MD"
        return ["-nologo", "-O2", runtime, "-utf-8", "-Brepro", "-DNDEBUG", *["-EHsc"] * is_cxx]

    def debug_flags(self, *, is_optimized: bool) -> list[str]:
        return ["-Z7", *([] if is_optimized else ["-Od", "-UNDEBUG"])]

    def file_flags(self, source: Path, output: Path, *, is_cxx: bool) -> list[Argument]:
        words = ("-c", f"-T{'p' if is_cxx else 'c'}{source}", f"-Fo{output}")
        return [Argument("-c", "", words)]

    def path_flags(self, labels: Mapping[Path, str]) -> list[str]:
        return []

    def archive(self, objects: Sequence[Path], output: Path) -> None:
        words = ["-nologo", f"-out:{output.name}", *map(str, objects)]
        self._run(self.ar, words, [], f"making {output.name}", output.parent, check=True)

    def link(self, link: Link) -> process.Finished:
        inputs, options = list[str](), ["-Brepro", *self.ldflags]
        for argument in link.arguments:
            is_file = argument == input_file(argument.value) and os.path.isfile(argument.value)
            if argument.option in _FOR_THE_LINKER:
                options += (w.format(argument.value) for w in _FOR_THE_LINKER[argument.option])
            elif is_file and argument.value.endswith(".def"):
                options.append(f"-DEF:{argument.value}")
            else:
                (inputs if is_file else options).extend(argument.words)
        is_library = any(argument.option == "-shared" for argument in link.arguments)
        program = (*self.cc, "-nologo", *["-LD"] * is_library, f"-Fe{link.output}")
        what = f"linking {link.output.name}"
        return self._run(program, inputs, ["-link", *options], what, link.cwd, check=False)

    def build_tools(self) -> BuildTools:
        # Build systems know the compiler by its name, and call its linker themselves.
        is_clang = not any(Path(word).stem.lower() == "cl" for word in self.cc)
        compiler, linker = ("clang-cl", "lld-link") if is_clang else ("cl", "link")
        programs = {compiler: self.cc, linker: (self._find(linker), *self.ldflags), "lib": self.ar}
        return BuildTools("msvc", programs, static_library_file="{}.lib")

    def _find(self, name: str) -> str:
        """Finds the linker `name`.

        It looks beside the compiler first, because Git for Windows puts an unrelated `link` on
        PATH.
        """
        compiler = Path(self.cc[0])
        path = self.environment.get("PATH") or os.environ.get("PATH", "")
        found = shutil.which(name, path=f"{compiler.parent}{os.pathsep}{path}")
        if found is None:
            raise UnsupportedError(
                f"found no {name} to go with {compiler}", hint="install it, or put it on PATH."
            )
        return found

    def _run(
        self, program: Words, files: list[str], last: list[str], what: str, cwd: Path, check: bool
    ) -> process.Finished:
        with cache.scratch() as work:
            (work / "files.rsp").write_bytes(response_file(files))
            command = [*program, f"@{work / 'files.rsp'}", *last]
            return process.run(command, what=what, cwd=cwd, env=self.environment, check=check)


def response_file(words: Sequence[str]) -> bytes:
    """Returns the content of a response file for Microsoft's tools.

    It is UTF-16 with a byte order mark, because they read a file without one in the machine's own
    code page.
    """
    lines = "".join(f"{subprocess.list2cmdline([word])}\r\n" for word in words)
    return codecs.BOM_UTF16_LE + lines.encode("utf-16-le", "surrogatepass")
