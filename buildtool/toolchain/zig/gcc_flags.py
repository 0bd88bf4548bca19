"""Replaces the flags that only gcc takes, or takes in another sense, with flags for clang.

Each entry pairs a flag's prefix with its replacement, and the first entry that matches counts. A
prefix that ends in a space matches only the whole flag.
"""

# Long lists of names read best as text.
# ruff: noqa: SIM905

from collections.abc import Iterator, Mapping

from buildtool.base.platforms import Platform
from buildtool.toolchain.compiler import Compiler, Words

Replacement = tuple[str, Words]

# These steer gcc's optimizer or its diagnostics. None changes what a correct program does.
_ONLY_TUNE_GCC = """
    tree- ipa- ira- graphite loop-nest- loop-block loop-strip-mine loop-unroll-and-jam var-tracking
    lto-partition lto-compression lto-odr fat-lto-objects use-linker-plugin gnu-unique
    devirtualize-at vect-cost-model simd-cost-model lifetime-dse aggressive-loop conserve-stack
    predictive-commoning sched- split-loops split-paths crossjumping toplevel-reorder
    allow-store-data-races partial-inlining code-hoisting reorder-blocks- reorder-functions
    guess-branch-probability if-conversion optimize-strlen cse- dce dse peephole thread-jumps
    isolate-erroneous-paths shrink-wrap stack-reuse printf-return-value declone-ctor-dtor
    enforce-eh-specs implicit-inline-templates keep-inline-dllexport strict-volatile-bitfields
    opt-info analyzer diagnostics-show-caret diagnostics-urls diagnostics-plain-output
    track-macro-expansion canonical-system-headers concepts constexpr-loop-limit
    ext-numeric-literals
    """.split()
_ONLY_TUNE_X86 = """
    avx256-split- accumulate-outgoing-args align-stringops stringop-strategy align-data=
    """.split()
_VECTORIZERS = [f"-f{no}tree-{kind}vectorize" for no in ("", "no-") for kind in ("", "slp-")]
# With gcc these change what a program does, but clang accepts them and does nothing. Each is
# replaced by an option that clang does not know, so that the compile fails.
_REFUSED = """
    -funsigned-bitfields -fno-signed-bitfields -fnon-call-exceptions -fsingle-precision-constant
    """.split()
_HARDENED = "_LIBCPP_HARDENING_MODE"
_FOR_EVERY_TARGET: tuple[Replacement, ...] = (
    *((flag, (f"--clang-cannot-honour={flag}",)) for flag in _REFUSED),
    # Without the two extra flags, the sanitizer's reports would hold this machine's paths, and a
    # DLL would ask for clang's own runtime.
    (
        "-fsanitize=",
        ("-fsanitize={}", "-fsanitize-undefined-strip-path-components=-1", "-fno-rtlib-defaultlib"),
    ),
    (
        "-D_GLIBCXX_ASSERTIONS",
        ("-D_GLIBCXX_ASSERTIONS{}", f"-U{_HARDENED}", f"-D{_HARDENED}={_HARDENED}_FAST"),
    ),
    ("-Ofast", ("-O3", "-ffast-math")),
    *((f"-O{level}", ("-O3",)) for level in range(4, 10)),
    # The number says how many processes gcc may use.
    *((f"-flto={digit}", ("-flto",)) for digit in range(1, 10)),
    ("-fconstexpr-ops-limit=", ("-fconstexpr-steps={}",)),
    *((f"{flag} ", (flag,)) for flag in _VECTORIZERS),
    *((f"-f{no}{name}", ()) for name in _ONLY_TUNE_GCC for no in ("", "no-")),
    *((flag, ()) for flag in ("-fabi-version=0", "-gno-variable-location-views")),
)
# gcc has a name for each pair of a large and a small core, which have the same instructions.
_ARM_CPUS = {
    **{f"cortex-{large}.cortex-a53": f"cortex-{large}" for large in ("a57", "a72", "a73")},
    **{f"cortex-{large}.cortex-a55": f"cortex-{large}" for large in ("a75", "a76")},
    "cortex-a73.cortex-a35": "cortex-a73",
    "ares": "neoverse-n1",
    "zeus": "neoverse-v1",
}
_BY_ARCH: Mapping[str, tuple[Replacement, ...]] = {
    "x86_64": (
        *((f"{option}intel ", ()) for option in ("-mtune=", "-mcpu=")),
        ("-mcpu=", ("-mtune={}",)),
        ("-mabm ", ("-mlzcnt", "-mpopcnt")),
        ("-mprefer-avx128", ("-mprefer-vector-width=128",)),
        ("-mincoming-stack-boundary=", ("-mstackrealign",)),
        ("-Wa,-mbranches-within-32B-boundaries ", ("-mbranches-within-32B-boundaries",)),
        *((f"-mfpmath={units}", ("-mfpmath=sse",)) for units in ("both", "sse,387", "sse+387")),
        *((f"-m{no}{name}", ()) for name in _ONLY_TUNE_X86 for no in ("", "no-")),
        *((flag, ()) for flag in ("-mpreferred-stack-boundary=4", "-mwin32")),
        # Projects pass this to avoid a fault of MinGW's gcc, which does not align the stack for
        # AVX.
        ("-Wa,-muse-unaligned-vector-move ", ()),
    ),
    # clang crashes when it keeps a `long double` alive for a debugger.
    "ppc64le": (("-Og ", ("-Og", "-fextend-variable-liveness=none")),),
    "aarch64": (
        *(
            (option + name, (f"{option}{known}{{}}",))
            for option in ("-mcpu=", "-mtune=")
            for name, known in _ARM_CPUS.items()
        ),
        # These are the defaults.
        *((flag, ()) for flag in ("-mabi=lp64", "-mtls-dialect=desc", "-mfix-cortex-a53-843419")),
    ),
}
# Unless `--rtlib` tells clang that the runtime can detect the CPU, it compiles only the default
# version of a function that has several. That flag would also turn each atomic operation into a
# call, which the second flag prevents.
_DEFAULTS_BY_ARCH = {"aarch64": ("--rtlib=compiler-rt", "-mno-outline-atomics")}


def for_projects(compiler: Compiler, platform: Platform) -> Compiler:
    """Returns the compiler adapted for projects' code, so that it takes flags as gcc does.

    The runtime is built without these changes, so editing them does not rebuild it.
    """
    # zig tells libc++ to ignore failed hardening checks, even in a project that turns them on.
    own = (word.replace("SEMANTIC_IGNORE", "SEMANTIC_QUICK_ENFORCE") for word in compiler.defaults)
    defaults = (*own, *_DEFAULTS_BY_ARCH.get(platform.arch, ()))
    replacements, without_fma = tuple(_replacements(platform)), ("-ffp-contract=off",)
    return compiler._replace(defaults=defaults, replacements=replacements, in_iso_c=without_fma)


def _replacements(platform: Platform) -> Iterator[Replacement]:
    yield from _FOR_EVERY_TARGET
    yield from _BY_ARCH.get(platform.arch, ())
    if platform.binary_format != "elf":
        yield "-flto", ("-flto",)  # See lto.py, which merges whole modules.
    if platform.binary_format == "pe":
        # gcc has no visibility on Windows, so projects mark nothing there and expect their exports.
        yield "-fvisibility=", ()
    if platform.system == "macos":
        # -w would also silence the error for a function that the oldest macOS lacks.
        yield from ((flag, ("-Wno-everything",)) for flag in ("-w ", "--no-warnings"))
