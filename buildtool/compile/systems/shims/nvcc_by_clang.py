"""Carries out an nvcc command with clang: compiles, links the device code, and links."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.compile.cuda import gpu_codes, separable, translation
from buildtool.compile.cuda.clang import ClangCuda
from buildtool.compile.cuda.nvcc_options import NvccError, Option, last_value
from buildtool.compile.cuda.passes import Passes, call
from buildtool.compile.systems.shims import compiler, system
from buildtool.compile.systems.shims.config import Config
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.languages import CUDA, language_of

# Projects learn about the host compiler with commands such as `nvcc .c -Xcompiler --version`.
_ASKS_HOST_COMPILER = ("--version", "-dumpversion", "-dumpfullversion", "-dumpmachine")
_OBJECTS = ("compile", "device-c", "device-w")
_GPU_FILES = ("ptx", "cubin", "fatbin")
_TEXTS = {
    "preprocess": "-E",
    "generate-dependencies": "-M",
    "generate-nonsystem-dependencies": "-MM",
}


def run(config: Config, clang: ClangCuda, library_dir: str, cxx: str, options: list[Option]) -> int:
    """Runs a parsed nvcc command with clang, and returns its exit status."""
    if any(each.name == "verbose" for each in options):
        _describe(clang.root, library_dir)
    words = translation.translate(options)
    if questions := [word for word in words.host if word in _ASKS_HOST_COMPILER]:
        return system.become([cxx], questions)
    given = compiler.own_arguments(config, words.host)
    codes = gpu_codes.requested(options, clang.supported_architectures)
    clang = clang._replace(architectures=tuple(dict.fromkeys(code.virtual for code in codes)))
    try:
        with tempfile.TemporaryDirectory(prefix="tmpxft_") as work:
            passes = Passes(clang, words, codes, translation.is_relocatable(options), Path(work))
            _Command(config, passes, library_dir, cxx, options, given).run()
    except subprocess.CalledProcessError as error:
        return error.returncode if error.returncode > 0 else 1
    return 0


@dataclass(frozen=True)
class _Command:
    config: Config
    passes: Passes
    library_dir: str
    cxx: str
    options: list[Option]
    given: list[Argument]

    def run(self) -> None:
        kinds = [each.name for each in self.options if each.name in translation.OUTPUTS]
        kind = next((each for each in kinds if each not in _OBJECTS), kinds[0] if kinds else "link")
        inputs = [each.value for each in self.given if not each.option]
        if missing := [path for path in inputs if not os.path.exists(path)]:
            raise NvccError(f"{missing[0]} does not exist. Correct its name.")
        if not inputs:
            raise NvccError("nvcc was given no input file. Name one.")
        if kind in (*_OBJECTS, *_GPU_FILES, *_TEXTS):
            if len(inputs) > 1 and last_value(self.options, "output-file"):
                raise NvccError("-o names one file, and there are several inputs. Leave it out.")
            for source in inputs:
                self._make(kind, source)
        else:
            self._link(kind)

    def _make(self, kind: str, source: str) -> None:
        if kind in _TEXTS:
            last = [_TEXTS[kind], source, "-o", last_value(self.options, "output-file") or "-"]
            clang = self.passes.clang
            if not self._is_cuda(source):
                self._call_c_family(source, last)
            elif kind == "preprocess":  # nvcc shows the device half.
                call(*clang.device_command(clang.architectures[-1], self._flags(), last))
            else:
                call(*clang.host_command(None, self._flags(), last))
        elif kind in _GPU_FILES:
            output = self._output(f"{Path(source).stem}.{kind}")
            self.passes.gpu_file(kind, source, self._flags(), output)
        else:
            self._compile(source, self._output(f"{Path(source).stem}.o"))

    def _compile(self, source: str, output: str) -> None:
        if not self._is_cuda(source):
            self._call_c_family(source, ["-c", source, "-o", output])
            return
        if self.config.folder:
            compiler.log(self.config, output, self._flags())
        self.passes.object_file(source, self._flags(), output)

    def _link(self, kind: str) -> None:
        arguments = list(self.given)
        for index, each in enumerate(arguments):
            if not each.option and (language_of(each.value) or last_value(self.options, "x")):
                # The linker's shim sets aside the objects that have such a name.
                compiled = str(self.passes.work / f"tmpxft_{index}.o")
                self._compile(each.value, compiled)
                arguments[index] = flags.input_file(compiled)
        objects = [each.value for each in arguments if not each.option]
        if kind == "lib":
            archiver = os.path.join(os.path.dirname(self.cxx), "ar")
            call([archiver], ["rcs", self._output("a.a"), *objects])
            return
        skips = any(each.name == "no-device-link" for each in self.options)
        modules = [] if skips else separable.find_modules(arguments)
        if kind == "device-link":
            separable.link(self.passes, modules, self._output("a_dlink.o"))
            return
        if modules:
            separable.link(self.passes, modules, linked := str(self.passes.work / "tmpxft_dlink.o"))
            arguments.insert(0, flags.input_file(linked))
        runtime = [] if last_value(self.options, "cudart") == "none" else ["-lcudart_static"]
        output = ["-o", self._output("")] if last_value(self.options, "output-file") else []
        words = [*flags.words_of(arguments), *output, f"-L{self.library_dir}", *runtime]
        if output and output[1].endswith(".dll") and not any("-out-implib" in w for w in words):
            # On Windows nvcc writes an import library unasked, and Meson counts on it.
            words += ["-Xlinker", f"--out-implib={output[1]}.a"]
        if any(each.name == "verbose" for each in self.options):
            shown = " ".join(_quoted(word) for word in (self.cxx, *words))
            # CMake finds the link line only if another line separates it from the settings.
            sys.stderr.write(f"#$ true\n#$ {shown}\n")
        call([self.cxx], words)

    def _flags(self) -> list[Argument]:
        own = (each for each in self.given if each.option and not each.is_only_for_linking)
        return [*own, *flags.parse(self.config.cxxflags)]

    def _call_c_family(self, source: str, last: Sequence[str]) -> None:
        language, stated = language_of(source), last_value(self.options, "x")
        is_cxx = stated == "c++" if stated else bool(language and language.is_cxx)
        kept = [
            each
            for each in self.given
            if each.option and not each.is_only_for_linking and (is_cxx or each.option != "-std=")
        ]
        words = [*(("-x", stated) if stated else ()), *last]
        if status := compiler.run(self.config, is_cxx, kept + flags.parse(words), is_last=False):
            raise subprocess.CalledProcessError(status, source)

    def _is_cuda(self, source: str) -> bool:
        stated = last_value(self.options, "x")
        return stated == "cu" if stated else language_of(source) is CUDA

    def _output(self, default: str) -> str:
        folder = last_value(self.options, "output-directory") or ""
        return os.path.join(folder, last_value(self.options, "output-file") or default)


def _describe(root: str, library_dir: str) -> None:
    """Prints the settings that `nvcc -v` would, from which CMake learns the toolkit's folders."""
    settings = {
        "TOP": root,
        "NVVMIR_LIBRARY_DIR": f"{root}/nvvm/libdevice",
        "INCLUDES": " ".join(_quoted(f"-I{root}/{name}") for name in ("include", "include/cccl")),
        "LIBRARIES": _quoted(f"-L{library_dir}"),
    }
    sys.stderr.writelines(f"#$ {name}={value}\n" for name, value in settings.items())


def _quoted(word: str) -> str:
    return f'"{word}"' if word.startswith(("-L", "-I")) else shlex.quote(word)
