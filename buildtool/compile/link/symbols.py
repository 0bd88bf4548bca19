"""Gives each binary a build ID, and keeps its debug information in separate files.

On Linux and macOS the binary is linked a second time, without being stripped. Debug information
moves no code, so this unstripped "twin" describes the file in the wheel, and gets the same ID.
"""

import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection

from buildtool.base import files, progress
from buildtool.base.platforms import BinaryFormat
from buildtool.binary import macho_symbols
from buildtool.binary.model import patched
from buildtool.compile.link.exports import Linker
from buildtool.plan import Plan
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument

TWIN, OBJECTS, PDB = ".debug", ".objects", ".pdb"

_STRIPPING = ("-s", "-Wl,strip-all", "-Wl,strip-debug", "-Wl,discard-all")
_ASKS_FOR_DEBUG = re.compile(r"-g(gdb|dwarf|line|codeview|full|[1-3]|$).*")
_DEBUG_BUILD_TYPES = ("debug", "relwithdebinfo", "debugoptimized")
_BUILD_IDS: Mapping[BinaryFormat, tuple[str, ...]] = {
    "elf": ("-Wl,--build-id=sha1",),
    "pe": ("-Wl,--build-id",),
    "macho": (),
}


def link(plan: Plan, run: Linker, given: Sequence[Argument], output: Path, work: Path) -> None:
    """Links `output` by calling `run`, and writes any debug files beside it."""
    binary_format = plan.platform.binary_format
    if not plan.has_debug_information:
        run([*stripping_flags(plan), *given], output)
    else:
        whole = [each for each in given if each.option not in (*_STRIPPING, "-Wl,build-id")]
        whole += flags.parse(_BUILD_IDS[binary_format])
        _WITH_DEBUG_FILES[binary_format](run, whole, output, work, not plan.is_debug)


def stripping_flags(plan: Plan) -> list[Argument]:
    """Returns the linker flags that strip a binary and give it a build ID."""
    return flags.parse(["-s", *_BUILD_IDS[plan.platform.binary_format]])


def debug_files(binary: Path) -> tuple[Path, ...]:
    """Returns the debug files that `link` wrote beside a binary."""
    named = (binary.with_name(binary.name + each) for each in (TWIN, OBJECTS))
    return tuple(filter(Path.exists, (*named, pdb_of(binary))))


def export(plan: Plan, cuda: int | None, found: Sequence[Path]) -> None:
    """Copies debug files to where debuggers look for them, in the folder of `--symbols`."""
    assert plan.symbols
    own = plan.symbols / f"{plan.recipe.file_stem}-{plan.recipe.version}-{plan.tag}"
    own = own / plan.binary_folder(cuda).removeprefix("lib").lstrip("/")
    for path in found:
        if path.suffix == OBJECTS:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(own / "objects")
        elif plan.platform.binary_format == "elf":
            name = _build_id(path)
            files.copy_file(path, plan.symbols / ".build-id" / name[:2] / f"{name[2:]}{TWIN}")
        else:
            files.copy_file(path, own / path.name.removesuffix(TWIN))


def explain_stripping(plan: Plan) -> None:
    """Warns if the recipe asks for debug information that stripping will remove."""
    settings, options = plan.settings, plan.settings.build.options
    words = (w for each in settings.binaries for w in (*each.cflags, *each.cxxflags, *each.ldflags))
    asking = list(filter(_ASKS_FOR_DEBUG.fullmatch, words))
    for name in ("CMAKE_BUILD_TYPE", "buildtype"):
        if str(options.get(name)).lower() in _DEBUG_BUILD_TYPES:
            asking.append(f"{name} = {options[name]}")
    if asking and not plan.has_debug_information:
        progress.warn(
            f"the recipe has {asking[0]}, but wheels are stripped. Pass --symbols DIR to keep the"
            " debug information beside them, or --debug to keep it in them."
        )


def _for_elf(run: Linker, given: list[Argument], output: Path, work: Path, strips: bool) -> None:
    run([*given, *flags.parse(["-s"] * strips)], output)
    same_id = flags.linker_option(f"--build-id=0x{_build_id(output)}")
    run([*given, same_id], twin := work / output.name)
    files.move_file(twin, output.with_name(output.name + TWIN))


def _for_pe(run: Linker, given: list[Argument], output: Path, work: Path, strips: bool) -> None:
    run([*given, flags.linker_option(f"--pdb={pdb_of(output)}")], output)


def _for_macho(run: Linker, given: list[Argument], output: Path, work: Path, strips: bool) -> None:
    """Links the binary and its twin, and zips the objects that the twin refers to.

    A Mach-O file only names the objects that hold its debug information, so they must be kept too.
    """
    run([*given, *flags.parse(["-s"] * strips)], output)
    run(given, twin := work / output.name)
    data = twin.read_bytes()
    objects = list(macho_symbols.debug_objects(data))
    same_id = macho_symbols.uuid(data)._replace(
        content=macho_symbols.uuid(output.read_bytes()).content
    )
    edits = (same_id, *(edit for _, edit in objects))
    files.write_file(output.with_name(output.name + TWIN), patched(data, edits))
    # A member of an archive is written `libx.a(member.o)`.
    paths = {Path(re.sub(r"\([^/]*\)$", "", name)) for name, _ in objects}
    with zipfile.ZipFile(output.with_name(output.name + OBJECTS), "w") as archive:
        for path in sorted(filter(Path.is_file, paths)):
            archive.writestr(zipfile.ZipInfo(path.as_posix().lstrip("/")), path.read_bytes())


_WITH_DEBUG_FILES: Mapping[
    BinaryFormat, Callable[[Linker, list[Argument], Path, Path, bool], None]
] = {"elf": _for_elf, "pe": _for_pe, "macho": _for_macho}


def pdb_of(binary: Path) -> Path:
    """Returns the path of a binary's PDB file.

    Only `.dll` is dropped from the name, because a program and a DLL may have the same stem.
    """
    return binary.with_name(binary.name.removesuffix(".dll") + PDB)


def _build_id(path: Path) -> str:
    with path.open("rb") as file:
        sections = (s for s in ELFFile(file).iter_sections() if isinstance(s, NoteSection))
        notes = (note for section in sections for note in section.iter_notes())
        return next(str(n["n_desc"]) for n in notes if n["n_type"] == "NT_GNU_BUILD_ID")
