"""Reads which GPU code an nvcc command asks for, with `-arch`, `-code` and `-gencode`."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from buildtool.compile.cuda.nvcc_options import NvccError, Option, last_value

OPTIONS = ("gpu-architecture", "gpu-code", "generate-code")
FROM_DRIVER = ("__assertfail", "free", "malloc", "vprintf")
"""The functions that the GPU's driver supplies when it loads PTX."""

_NAME = re.compile(r"(sm|compute|lto)_(\d+[af]?)", re.ASCII)
_GENCODE = re.compile(r"arch=(\w+),code=([\w,]+)|code=([\w,]+),arch=(\w+)", re.ASCII)


class GpuCode(NamedTuple):
    """One piece of code in a fat binary: either PTX, or machine code assembled from PTX."""

    virtual: str
    """The architecture that the source is compiled for, such as "80" or "90a"."""
    real: str | None
    """The architecture that the PTX is assembled for, or `None` for the PTX itself."""


def is_chosen(options: Sequence[Option]) -> bool:
    """Returns whether the command names any GPU architecture.

    `native` does not count, because a wheel has to run on other machines' GPUs.
    """
    return any(each.name in OPTIONS and each.values != ("native",) for each in options)


def without_native(options: Iterable[Option]) -> list[Option]:
    """Returns the options without those that ask for this machine's GPU, such as `-arch=native`."""
    return [each for each in options if not (each.name in OPTIONS and each.values == ("native",))]


def requested(options: Sequence[Option], supported: Callable[[], list[int]]) -> list[GpuCode]:
    """Returns each piece of GPU code that the options ask for, without duplicates.

    `supported` lists every architecture of the toolkit. It is called only to expand `-arch=all` and
    `-arch=all-major`.
    """
    codes = []
    for text in (value for each in options if each.name == OPTIONS[2] for value in each.values):
        found = _GENCODE.fullmatch(re.sub(r"""[\[\]"'\\ ]""", "", text))
        if found is None:
            raise NvccError(f"cannot read -gencode {text}. Write arch=compute_80,code=sm_80.")
        codes += _codes(found[1] or found[4], (found[2] or found[3]).split(","))
    named = [value for each in options if each.name == OPTIONS[1] for value in each.values]
    architecture = last_value(options, OPTIONS[0])
    if architecture in ("all", "all-major"):
        numbers = sorted(supported())
        chosen = [n for n in numbers if architecture == "all" or n % 10 == 0 or n == numbers[0]]
        codes += (GpuCode(str(number), str(number)) for number in chosen)
        codes.append(GpuCode(str(numbers[-1] // 10 * 10), None))
    elif architecture:
        both = [architecture, f"compute_{_split(architecture)[1]}"]
        codes += _codes(architecture, [name.strip('[]"') for name in named] or both)
    elif named:
        raise NvccError("-code needs an architecture to compile for. Add -arch.")
    return list(dict.fromkeys(codes))


def cuda_arch(virtual: str) -> int:
    """Returns the value of `__CUDA_ARCH__` for an architecture, such as 900 for "90a"."""
    return int(virtual.rstrip("af")) * 10


def _codes(architecture: str, names: Iterable[str]) -> list[GpuCode]:
    virtual = _split(architecture)[1]
    return [GpuCode(virtual, None if kind == "compute" else n) for kind, n in map(_split, names)]


def _split(name: str) -> tuple[str, str]:
    """Splits a name such as `sm_80` into its kind and its architecture."""
    if found := _NAME.fullmatch(name):
        return found[1], found[2]
    raise NvccError(f"'{name}' is no GPU architecture. Write a name such as sm_80 or compute_80.")
