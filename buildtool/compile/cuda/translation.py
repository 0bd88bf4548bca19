"""Translates nvcc's options into those of clang, `ptxas`, `nvlink` and `fatbinary`."""

# Long lists of names read best as text.
# ruff: noqa: SIM905

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from buildtool.compile.cuda import gpu_codes
from buildtool.compile.cuda.nvcc_options import UNKNOWN, NvccError, Option, split_words

# Maps each option to the flags that each tool gets for it. `{}` stands for the option's value, and
# a key of the form NAME=VALUE matches only that value. clang gets the `host` flags for both halves
# of a source, and the `device` flags for the device half only.
_TRANSLATIONS: Mapping[str, Mapping[str, str]] = {
    "define-macro": {"host": "-D{}"},
    "undefine-macro": {"host": "-U{}"},
    "include-path": {"host": "-I{}"},
    "system-include": {"host": "-isystem {}"},
    "pre-include": {"host": "-include {}"},
    "library": {"host": "-l{}"},
    "library-path": {"host": "-L{}"},
    "std": {"host": "-std={}"},
    "optimize": {"host": "-O{}"},
    "debug": {"host": "-g"},
    "profile": {"host": "-pg"},
    "shared": {"host": "-shared"},
    "no-exceptions": {"host": "-fno-exceptions"},
    "ftemplate-depth": {"host": "-ftemplate-depth={}"},
    "ftemplate-backtrace-limit": {"host": "-ftemplate-backtrace-limit={}"},
    "generate-dependencies-with-compile": {"host": "-MD"},
    "generate-nonsystem-dependencies-with-compile": {"host": "-MMD"},
    "generate-dependency-targets": {"host": "-MP"},
    "dependency-output": {"host": "-MF {}"},
    "dependency-target-name": {"host": "-MT {}"},
    "disable-warnings": {"host": "-w", "ptxas": "-w"},
    "Wno-deprecated-declarations": {"host": "-Wno-deprecated-declarations"},
    "extended-lambda": {"host": "-D__CUDACC_EXTENDED_LAMBDA__"},
    "expt-extended-lambda": {"host": "-D__CUDACC_EXTENDED_LAMBDA__"},
    "expt-relaxed-constexpr": {"host": "-D__CUDACC_RELAXED_CONSTEXPR__"},
    "default-stream=per-thread": {"host": "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1"},
    "use_fast_math": {"device": "-fgpu-approx-transcendentals"},
    "generate-line-info": {"device": "-gline-directives-only", "ptxas": "-lineinfo"},
    "device-debug": {
        "host": "-D__CUDACC_DEBUG__",
        "device": "-O0 -g --cuda-noopt-device-debug",
        "ptxas": "-g --dont-merge-basicblocks --return-at-end",
        "fatbinary": "-g",
        "nvlink": "-g",
    },
    "maxrregcount": {"ptxas": "-maxrregcount={}"},
    "resource-usage": {"ptxas": "-v"},
    "compress-mode": {"fatbinary": "--compress-mode={}"},
    "no-compress": {"fatbinary": "--compress=false"},
}
# The value of each of these options is a piece of a tool's command line, which nvcc would hand to a
# shell. An entry names the tool, and the words to put before each word of the value.
_PASSED_ON: Mapping[str, tuple[str, tuple[str, ...]]] = {
    "compiler-options": ("host", ()),
    "linker-options": ("host", ("-Xlinker",)),
    "ptxas-options": ("ptxas", ()),
    "nvlink-options": ("nvlink", ()),
    "fatbin-options": ("fatbinary", ()),
}
# These options are accepted and ignored. They control nvcc's diagnostics, its optimizer or its own
# files, and none changes what a program does.
_WITHOUT_EFFECT = """
    objdir-as-tempdir compiler-bindir allow-unsupported-compiler archiver-binary archive-options
    use-local-env force-cl-env-setup optimization-info Ofast-compile dopt dlink-time-opt lto
    gen-opt-lto no-host-device-initializer-list no-host-device-move-forward machine=64 m64
    static-global-template-stub device-entity-has-hidden-visibility forward-unknown-opts
    forward-unknown-to-host-compiler forward-unknown-to-host-linker threads split-compile
    split-compile-extended fdevice-time-trace keep keep-dir save-temps time input-drive-prefix
    dependency-drive-prefix drive-prefix extra-device-vectorization default-stream=legacy
    default-stream=null source-in-ptx restrict Wreorder Wdefault-stream-launch Werror
    Wmissing-launch-bounds Wext-lambda-captures-this Wno-deprecated-gpu-targets diag-error
    display-error-number no-display-error-number diag-suppress diag-warn brief-diagnostics
    jump-table-density frandom-seed jobserver device-stack-protector=false target-directory
    libdevice-directory dont-use-profile cudadevrt options-file verbose
    """.split()
_FRONT_END_DIAGNOSTICS = ("--diag_", "--display_error", "--no_display", "--error_", "--brief_")
OUTPUTS = """
    compile device-c device-w device-link link lib ptx cubin fatbin preprocess
    generate-dependencies generate-nonsystem-dependencies
    """.split()
"""The options that choose what kind of file a command produces."""
# These options need no translation, because the code that carries out a command reads them itself.
_READ_ELSEWHERE = (
    *(*OUTPUTS, *gpu_codes.OPTIONS, "output-file", "output-directory", "no-device-link"),
    *("x=cu", "x=c", "x=c++", "cudart"),
)
# Without `CUB_DISABLE_CDP`, Thrust and CUB would launch kernels from the device, which clang cannot
# build.
_RELOCATABLE_MACROS = ("-D__CUDACC_RDC__", "-DCUB_DISABLE_CDP")
_SWITCHES = ("ftz", "prec-div", "prec-sqrt", "fmad", "relocatable-device-code")


class Translation(NamedTuple):
    """The flags for each tool that takes part in carrying out an nvcc command."""

    host: list[str]
    """clang's flags in gcc's syntax, with the input files in their original positions."""
    device: list[str]
    """Further flags that clang gets for the device half only."""
    ptxas: list[str]
    nvlink: list[str]
    fatbinary: list[str]


def translate(options: Sequence[Option]) -> Translation:
    """Returns the flags that each tool needs to do what nvcc would do with `options`.

    Raises `NvccError` for an option that changes the result and has no equivalent in clang.
    """
    words: dict[str, list[str]] = {tool: [] for tool in Translation._fields}
    for option in options:
        for value in option.values or ("",):
            for tool, added in _translated(option, value).items():
                words[tool] += added
    words["host"] += _RELOCATABLE_MACROS if is_relocatable(options) else ()
    words["device"] += _arithmetic(options)
    words["ptxas"] += [] if _switch(options, "fmad", default=True) else ["--fmad=false"]
    return Translation(**words)


def is_relocatable(options: Sequence[Option]) -> bool:
    """Returns whether the command makes relocatable device code, which needs a device link."""
    implied = any(each.name == "device-c" for each in options)
    return _switch(options, "relocatable-device-code", default=implied)


def _translated(option: Option, value: str) -> Mapping[str, list[str]]:
    """Returns the words that one value of an option adds to each tool's command."""
    keys = (option.name, f"{option.name}={value}")
    if option.name in ("", UNKNOWN):
        return {"host": [value]}
    if option.name in _PASSED_ON:
        tool, before = _PASSED_ON[option.name]
        return {tool: [part for word in split_words(value) for part in (*before, word)]}
    for key in filter(_TRANSLATIONS.__contains__, keys):
        return {
            tool: [word.replace("{}", value) for word in text.split()]
            for tool, text in _TRANSLATIONS[key].items()
        }
    is_diagnostic = option.name == "cudafe-options" and all(
        word.startswith(_FRONT_END_DIAGNOSTICS) for word in value.split() if word.startswith("-")
    )
    if is_diagnostic or not set(keys).isdisjoint((*_WITHOUT_EFFECT, *_READ_ELSEWHERE, *_SWITCHES)):
        return {}
    raise NvccError(
        f"clang cannot honour nvcc's option {option.spelling}. Leave it out. Only a Linux build"
        " can use nvcc itself."
    )


def _arithmetic(options: Sequence[Option]) -> list[str]:
    """Returns the flags that give device code the floating-point behaviour it has with nvcc.

    clang's defaults differ from nvcc's, so every setting is stated, even if no option names it.
    """
    is_fast = any(each.name == "use_fast_math" for each in options)
    flushes = _switch(options, "ftz", default=is_fast)
    divides_exactly = _switch(options, "prec-div", default=not is_fast)
    # Levels 0, 1 and 2 select the PTX instructions div.approx, div.full and div.rn.
    division = 2 if divides_exactly else int(not is_fast)
    is_root_exact = _switch(options, "prec-sqrt", default=not is_fast)
    return [
        f"-f{'' if flushes else 'no-'}gpu-flush-denormals-to-zero",
        f"-ffp-contract={'fast' if _switch(options, 'fmad', default=True) else 'off'}",
        *("-mllvm", f"-nvptx-prec-divf32={division}"),
        *("-mllvm", f"-nvptx-prec-sqrtf32={int(is_root_exact)}"),
        # libdevice, NVIDIA's math library, reads these settings to choose its implementations.
        *("-mllvm", f"-nvvm-reflect-add=__CUDA_PREC_SQRT={int(is_root_exact)}"),
        *("-mllvm", f"-nvvm-reflect-add=__CUDA_PREC_DIV={int(divides_exactly)}"),
    ]


def _switch(options: Sequence[Option], name: str, *, default: bool) -> bool:
    """Returns the last value given to a true-or-false option, or `default` if it is absent."""
    for option in reversed(options):
        if option.name == name:
            if option.values[0] not in ("true", "false", "1", "0"):
                raise NvccError(f"{option.spelling} takes true or false. Correct it.")
            return option.values[0] in ("true", "1")
    return default
