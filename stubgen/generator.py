"""Turns a `Library` into sources, a header and a ready archive."""

import dataclasses
from pathlib import Path

from buildtool.base import cache, parallel, platforms
from buildtool.base.platforms import Platform
from stubgen import checks, render, tools
from stubgen.model import Library, Stubs, Symbol
from stubgen.targets import link_flags, target_for


def generate(
    library: Library, platform: Platform | str, out: Path | str, *, export: bool = False
) -> Stubs:
    """Writes the stubs of `library` into the folder `out`. Equal arguments give equal bytes.

    The stubs are hidden in the binary that links them, unless `export` is set.
    """
    platform = platforms.get(platform) if isinstance(platform, str) else platform
    target, name, out = target_for(platform), library.name, Path(out)
    library = dataclasses.replace(library, symbols=_symbols_on(platform, library))
    checks.check_library(library, platform)
    slots = {s.name: slot for slot, s in enumerate(library.symbols) if s.kind == "function"}

    with cache.scratch() as work:

        def write(file: str, text: str) -> Path:
            (work / file).write_bytes(text.encode())
            return work / file

        header = write(f"{name}_stub.h", render.header(library))
        sources = (
            write(f"{name}_stub.c", render.runtime(library, platform, export=export)),
            write(f"{name}_stub_tramp.S", render.trampolines(name, slots, platform, export=export)),
        )
        archive = work / target.format.archive_file.format(name)
        objects = parallel.map_parallel(lambda file: tools.compile_source(file, platform), sources)
        tools.make_archive(archive, objects, platform)
        import_files: tuple[Path, ...] = ()
        if platform.binary_format == "pe":
            definition = write(f"{name}.def", render.module_definition(library))
            import_files = definition, tools.make_import_library(definition, platform)
        tools.deliver((header, *sources, *import_files, archive), out)

    return Stubs(
        archive=out / archive.name,
        header=out / header.name,
        link_flags=link_flags(platform),
        sources=tuple(out / file.name for file in sources),
        import_files=tuple(out / file.name for file in import_files),
    )


def _symbols_on(platform: Platform, library: Library) -> tuple[Symbol, ...]:
    """Returns the library's symbols, sorted as C's `strcmp` would, and fitted to the platform.

    Only ELF keeps symbol versions and thread-local symbols, and only PE keeps ordinals.
    """
    is_elf, is_pe = platform.binary_format == "elf", platform.binary_format == "pe"

    def fitted(symbol: Symbol) -> Symbol:
        if symbol.version and not is_elf:
            symbol = dataclasses.replace(symbol, version=None)
        if symbol.ordinal is not None and not is_pe:
            symbol = dataclasses.replace(symbol, ordinal=None)
        return symbol

    kept = (fitted(symbol) for symbol in library.symbols if is_elf or symbol.kind != "tls")
    return tuple(sorted(kept, key=lambda symbol: symbol.name))
