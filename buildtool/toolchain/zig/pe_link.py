"""Links for Windows, as MinGW's GNU ld would, with LLVM's linker for Microsoft's syntax."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from buildtool.base import cache, files, process
from buildtool.base.platforms import Platform
from buildtool.binary.read import read_binary
from buildtool.toolchain.compiler import Words
from buildtool.toolchain.flags import Argument, input_file, value_of
from buildtool.toolchain.model import Link
from buildtool.toolchain.zig import install, link_options, lld
from buildtool.toolchain.zig.runtime import windows

_DEFAULTS = (
    *("-lldmingw", "-Brepro", "-build-id:no", "-alternatename:__image_base__=__ImageBase"),
    # Merging functions with the same code would give them the same address.
    *("-opt:ref", "-opt:noicf", "-noimplib"),
)
_MACHINES = {"x86_64": "x64", "aarch64": "arm64"}
_TRANSLATED: Mapping[str, Words] = {
    "-mwindows": ("-subsystem:windows",),
    "-mconsole": ("-subsystem:console",),
    "-Wl,subsystem": ("-subsystem:{}",),
    "-Wl,out-implib": ("-implib:{}",),
    "-Wl,output-def": ("-output-def:{}",),
    "-Wl,build-id": ("-build-id",),
    "-Wl,pdb": ("-debug:full,nodwarf,nosymtab", "-pdb:{}", "-pdbaltpath:%_PDB%"),
    "-Wl,Map": ("-lldmap:{}",),
    "-Wl,e": ("-entry:{}",),
    "-Wl,u": ("-includeoptional:{}",),
    "-Wl,require-defined": ("-include:{}",),
    "-Wl,defsym": ("-alternatename:{}",),
    "-Wl,wrap": ("-wrap:{}",),
    "-Wl,stack": ("-stack:{}",),
    "-Wl,heap": ("-heap:{}",),
    "-Wl,image-base": ("-base:{}",),
    "-Wl,force_load": ("-wholearchive:{}",),
    "-Wl,gc-sections": ("-opt:ref",),
    "-Wl,no-gc-sections": ("-opt:noref",),
    "-Wl,allow-multiple-definition": ("-force:multiple",),
    "-Wl,export-all-symbols": ("-export-all-symbols",),
    "-Wl,exclude-all-symbols": ("-exclude-all-symbols",),
    "-Wl,exclude-symbols": ("-exclude-symbols:{}",),
    "-Wl,disable-auto-import": ("-auto-import:no",),
    "-Wl,disable-nxcompat": ("-nxcompat:no",),
    "-Wl,disable-high-entropy-va": ("-highentropyva:no",),
    "-Wl,file-alignment": ("-filealign:{}",),
    "-Wl,section-alignment": ("-align:{}",),
    "-Wl,disable-runtime-pseudo-reloc": ("-runtime-pseudo-reloc:no",),
    "-Wl,no-seh": ("-noseh",),
    **dict.fromkeys(("-Wl,no-dynamicbase", "-Wl,disable-dynamicbase"), ("-dynamicbase:no",)),
    # These are the defaults, or concern only 32-bit code. A DLL has no run path.
    **{
        f"-Wl,{name}": ()
        for name in (
            *("nxcompat", "dynamicbase", "high-entropy-va", "tsaware", "large-address-aware"),
            *("enable-auto-import", "enable-runtime-pseudo-reloc", "enable-auto-image-base"),
            *("disable-auto-image-base", "no-insert-timestamp", "insert-timestamp", "Brepro"),
            *("kill-at", "enable-stdcall-fixup", "add-stdcall-alias", "rpath"),
            *("disable-stdcall-fixup", "enable-runtime-pseudo-reloc-v2", "enable-reloc-section"),
        )
    },
}
_VERSIONS = {"image": "-version:", "os": "-osversion:", "subsystem": "-subsystem:{},"}


def link(platform: Platform, job: Link, libraries: Sequence[Path]) -> process.Finished:
    """Links a DLL or a program, and returns the linker's outcome whether or not it succeeded.

    `libraries` are the parts of the runtime that this link needs besides the C library.
    """
    with cache.scratch() as work:
        arguments = [_with_resources_compiled(each, work) for each in job.arguments]
        finished = _link(platform, replace(job, arguments=arguments), libraries)
        import_library = value_of(job.arguments, "-Wl,out-implib")
        if import_library and not finished.returncode:
            _correct_weak_names(platform, job.cwd / job.output, job.cwd / import_library, work)
    return finished


def _with_resources_compiled(argument: Argument, work: Path) -> Argument:
    if argument.option or not argument.value.endswith(".rc"):
        return argument
    script, output = Path(argument.value), work / f"{cache.digest(argument.value)}.res"
    process.run(
        [install.executable(), "rc", "/:auto-includes", "gnu", "/fo", output, "--", script],
        what=f"compiling {script.name}",
        cwd=script.parent,
        env=install.shared_environment(),
    )
    return input_file(output)


def _correct_weak_names(platform: Platform, dll: Path, import_library: Path, work: Path) -> None:
    """Rebuilds the import library from the DLL's exports, if it has weak symbols.

    The linker lists a weak symbol, such as `operator new`, under a name that nothing calls.
    """
    if not import_library.is_file() or b".weak." not in import_library.read_bytes():
        return
    named = (each for each in read_binary(dll).exports if each.name)
    lines = "".join(f'"{each.name}"{" DATA" * (each.kind == "data")}\n' for each in named)
    text = f'LIBRARY "{dll.name}"\nEXPORTS\n{lines}'
    files.write_file(work / "imports.def", text.encode(errors="surrogateescape"))
    install.make_import_library(work / "imports.def", import_library, platform.arch)


def _link(platform: Platform, job: Link, libraries: Sequence[Path]) -> process.Finished:
    options = {argument.option for argument in job.arguments}
    if "-r" in options:
        raise link_options.refusal(Argument("-r", "", ("-r",)), platform)
    runtime = windows.runtime(platform)
    words = [*_DEFAULTS, f"-machine:{_MACHINES[platform.arch]}", f"-out:{job.output}"]
    if "-Wl,out-implib" in options:
        words.remove("-noimplib")
    if options & {"-Wl,build-id", "-Wl,pdb"}:
        words.remove("-build-id:no")
    start = runtime.unicode_start if "-municode" in options else runtime.start
    if options & {"-shared", "-mdll"}:
        words += ("-dll", "-entry:DllMainCRTStartup")
        start = runtime.dll_start
    else:
        words += ("-entry:mainCRTStartup", "-subsystem:console", "-stack:16777216")
    if not options & {"-nostdlib", "-nostartfiles"}:
        words.append(str(start))
    words += _translated(link_options.relevant(job.arguments, platform), platform, job.cwd)
    chosen = (word.partition(":")[2] for word in reversed(words) if word.startswith("-subsystem:"))
    words += _versions(job.arguments, next(chosen, "windows").partition(",")[0])
    # The runtime also holds the import libraries of kernel32 and its like.
    if not (link_options.takes_default_libraries(job.arguments) or "-l" in options):
        return lld.run("lld-link", words, job)

    words += map(str, (*libraries, *runtime.libraries))
    # The extras are built only once a link has failed for lack of a symbol. Few links need them,
    # and they take as long to compile as all the rest of the runtime.
    extras = windows.extras_if_built(platform)
    finished = lld.run("lld-link", [*words, *map(str, filter(None, [extras]))], job)
    if extras is None and "undefined symbol" in finished.stderr:
        return lld.run("lld-link", [*words, str(windows.extras(platform))], job)
    return finished


def _translated(arguments: Sequence[Argument], platform: Platform, cwd: Path) -> Iterator[str]:
    is_whole = False
    for argument in arguments:
        option, value = argument.option, argument.value
        if option in ("-Wl,whole-archive", "-Wl,no-whole-archive", "-Wl,all_load"):
            is_whole = option != "-Wl,no-whole-archive"
        elif option == "-l":
            yield from map(str, windows.system_library(platform, value))
        elif not option and value.endswith(".def"):
            yield f"-def:{value}"
        elif not option:
            is_static = value.endswith((".a", ".lib")) and not value.endswith(".dll.a")
            yield "-wholearchive:" * (is_whole and is_static) + str(cwd / value)
        elif option in _TRANSLATED:
            value = value.replace(":", ",") if option == "-Wl,subsystem" else value
            yield from (word.replace("{}", value) for word in _TRANSLATED[option])
        elif argument.is_for_linker and not option.startswith(("-Wl,major-", "-Wl,minor-")):
            raise link_options.refusal(argument, platform)


def _versions(arguments: Sequence[Argument], subsystem: str) -> Iterator[str]:
    for kind, option in _VERSIONS.items():
        major, minor = (value_of(arguments, f"-Wl,{n}-{kind}-version") for n in ("major", "minor"))
        if major or minor:
            yield f"{option.format(subsystem)}{major or 0}.{minor or 0}"
