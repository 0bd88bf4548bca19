"""An installed gcc or clang."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import process
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Compiler, Words
from buildtool.toolchain.gnu_style import GnuStyle
from buildtool.toolchain.model import BuildTools, Link
from buildtool.toolchain.running import run_tool
from buildtool.toolchain.system.installed import Installed

# In a link, these add start-up code that makes the whole process flush subnormal numbers to zero.
_CHANGES_THE_PROCESS = {
    **dict.fromkeys(("-ffast-math", "-funsafe-math-optimizations", "-mdaz-ftz"), ()),
    **dict.fromkeys(("-mpc32", "-mpc64", "-mpc80"), ()),
    "-Ofast": ("-O3",),
}
_PRIVATE_LIBRARIES = "libstdc++.a:libgcc.a:libgcc_eh.a:libc++.a:libc++abi.a:libunwind.a"


@dataclass(frozen=True)
class GnuToolchain(Installed, GnuStyle):
    """The `Toolchain` for an installed compiler that takes gcc's flags."""

    ranlib: Words

    compiles_cuda = False

    @property
    def hosts_nvcc(self) -> bool:
        return self.platform.system == "linux"

    def compiler(self, *, is_cxx: bool) -> Compiler:
        program, *own = self.cxx if is_cxx else self.cc
        # LTO is turned off outside ELF. Only an ELF linker can limit the exports without being told
        # each symbol that an object has.
        without_lto = () if self.platform.binary_format == "elf" else (("-flto", ()),)
        return Compiler((*self.launcher, program, *own), self._cflags, (), without_lto)

    def archive(self, objects: Sequence[Path], output: Path) -> None:
        words = ["qcs", output.name, *map(str, objects)]
        what = f"making {output.name}"
        run_tool(self.ar, words, what=what, cwd=output.parent, env=self.environment)

    def link(self, link: Link) -> process.Finished:
        program, *own = self.cxx if link.is_cxx else self.cc
        given = flags.words_of(each for each in link.arguments if not flags.is_native(each))
        words = [*own, *self._cflags, *given, "-o", str(link.output)]
        if "-r" not in given:
            words += self._ldflags
        if "-shared" in given or "-dynamiclib" in given:
            words = [new for word in words for new in _CHANGES_THE_PROCESS.get(word, [word])]
        # The first words may be meant for a wrapper, which reads no response file, so they stay on
        # the command line.
        start, rest = [program, *words[: len(own)]], words[len(own) :]
        what = f"linking {link.output.name}"
        return run_tool(start, rest, what=what, cwd=link.cwd, env=self.environment, check=False)

    def library_candidates(self, name: str) -> Iterable[Path]:
        asking = [*self.cc, f"-print-file-name={name}"]
        answer = process.run(asking, what=f"looking for {name}", env=self.environment)
        path = Path(answer.stdout.strip())
        return [*([path] if path.is_absolute() else []), *super().library_candidates(name)]

    def build_tools(self) -> BuildTools:
        return BuildTools("gnu", {"ar": self.ar, "ranlib": self.ranlib})

    @property
    def _cflags(self) -> Words:
        is_macos = self.platform.system == "macos"
        oldest = (f"-mmacosx-version-min={self.platform.minimum}",) if is_macos else ()
        return (*self.platform.toolchain.cflags, *oldest)

    @property
    def _ldflags(self) -> list[str]:
        # A platform file's other link flags are meant for zig.
        words = [flag for flag in self.platform.toolchain.ldflags if flag.startswith("-Wl,")]
        if self.platform.binary_format == "elf":
            words += (f"-Wl,-z,max-page-size={self.platform.page_size}", "-Wl,--as-needed")
            words += (f"-Wl,--exclude-libs,{_PRIVATE_LIBRARIES}", "-lm", "-lpthread", "-ldl")
        return [*self.ldflags, *words]
