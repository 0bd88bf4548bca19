"""Translates zig's own way to name a CPU, such as `-march=x86_64_v3` or `-mcpu=baseline+sse4_2`."""

import functools
import re
from collections.abc import Iterable, Mapping

from buildtool.toolchain.flags import CPU_OPTIONS, Argument, parse
from buildtool.toolchain.zig import install

# For each architecture: zig's file of names, and the option with which clang takes a CPU.
_FAMILIES = {
    "x86_64": ("x86", "-march="),
    "aarch64": ("aarch64", "-mcpu="),
    "ppc64le": ("powerpc", "-mcpu="),
    "riscv64": ("riscv", "-mcpu="),
}
_CPU = re.compile(r'\.name = "(\w+)",\s+\.llvm_name = "([^"]+)"')
_FEATURE = re.compile(r'\(Feature\.@?"?(\w+)"?\)\] = \.\{\s+\.llvm_name = "([^"]+)"')
_PLAIN_CPUS = ("baseline", "generic")
# For gcc these name a CPU with a feature. In zig's syntax they would take the feature away.
_GCC_NAMES = ("corei7-avx", "k8-sse3", "opteron-sse3", "athlon64-sse3")


def translated(arguments: Iterable[Argument], arch: str) -> list[Argument]:
    """Returns the arguments with zig's names for CPUs and features replaced by clang's flags.

    A name that zig does not know is left for clang, which knows gcc's names.
    """
    result = []
    for argument in arguments:
        is_cpu = argument.option in CPU_OPTIONS
        words = _for_clang(argument, arch) if is_cpu else _feature_switch(argument, arch)
        result += [argument] if words is None else parse(words)
    return result


def _feature_switch(argument: Argument, arch: str) -> list[str] | None:
    """Returns clang's words for a switch such as `-maes` on AArch64, or `None` for other flags.

    zig takes such switches there too, where gcc and clang have only `-march=armv8-a+aes`.
    """
    switch = re.fullmatch(r"-m(no-)?([\w.-]+)", argument.option)
    if arch != "aarch64" or not switch or switch[2] not in _names(arch)[1].values():
        return None
    return ["-Xclang", "-target-feature", "-Xclang", ("-" if switch[1] else "+") + switch[2]]


def _for_clang(argument: Argument, arch: str) -> list[str] | None:
    if arch not in _FAMILIES or argument.value in _GCC_NAMES:
        return None
    family, option = _FAMILIES[arch]
    cpus, features = _names(family)
    cpu, *changes = re.split(r"(?=[+-])", argument.value)
    if cpu not in (*cpus, *_PLAIN_CPUS) or any(each[1:] not in features for each in changes):
        return None
    if argument.option == "-mtune=":
        # The levels of x86-64 are sets of instructions, and not designs to tune for.
        is_plain = cpu in _PLAIN_CPUS or cpu.startswith("x86_64")
        return [] if is_plain else [f"-mtune={cpus[cpu]}"]
    words = [] if cpu in _PLAIN_CPUS else [option + cpus[cpu]]
    for change in changes:
        words += ("-Xclang", "-target-feature", "-Xclang", change[0] + features[change[1:]])
    return words


@functools.cache
def _names(family: str) -> tuple[Mapping[str, str], Mapping[str, str]]:
    """Returns two maps from zig's names to LLVM's: one for CPUs, and one for features."""
    text = (install.library_dir() / "std" / "Target" / f"{family}.zig").read_text("utf-8")
    return dict(_CPU.findall(text)), dict(_FEATURE.findall(text))
