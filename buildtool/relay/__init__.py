"""Builds relays, the DLLs that let a Windows program under Wine use this machine's CUDA.

A relay has the name and the exported functions of one of NVIDIA's DLLs, and forwards calls to the
matching Linux library. See docs/relay.md.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache, files, parallel, platforms, progress
from buildtool.base.errors import UnsupportedError, UsageError, suggest
from buildtool.relay import source
from buildtool.toolchain.zig import install
from stubgen import catalogue, tools
from stubgen.catalogue import calls

LOG_VARIABLE = "BUILDTOOL_RELAY_LOG"
"""The environment variable that names a file in which relays log each function's first call."""
DRIVER = "cuda"
WINDOWS, LINUX = platforms.get("win-x64"), platforms.get("linux-x64")

_TEMPLATES = Path(__file__).with_name("templates")
_CODE = ("buildtool/relay", "stubgen/tools.py")
_IMPORTS = """
    CloseHandle CreateThread GetCurrentProcess GetModuleFileNameW GetModuleHandleA
    GetModuleHandleExA GetProcAddress GetProcessHeap HeapAlloc HeapCreate HeapFree LoadLibraryW
    MultiByteToWideChar TerminateProcess
    """


@dataclass(frozen=True)
class Relay:
    """A built relay DLL, with the catalogue's description of the library that it stands for."""

    entry: catalogue.Entry
    interface: calls.Interface
    dll: Path
    """The path of the DLL, which is in the cache."""


def select(names: Iterable[str]) -> list[catalogue.Entry]:
    """Returns the catalogue entries that need relays, given names such as `cublas@13`.

    The result also includes the driver, and the dependencies of the named libraries for which a
    relay can be built.
    """
    chosen = [catalogue.entry(DRIVER)]
    for text in names:
        parsed = catalogue.parse(text)
        if parsed is None:
            raise UsageError(
                f"the CUDA catalogue has no '{text}'",
                hint=suggest(text.partition("@")[0], calls.names()),
            )
        if parsed[0] not in calls.names():
            raise UnsupportedError(
                f"there is no relay for '{parsed[0]}'", hint=f"use {', '.join(calls.names())}."
            )
        entry = catalogue.entry(*parsed)
        needs = (name for name in entry.needs if name in calls.names())
        chosen += [*(catalogue.entry(name, entry.major) for name in needs), entry]
    by_file: dict[str, catalogue.Entry] = {}
    for entry in chosen:
        if by_file.setdefault(file := entry.on(WINDOWS).load_names[0], entry) != entry:
            raise UsageError(
                f"{entry.title} is {file} in both CUDA majors, so one folder cannot hold both",
                hint="write each major's relays to a folder of its own.",
            )
    return list(by_file.values())


def make_all(entries: Iterable[catalogue.Entry]) -> list[Relay]:
    """Builds a relay for each entry, in parallel."""
    return parallel.map_parallel(_make, list(entries))


def _make(entry: catalogue.Entry) -> Relay:
    interface = calls.interface(entry.name, entry.major)
    windows_file, linux_file = (entry.on(each).load_names[0] for each in (WINDOWS, LINUX))
    return Relay(entry, interface, build_dll(interface, windows_file, linux_file))


def build_dll(interface: calls.Interface, windows_file: str, linux_file: str) -> Path:
    """Builds the DLL `windows_file`, which forwards to `linux_file`, and returns its cached path.

    The DLL is linked without a C runtime, so that none has to be built for it.
    """
    generated = {
        "library.inc": source.library(interface, windows_file, linux_file),
        "functions.inc": source.functions(interface),
        "kernel32.def": "\n".join(["LIBRARY kernel32.dll", "EXPORTS", *_IMPORTS.split(), ""]),
    }

    def fill(folder: Path) -> None:
        with progress.task(f"generating the relay {windows_file}"), cache.scratch() as work:
            for template in _TEMPLATES.iterdir():
                files.copy_file(template, work / template.name)
            for name, text in generated.items():
                files.write_file(work / name, text)
            inputs = (
                tools.compile_source(work / "relay.c", WINDOWS),
                tools.make_import_library(work / "kernel32.def", WINDOWS),
            )
            options = ("-dll", "-entry:start", "-lldmingw", "-nodefaultlib", "-noimplib", "-Brepro")
            command = ["lld-link", *options, f"-out:{windows_file}", *(p.name for p in inputs)]
            install.run(command, what=f"linking {windows_file}", cwd=work)
            files.copy_file(work / windows_file, folder / windows_file)

    key = cache.digest(install.VERSION, generated)
    return cache.entry("relay", key, fill, ours=_CODE) / windows_file
