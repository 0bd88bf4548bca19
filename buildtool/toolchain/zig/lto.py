"""Link-time optimization for Windows and macOS, as a step before the link.

zig's Mach-O linker reads no bitcode, and a DLL's exports are chosen from its objects' symbols. So
the bitcode files of a link are merged and compiled into one ordinary object.
"""

import struct
from collections.abc import Sequence
from pathlib import Path

from buildtool.base import parallel
from buildtool.binary import archive
from buildtool.binary.formats import is_bitcode
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.model import Toolchain
from buildtool.toolchain.running import run_tool
from buildtool.toolchain.zig import link_options


def compile_bitcode(
    toolchain: Toolchain, arguments: Sequence[Argument], work: Path
) -> list[Argument]:
    """Returns a link's arguments with their bitcode compiled into ordinary objects in `work`.

    Loose bitcode files become one object, in the place of the first. A static library that holds
    bitcode is rebuilt member by member. The inputs must have absolute paths.
    """
    level = link_options.optimization_level(arguments)

    def merge(modules: Sequence[Path], output: Path) -> Path:
        options = [f"-O{level}", "-Wno-override-module", "-c", "-o", str(output)]
        for other in modules[1:]:
            options += ("-Xclang", "-mlink-bitcode-file", "-Xclang", str(other))
        given = flags.parse([*options, "-x", "ir", str(modules[0])])
        program, words = toolchain.compiler(is_cxx=False).command(given)
        run_tool(program, words, what="link-time optimization", cwd=work, env=toolchain.environment)
        return output

    def rebuild(members: Sequence[bytes], output: Path) -> Path:
        # The members stay apart, because a link takes only those that it needs.
        def compile_member(index: int) -> Path:
            member = output.with_name(f"{index}.o")
            member.write_bytes(members[index])
            is_ready = not is_bitcode(members[index])
            return member if is_ready else merge([member], member.with_suffix(".native.o"))

        output.parent.mkdir()
        toolchain.archive(parallel.map_parallel(compile_member, range(len(members))), output)
        return output

    result, modules, position = list[Argument](), list[Path](), 0
    for index, argument in enumerate(arguments):
        path = Path(argument.value)
        head = b"" if argument.option else _head(path)
        if is_bitcode(head):
            position = position if modules else len(result)
            modules.append(path)
            continue
        members = _members(path) if head == archive.MAGIC else []
        if any(map(is_bitcode, members)):
            result.append(flags.input_file(rebuild(members, work / f"lto-{index}" / path.name)))
        else:
            result.append(argument)
    if modules:
        result.insert(position, flags.input_file(merge(modules, work / "lto.o")))
    return result


def _head(path: Path) -> bytes:
    """Returns a file's first bytes, or none for a missing file, which the linker will report."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(len(archive.MAGIC))


def _members(path: Path) -> list[bytes]:
    """Returns an archive's members, or none for a damaged one, which the linker will report."""
    try:
        return [content for _, content in archive.members(path.read_bytes())]
    except (ValueError, struct.error):
        return []
