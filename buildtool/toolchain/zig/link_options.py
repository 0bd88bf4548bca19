"""Decides which options of gcc, GNU ld and Apple's ld apply to each of zig's three linkers."""

# Long lists of names read best as text.
# ruff: noqa: SIM905

from collections.abc import Iterable, Sequence

from buildtool.base.errors import CompileError
from buildtool.base.platforms import BinaryFormat, Platform
from buildtool.toolchain.flags import HEADER_DIR_OPTIONS, LINKER, Argument, value_of, words_of


def _linker(names: str) -> frozenset[str]:
    return frozenset(LINKER + name for name in names.split())


# A recipe has one list of flags for all its platforms, so each linker ignores the options that
# belong to the other two formats.
_ELF_ONLY = _linker(
    """
    soname rpath-link z hash-style Bsymbolic Bsymbolic-functions export-dynamic no-export-dynamic
    eh-frame-hdr no-eh-frame-hdr enable-new-dtags disable-new-dtags emit-relocs
    allow-shlib-undefined no-allow-shlib-undefined undefined-version no-undefined-version
    dynamic-linker dynamic-list dynamic-list-data compress-debug-sections relax no-relax
    export-dynamic-symbol pack-dyn-relocs
    Bno-symbolic Bsymbolic-non-weak-functions dynamic-list-cpp-new dynamic-list-cpp-typeinfo m
    no-dynamic-linker pie no-pie q orphan-handling no-rosegment gdb-index fix-cortex-a53-843419
    """
)
_PE_ONLY = _linker(
    """
    out-implib output-def subsystem stack heap major-image-version minor-image-version
    major-os-version minor-os-version major-subsystem-version minor-subsystem-version nxcompat
    disable-nxcompat dynamicbase no-dynamicbase disable-dynamicbase high-entropy-va tsaware Brepro
    disable-high-entropy-va large-address-aware export-all-symbols exclude-all-symbols
    exclude-symbols enable-auto-import disable-auto-import enable-auto-image-base kill-at
    disable-auto-image-base enable-runtime-pseudo-reloc enable-stdcall-fixup add-stdcall-alias
    no-insert-timestamp insert-timestamp no-seh file-alignment section-alignment
    disable-runtime-pseudo-reloc enable-runtime-pseudo-reloc-v2 disable-stdcall-fixup
    enable-reloc-section pdb
    """
)
_MACHO_ONLY = _linker(
    """
    install_name current_version compatibility_version headerpad headerpad_max_install_names
    dead_strip dead_strip_dylibs ObjC pagezero_size stack_size undefined search_paths_first
    search_dylibs_first exported_symbols_list unexported_symbols_list exported_symbol
    unexported_symbol single_module bind_at_load no_fixup_chains no_warn_duplicate_libraries
    oso_prefix framework weak_framework export_dynamic no_deduplicate twolevel_namespace U
    """
)
_OWN: dict[BinaryFormat, frozenset[str]] = {"elf": _ELF_ONLY, "pe": _PE_ONLY, "macho": _MACHO_ONLY}
# These change how GNU ld goes about its work, or what it reports, and never what the code does.
# The last ones are for WebAssembly, which zig's linker passes over on other platforms.
_NEEDLESS = _linker(
    """
    sort-common warn-common default-symver reduce-memory-overheads hash-size no-keep-memory
    warn-unresolved-symbols warn-execstack no-warn-execstack warn-rwx-segments no-warn-rwx-segments
    warn-textrel warn-shared-textrel warn-once no-warn-search-mismatch color-diagnostics
    no-color-diagnostics print-memory-usage copy-dt-needed-entries no-copy-dt-needed-entries
    add-needed no-add-needed gc-keep-exported no-ld-generated-unwind-info check-sections
    no-entry export import-memory import-symbols export-table import-table initial-memory
    max-memory global-base
    """
)
# LLVM's ELF linker takes these too, and the other two have no use for them.
_NEEDLESS_OUTSIDE_ELF = _linker(
    """
    O as-needed no-as-needed push-state pop-state start-group end-group start-lib end-lib Bstatic
    Bdynamic no-undefined sort-section print-gc-sections print-icf-sections print-map icf
    retain-symbols-file dependency-file discard-all strip-all strip-debug version-script
    exclude-libs fatal-warnings no-fatal-warnings T v M cref X discard-locals discard-none w
    no-warn-mismatch error-unresolved-symbols unresolved-symbols trace t trace-symbol y verbose
    stats demangle no-demangle threads error-limit shared plugin-opt thinlto-jobs
    """
)
_FOR_THE_COMPILER = (
    *HEADER_DIR_OPTIONS,
    *("-O", "-g", "-m", "-f", "-D", "-U", "-M", "-W", "-w", "-std", "-ansi", "-pedantic", "-x"),
    *("-pthread", "-pipe", "-X", "-target", "--target", "-arch", "-Q"),
    *("-nostdinc", "--param", "--sysroot", "-dynamic", "-rtlib", "-unwindlib"),
    *("-v", "-no-canonical-prefixes", "--coverage", "-pg", "-save-temps", "-F"),
    *("--std", "--pipe", "--verbose", "--no-warnings", "--rtlib", "--unwindlib", "-time", "-B"),
    *("-i", "-no-integrated-", "-C", "-P", "-H", "-trigraphs", "-undef", "-specs", "-nolibc"),
)
# `-l` options for these are dropped. The C library has their functions, or they are part of the
# runtime that every link gets.
_BUILT_IN = frozenset(
    """
    c m dl rt util pthread resolv crypt xnet gcc gcc_s gcc_eh atomic ssp ssp_nonshared unwind
    compiler_rt stdc++ c++ c++abi supc++ stdc++fs c++fs mingw32 mingwex mingwthrd moldname msvcrt
    ucrt ucrtbase winpthread
    """.split()
)


def relevant(arguments: Iterable[Argument], platform: Platform) -> list[Argument]:
    """Returns the inputs and the linking options that apply to the platform's linker.

    Compile flags and the options of other formats are left out. A compiler option that is not
    recognised raises `CompileError`; a `-Wl,` option that is not recognised is kept.
    """
    binary_format = platform.binary_format
    ignored = _NEEDLESS.union(*(names for name, names in _OWN.items() if name != binary_format))
    if binary_format != "elf":
        ignored |= _NEEDLESS_OUTSIDE_ELF
    kept = []
    for argument in arguments:
        option = argument.option
        if option in ignored or (option == "-l" and argument.value in _BUILT_IN):
            continue
        if not option or argument.is_only_for_linking:
            kept.append(argument)
        elif not option.startswith(_FOR_THE_COMPILER):
            raise refusal(argument, platform)
    return kept


def takes_default_libraries(arguments: Sequence[Argument]) -> bool:
    """Returns whether the link gets the C library and the rest of the runtime.

    It does unless it turns them off. Asking for one by name, as in `-nostdlib -lc`, brings them
    back.
    """
    is_off = any(each.option in ("-nostdlib", "-nodefaultlibs") for each in arguments)
    return not is_off or any(each.option == "-l" and each.value in _BUILT_IN for each in arguments)


def refusal(argument: Argument, platform: Platform) -> CompileError:
    """Returns the error for an option that the platform's linker cannot honour."""
    return CompileError(
        f"the linker for {platform.name} cannot honour {' '.join(words_of([argument]))}",
        hint='check its spelling. If it is for other platforms, move it into [platform."..."].',
    )


def optimization_level(arguments: Iterable[Argument]) -> str:
    """Returns the level of link-time optimization, from "0" to "3", that the last `-O` implies."""
    given = value_of(arguments, "-O")
    levels = {"0": "0", "": "1", "1": "1", "g": "1", "3": "3", "fast": "3"}
    return "2" if given is None else levels.get(given, "2")
