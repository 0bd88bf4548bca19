"""The shims in front of the programs in the CUDA toolkit's `bin`.

NVIDIA's programs write the paths that they are given into the GPU code. These shims keep that code
the same in every folder.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Mapping

from buildtool.compile.systems.shims import system

SHIM = "BUILDTOOL_NVCC"
"""The variable that names the build's own `nvcc` shim."""
PATH_LABELS = "BUILDTOOL_PATH_LABELS"
"""The variable with the host compiler's `-ffile-prefix-map` flags, one on each line."""

_SOURCE_LINE = re.compile(rb'(?m)^(\s*\.file\s+\d+\s+")([^"\n]*)".*$')
_UNPRINTABLE = re.compile(rb'[^ -~]|["\\]')


def main(name: str, real: str) -> int:
    """Runs the toolkit's program `name`, whose real file is `real`, through its stand-in."""
    return _STAND_INS[name](real, sys.argv[1:])


def _nvcc(real: str, words: list[str]) -> int:
    return system.become([os.environ.get(SHIM, real)], words)


def _front_end(real: str, words: list[str]) -> int:
    """Runs cudafe++ or cicc with a reproducible module id, and relabels the paths in any PTX.

    The id goes into the names of the module's private kernels. The first front end to run would
    make it from the file's path, and at times its own process id, so we make it from the content.
    """
    if "--gen_module_id_file" in words:
        words.remove("--gen_module_id_file")
        with open(_value(words, "--orig_src_path_name"), "rb") as source:
            digest = hashlib.sha256(source.read()).hexdigest()[:16]
        with open(_value(words, "--module_id_file_name"), "w", encoding="ascii") as file:
            file.write(f"_{digest}_cu")
    status = system.call([real], words)
    if not status and "-o" in words and (output := _value(words, "-o")).endswith(".ptx"):
        with open(output, "r+b") as ptx:
            text = _SOURCE_LINE.sub(lambda line: line[1] + _labelled(line[2]) + b'"', ptx.read())
            ptx.seek(0)
            ptx.write(text)
            ptx.truncate()
    return status


def _labelled(escaped: bytes) -> bytes:
    """Applies the prefix maps to a path from PTX, which is written with C's escapes.

    As with the host compiler, the last map that matches wins.
    """
    path = escaped.decode("unicode_escape").encode("latin-1")
    for flag in reversed(os.fsencode(os.environ.get(PATH_LABELS, "")).splitlines()):
        folder, _, label = flag.removeprefix(b"-ffile-prefix-map=").rpartition(b"=")
        if flag.startswith(b"-ffile-prefix-map=") and path.startswith(folder + b"/"):
            return _UNPRINTABLE.sub(lambda b: b"\\%03o" % b[0][0], label + path[len(folder) :])
    return escaped


def _fatbinary(real: str, words: list[str]) -> int:
    return system.become([real], [word for word in words if not word.startswith("--ident=")])


def _nvlink(real: str, words: list[str]) -> int:
    """Runs nvlink with the device runtime given as a file, instead of by `-L` and `-l`.

    nvlink records its options in its output, but not its files. Of our libraries, only the device
    runtime has GPU code.
    """
    root = os.path.dirname(os.path.dirname(real))
    dropped = (f"-L{root}/", "-lcudadevrt", "-lcudart")
    kept = [word for word in words if not word.startswith(dropped)]
    runtime = os.path.join(root, "lib64/libcudadevrt.a")
    wanted = "-lcudadevrt" in words and os.path.getsize(runtime) > len("!<arch>\n")
    return system.become([real], [*kept, *[runtime] * wanted])


def _value(words: list[str], option: str) -> str:
    return words[words.index(option) + 1]


_STAND_INS: Mapping[str, Callable[[str, list[str]], int]] = {
    "nvcc": _nvcc,
    "cudafe++": _front_end,
    "cicc": _front_end,
    "fatbinary": _fatbinary,
    "nvlink": _nvlink,
}
