"""Links for macOS, with zig's own linker."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from buildtool.base import cache, files, process
from buildtool.base.errors import CompileError
from buildtool.base.platforms import Platform
from buildtool.binary.read import read_binary
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Words
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.model import Link
from buildtool.toolchain.running import run_tool
from buildtool.toolchain.zig import install, link_options
from buildtool.toolchain.zig.runtime import macos

_TRANSLATED: Mapping[str, Words] = {
    **dict.fromkeys(("-shared", "-dynamiclib", "-bundle"), ("-shared",)),
    **dict.fromkeys(("-Wl,whole-archive", "-Wl,all_load"), ("-Wl,--whole-archive",)),
    "-Wl,no-whole-archive": ("-Wl,--no-whole-archive",),
    "-Wl,u": ("-Xlinker", "-u", "-Xlinker", "{}"),
    # zig can only let every symbol stay undefined. The audit checks each of them.
    "-Wl,U": ("-Wl,-undefined,dynamic_lookup",),
    "-s": ("-s",),
    "-r": ("-r",),
    # zig's linker lacks these. The export lists are applied to the objects, in the last link.
    **{
        f"-Wl,{name}": ()
        for name in (
            *("exported_symbols_list", "unexported_symbols_list", "exported_symbol", "Map"),
            *("unexported_symbol", "single_module", "bind_at_load", "no_fixup_chains"),
            *("no_warn_duplicate_libraries", "oso_prefix", "no_deduplicate", "twolevel_namespace"),
            "build-id",  # Every file gets a UUID anyway.
        )
    },
}
# zig would accept these and do nothing.
_REFUSED = ("-Wl,wrap", "-Wl,defsym")
_SYSTEM_LIBRARY = "/usr/lib/libSystem.B.dylib"


def link(platform: Platform, job: Link, libraries: Sequence[Path]) -> process.Finished:
    """Links a Mach-O file, and returns the linker's outcome whether or not it succeeded.

    `libraries` are the parts of the runtime that this link needs besides the C library. If symbols
    that the link's own libraries define were bound to libSystem, it links again with those hidden
    from libSystem. It raises `CompileError` if the result needs a newer macOS than the platform's.
    """
    words = flags.words_of(each for each in job.arguments if each.option == "-F")
    words += _translated(link_options.relevant(job.arguments, platform), platform)
    # Meson takes this linker for GNU's, and so uses GNU's option to allow undefined symbols in a
    # module.
    if "-shared" in words and flags.value_of(job.arguments, "-Wl,allow-shlib-undefined") == "":
        words.append("-Wl,-undefined,dynamic_lookup")
    is_partial = "-r" in words
    if not is_partial:
        words += ("-Wl,--no-whole-archive", *map(str, (*libraries, macos.helpers(platform))))
    target = ("-target", platform.toolchain.zig_target, "-O2", "-rtlib=none")

    def run(env: Mapping[str, str | None]) -> process.Finished:
        program, what = (install.executable(), "cc"), f"linking {job.output.name}"
        every = [*target, *words, "-o", str(job.output)]
        return run_tool(program, every, what=what, cwd=job.cwd, env=env, check=False)

    with cache.scratch() as work:
        finished = run(install.with_cache(work))
        if finished.returncode or is_partial:
            return finished
        if names := _taken_from_the_system(job):
            changed = _library_dir_without(names, work / "lib")
            finished = run({**install.with_cache(work / "again"), "ZIG_LIB_DIR": str(changed)})
    if not finished.returncode:
        _refuse_newer_symbols(platform, job.output)
    return finished


def _taken_from_the_system(job: Link) -> set[str]:
    """Returns the symbols that were bound to libSystem although an input library exports them.

    Apple's linker looks in a link's own libraries before libSystem, but zig's looks there after it.
    """
    inputs = (Path(each.value) for each in job.arguments if not each.option)
    given = [read_binary(path) for path in inputs if path.suffix in (".dylib", ".so")]
    imports = read_binary(job.output).imports if given else ()
    from_system = {each.name for each in imports if each.library == _SYSTEM_LIBRARY}
    return from_system & {each.name for library in given for each in library.exports}


def _library_dir_without(names: set[str], folder: Path) -> Path:
    """Makes a stand-in for zig's own folder, whose description of libSystem lacks these names."""
    original, stub = install.library_dir(), Path("libc/darwin/libSystem.tbd")
    for parent in reversed(stub.parents):
        (folder / parent).mkdir()
        for path in (original / parent).iterdir():
            if not stub.is_relative_to(parent / path.name):
                (folder / parent / path.name).symlink_to(path)
    listed = re.compile(rf"(?<![\w$])_({'|'.join(map(re.escape, names))})(?![\w$])")
    text = (original / stub).read_text("utf-8")
    files.write_file(folder / stub, listed.sub(r"\g<0>$unused", text))
    return folder


def _translated(arguments: Sequence[Argument], platform: Platform) -> Iterator[str]:
    for argument in arguments:
        option, value = argument.option, argument.value
        if option in _REFUSED:
            raise link_options.refusal(argument, platform)
        if option in _TRANSLATED:
            yield from (word.replace("{}", value) for word in _TRANSLATED[option])
        elif option in ("-Wl,current_version", "-Wl,compatibility_version"):
            three_parts = ".".join(f"{value}.0.0".split(".")[:3])
            yield from flags.words_of([argument.with_value(three_parts)])
        elif argument.is_for_linker or option in ("", "-l", "-L"):
            yield from flags.words_of([argument])


def _refuse_newer_symbols(platform: Platform, output: Path) -> None:
    """Deletes the output and raises if it imports a symbol that the oldest macOS lacks.

    zig links against the newest macOS, so a configure probe would otherwise find such a function.
    """
    newer = macos.newer_imports(platform, read_binary(output))
    missing = [f"{name} (macOS {release})" for name, release in newer.items()]
    if missing:
        output.unlink()
        raise CompileError(
            f"{output.name} calls what macOS {platform.minimum} lacks: {', '.join(missing)}",
            hint="include its header and call it under `if (__builtin_available(...))`, or raise"
            " `minimum` in a platform file of your own.",
        )
