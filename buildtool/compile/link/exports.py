"""Makes a library export what its recipe and its own export lists allow, in every binary format.

Only ELF linkers take globs. A `.def` file needs exact names, and zig's Mach-O linker ignores export
lists. So for those formats the symbols are read from the objects, and hidden in copies of them.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import files, progress
from buildtool.base.errors import CompileError
from buildtool.base.name_patterns import is_glob, matcher
from buildtool.binary.archive import is_archive
from buildtool.binary.model import BinaryFile, patched
from buildtool.binary.objects import Offered, offered_symbols
from buildtool.binary.read import read_binary
from buildtool.compile.link import export_lists
from buildtool.recipe.kinds import INIT_PREFIX
from buildtool.recipe.model import Extension
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.libraries import with_libraries_found
from buildtool.toolchain.model import Toolchain

MAX_DLL_EXPORTS = 65535
# The C++ library's headers instantiate these in the user's objects.
_OF_THE_RUNTIME = tuple(
    f"_Z{special}{nesting}{namespace}*"
    for special in ("", "T[ISVTC]", "GV", "Z", "GVZ")
    for nesting in ("", "N", "N[KRO]", "NK[RO]")
    for namespace in ("St", "3std", "9__gnu_cxx", "10__cxxabiv1")
)
_OF_THE_LINKER = ("_init", "_fini", "_end", "_edata", "__bss_start", "DllMain")
_LAST_VERSION = "BUILDTOOL"
_is_runtimes = matcher((*_OF_THE_RUNTIME, *_OF_THE_LINKER))

Linker = Callable[[Sequence[Argument], Path], None]


@dataclass(frozen=True)
class Wanted:
    """The symbols that a library should export."""

    patterns: tuple[str, ...]
    """The globs to export. With none, all visible symbols are exported except the runtime's."""
    always: tuple[str, ...] = ()
    """Symbols to export whatever the patterns say."""
    foreign_libraries: tuple[str, ...] = ()
    """Inputs of the link whose symbols are not the library's own."""
    keeps_specializations: bool = False
    """Whether to export the library's own definitions in namespace std, such as a `std::hash`."""


def limited(
    toolchain: Toolchain, arguments: Sequence[Argument], wanted: Wanted, work: Path, link: Linker
) -> list[Argument]:
    """Returns the link's arguments, changed so that the library exports only what is wanted.

    `link` is called for a trial link where nothing else can show what the library would export.
    """

    def trial(given: Sequence[Argument]) -> BinaryFile:
        link(given, output := work / toolchain.platform.library_name("trial"))
        return read_binary(output)

    binary_format = toolchain.platform.binary_format
    if binary_format == "elf":
        return _limited_in_elf(arguments, wanted, work, trial)
    found = toolchain.native_objects(with_libraries_found(arguments, work, binary_format), work)
    lists, rest = export_lists.read(found, work)
    inputs = [each.value for each in rest if not each.option and Path(each.value).is_file()]
    offers = {p: offered_symbols(Path(p)) for p in inputs if p not in wanted.foreign_libraries}
    if binary_format == "pe":

        def linked() -> set[str]:
            exporting_all = [*found, flags.linker_option("--export-all-symbols")]
            return {each.name for each in trial(exporting_all).exports}

        lines = _lines_for_dll(offers, export_lists.whole_archives(rest), lists, wanted, linked)
        rest.append(module_definition(lines.values(), work))
        chosen = set(lines)
    else:
        candidates = (o for path, each in offers.items() if lists.has_library(path) for o in each)
        chosen = {each.name for each in _chosen(candidates, lists, wanted, by_default=True)}
    return [
        _with_others_hidden(each, offers[each.value], chosen, work / str(index))
        if not each.option and each.value in offers
        else each
        for index, each in enumerate(rest)
    ]


def check(library: Path, wanted: Wanted) -> None:
    """Raises if no export pattern matches a symbol, and warns if only some of them match.

    A misspelt glob would otherwise give a library that loads and has nothing in it.
    """
    if not wanted.patterns:
        return
    names = {export.name for export in read_binary(library).exports} - set(wanted.always)
    unmatched = [
        pattern
        for pattern in wanted.patterns
        if pattern not in names and not (is_glob(pattern) and any(map(matcher([pattern]), names)))
    ]
    if len(unmatched) == len(wanted.patterns):
        raise CompileError(
            f"{library.name} exports nothing: no visible symbol matches {', '.join(unmatched)}",
            hint='correct `exports`. In C++, declare the functions extern "C".',
        )
    if unmatched:
        progress.warn(f"no symbol of {library.name} matches the export {', '.join(unmatched)}")


def check_module(file: Path, extension: Extension) -> None:
    """Raises unless an extension module exports the `PyInit_` function for its name."""
    wanted = INIT_PREFIX + extension.last_name
    if wanted not in {export.name for export in read_binary(file).exports}:
        raise CompileError(
            f"the extension '{extension.name}' does not define {wanted}, so Python can't import it",
            hint="give it the name that its code states, in PyInit_NAME, PYBIND11_MODULE or"
            " NB_MODULE, and list that file in its sources. If it is a plain library for ctypes,"
            " make it a [[library]].",
        )


def line_of(symbol: Offered) -> str:
    """Returns the line of a `.def` file that exports the symbol."""
    return f'"{symbol.name}"{" DATA" * symbol.is_data}'


def module_definition(lines: Iterable[str], work: Path) -> Argument:
    """Writes a `.def` file with these lines into `work`, and returns it as a link's argument."""
    ordered = sorted(lines)
    if len(ordered) > MAX_DLL_EXPORTS:
        raise CompileError(
            f"the DLL would export {len(ordered):,} symbols, and the limit is {MAX_DLL_EXPORTS:,}",
            hint="narrow the library's `exports`.",
        )
    text = "".join(f"{line}\n" for line in ("EXPORTS", *ordered))
    files.write_file(work / "exports.def", text.encode(errors="surrogateescape"))
    return flags.input_file(work / "exports.def")


def _limited_in_elf(
    arguments: Sequence[Argument],
    wanted: Wanted,
    work: Path,
    trial: Callable[[Sequence[Argument]], BinaryFile],
) -> list[Argument]:
    """Returns the arguments with one version script, which covers any that the project gave."""
    rest = [each for each in arguments if each.option != "-Wl,version-script"]
    if len(rest) < len(arguments):
        if not wanted.patterns and not wanted.always:
            return list(arguments)
        # GNU ld takes only one script, so ours replaces the project's. It keeps the project's
        # symbol versions, because dependent binaries ask for them.
        is_listed, exports = matcher(wanted.patterns or "*"), trial(arguments).exports
        nodes: dict[str, list[str]] = {each.version: [] for each in exports if each.version}
        last = nodes.setdefault(_LAST_VERSION if nodes else "", list(wanted.always))
        for export in (each for each in exports if is_listed(each.name)):
            (nodes[export.version] if export.version else last).append(export.name)
        *others, final = nodes
        script = "".join(_node(name, nodes[name], ()) for name in others)
        script += _node(final, last, ["*"])
    elif wanted.patterns:
        script = _node("", (*wanted.patterns, *wanted.always), ["*"])
    else:
        inputs = (Path(each.value) for each in rest if not each.option)
        read = filter(Path.is_file, inputs) if wanted.keeps_specializations else ()
        offers = itertools.chain.from_iterable(map(offered_symbols, read))
        kept = [each.name for each in offers if each.name[:2] == "_Z" and not each.is_weak]
        script = _node("", filter(_is_runtimes, kept), (*_OF_THE_RUNTIME, *_OF_THE_LINKER))
    files.write_file(work / "exports.map", script.encode(errors="surrogateescape"))
    own = flags.linker_option(f"--version-script={work / 'exports.map'}")
    return [*rest, own, flags.linker_option("--undefined-version")]


def _node(version: str, exported: Iterable[str], hidden: Iterable[str]) -> str:
    def listed(title: str, names: Iterable[str]) -> str:
        lines = "".join(f"  {n};\n" if is_glob(n) else f'  "{n}";\n' for n in dict.fromkeys(names))
        return lines and f" {title}:\n{lines}"

    return f"{version} {{\n{listed('global', exported)}{listed('local', hidden)}}};\n"


def _chosen(
    offers: Iterable[Offered], lists: export_lists.ExportLists, wanted: Wanted, *, by_default: bool
) -> list[Offered]:
    """Returns the symbols to export. `by_default` means that nothing asked for them by name."""
    is_listed, candidates = matcher(wanted.patterns), list(offers)
    allowed = lists.allowed([each.name for each in candidates])

    def is_chosen(symbol: Offered) -> bool:
        if wanted.patterns:
            return is_listed(symbol.name)
        is_own = wanted.keeps_specializations and symbol.name[:2] == "_Z" and not symbol.is_weak
        return not by_default or is_own or not _is_runtimes(symbol.name)

    return [
        o for o in candidates if o.name in wanted.always or (o.name in allowed and is_chosen(o))
    ]


def _lines_for_dll(
    offers: dict[str, list[Offered]],
    whole_archives: set[str],
    lists: export_lists.ExportLists,
    wanted: Wanted,
    linked: Callable[[], set[str]],
) -> dict[str, str]:
    """Returns the lines of a DLL's `.def` file, by symbol.

    As with MinGW, a DLL exports what is marked `dllexport` or is in its own `.def` file, or else
    everything. `linked` makes a trial link, which shows what the DLL takes from static libraries.
    """
    everything = [each for found in offers.values() for each in found]
    everything += map(Offered, lists.aliases)
    is_marked = (o for o in everything if o.is_marked and o.name not in wanted.always)
    named = [*is_marked, *map(Offered, lists.definitions)]
    if lists.exports_all:
        taken = linked()
        candidates = [each for each in everything if each.name in taken]
    elif lists.definitions or (named and not wanted.patterns):
        candidates = named
    elif wanted.patterns:
        candidates = everything
    else:
        own = [path for path in offers if offers[path] and lists.has_library(path)]
        in_part = {path for path in own if is_archive(Path(path))} - whole_archives
        taken = linked() if in_part else set()
        candidates = [o for p in own for o in offers[p] if p not in in_part or o.name in taken]
        candidates += map(Offered, lists.aliases)
    always = [each for each in everything if each.name in wanted.always]
    chosen = _chosen([*candidates, *always], lists, wanted, by_default=candidates is not named)
    return {each.name: lists.definitions.get(each.name) or line_of(each) for each in chosen}


def _with_others_hidden(
    argument: Argument, offers: Sequence[Offered], chosen: set[str], folder: Path
) -> Argument:
    """Returns the input, or a patched copy in `folder` that hides the symbols not in `chosen`."""
    patches = [each.hiding for each in offers if each.hiding and each.name not in chosen]
    if not patches:
        return argument
    path = Path(argument.value)
    files.write_file(folder / path.name, patched(path.read_bytes(), patches))
    return flags.input_file(folder / path.name)
