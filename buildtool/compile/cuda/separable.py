"""Performs the device link for objects that clang compiled with `-rdc=true`.

nvlink cannot read a Windows object, so it is given the fat binaries that the objects embed.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.binary import archive, fatbin
from buildtool.compile.cuda.gpu_codes import GpuCode
from buildtool.compile.cuda.nvcc_options import NvccError
from buildtool.compile.cuda.passes import MODULE_ID, Passes, call
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.libraries import with_libraries_found

_REGISTRATION = Path(__file__).with_name("templates") / "registration.cc"


class DeviceModule(NamedTuple):
    """The relocatable device code of one object, and the module id under which it registers."""

    name: str
    fat_binary: bytes


def find_modules(arguments: Sequence[Argument]) -> list[DeviceModule]:
    """Returns the relocatable device code in a link's objects and archives.

    Modules are left out if one of the inputs is the result of a device link that covers them.
    """
    static = [*flags.parse(["-Wl,-Bstatic"]), *arguments]
    paths = (Path(a.value) for a in with_libraries_found(static, Path(), "elf") if not a.option)
    modules, linked = {}, set()
    for content in (content for path in paths for content in _objects(path)):
        names = [name.decode() for name in MODULE_ID.findall(content)]
        if _REGISTRATION.stem.encode() + b"_of_device_link" in content:
            linked.update(names)
        elif names:
            modules[names[0]] = DeviceModule(names[0], next(fatbin.containers(content)))
    return [module for name, module in modules.items() if name not in linked]


def link(passes: Passes, modules: Sequence[DeviceModule], output: str) -> None:
    """Links the modules' device code, and writes an object that registers it with CUDA's runtime.

    The object embeds the linked code. If there are no modules, an empty object is written.
    """
    work, clang, images = passes.work, passes.clang, {}
    for module in modules:
        (work / f"{module.name}.fatbin").write_bytes(module.fat_binary)
    for real in dict.fromkeys(code.real for code in passes.codes if code.real and modules):
        images[GpuCode(real, real)] = cubin = f"linked-{real}.cubin"
        inputs = (f"{module.name}.fatbin" for module in modules)
        words = ["-m64", f"--arch=sm_{real}", *passes.words.nvlink, *inputs, "-o", cubin]
        call([clang.tool("nvlink")], words, work)
    if modules and not images:
        raise NvccError("a device link needs machine code. Add a real architecture, such as sm_80.")
    if modules:
        passes.pack(images, "--cmdline=--compile-only", "--link")
    listed = " ".join(f"X({module.name})" for module in modules)
    defined = [f"-DMODULES(X)={listed}", f"--embed-dir={work}"] if modules else []
    given = flags.parse([*defined, "-O2", "-w", "-c", str(_REGISTRATION), "-o", output])
    call(*clang.cxx.command(given))


def _objects(path: Path) -> Iterator[bytes]:
    """Yields the content of an object file, or of each member of an archive."""
    if archive.is_archive(path):
        yield from (content for _, content in archive.members(path.read_bytes()))
    elif path.suffix in (".o", ".obj"):
        yield path.read_bytes()
