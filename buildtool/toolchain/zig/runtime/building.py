"""Compiles the parts of a runtime, and keeps them in the cache."""

from collections.abc import Callable, Sequence
from pathlib import Path

from buildtool.base import cache, parallel, progress
from buildtool.base.platforms import Platform
from buildtool.base.resources import code_identity
from buildtool.toolchain import flags
from buildtool.toolchain.running import run_tool
from buildtool.toolchain.zig import clang, install

OWN_SOURCES = Path(__file__).with_name("sources")
_FLAGS = ("-O2", "-DNDEBUG", "-w", "-ffunction-sections", "-fdata-sections")
_ARCHIVE_LAYOUTS = {"elf": "gnu", "pe": "gnu", "macho": "darwin"}
# A runtime takes minutes to build, so only the code that decides its content is in its key.
_COMMON_CODE = (
    *("buildtool/toolchain/compiler.py", "buildtool/toolchain/flags.py"),
    *(f"buildtool/toolchain/zig/{name}.py" for name in ("clang", "cpu_names", "install")),
    "buildtool/binary/macho_symbols.py",
)
_RUNTIME_CODE = "buildtool/toolchain/zig/runtime"
CXX_RUNTIME = "C++ runtime"
_CXX_RUNTIME_CODE = ("building.py", "cxx.py", "sources/type_names.h")


def part(platform: Platform, name: str, fill: Callable[[Path, Path], object]) -> Path:
    """Returns the cached folder of one part of a platform's runtime, and builds it on first use.

    `fill` builds it. It is given that folder, and a second one for intermediate files.
    """

    def build(folder: Path) -> None:
        what = f"building the {name} for {platform.name} (once)"
        with progress.task(what), cache.scratch() as work:
            fill(folder, work)

    return cache.entry("runtime", _key(platform, name), build, ours=False).resolve()


def part_if_built(platform: Platform, name: str) -> Path | None:
    """Returns the folder of a part of the runtime, or `None` if it has not been built yet."""
    folder = cache.find("runtime", _key(platform, name), ours=False)
    return folder and folder.resolve()


def compile_all(
    platform: Platform,
    sources: Sequence[Path],
    options: Sequence[str],
    work: Path,
    *,
    is_cxx: bool = False,
    batch_size: int = 1,
) -> list[Path]:
    """Compiles runtime sources into `work`, and returns the objects in the order of `sources`.

    Each run of the compiler takes up to `batch_size` files, which saves start-up time.
    """
    compiler = clang.compiler(platform, is_cxx=is_cxx)
    # A failed assertion names its file, which must be the same on every machine.
    labels = {cache.root(): "cache", install.library_dir(): "zig", OWN_SOURCES: "buildtool"}
    maps = (f"-ffile-prefix-map={folder}={label}" for folder, label in labels.items())
    common = flags.parse([*_FLAGS, *maps, *options, "-fintegrated-cc1", "-c"])
    # Objects are named after their sources, so each folder of sources gets one of its own.
    folders = {
        parent: work / cache.digest(parent, options)
        for parent in dict.fromkeys(source.parent for source in sources)
    }
    batches: list[list[Path]] = []
    for parent, folder in folders.items():
        folder.mkdir()
        own = [source for source in sources if source.parent == parent]
        batches += (own[start : start + batch_size] for start in range(0, len(own), batch_size))

    def compile_batch(batch: Sequence[Path]) -> None:
        program, words = compiler.command([*common, *map(flags.input_file, batch)])
        what, folder = f"compiling the runtime's {batch[0].name}", folders[batch[0].parent]
        run_tool(program, words, what=what, cwd=folder, env=install.ENVIRONMENT)

    parallel.map_parallel(compile_batch, batches)
    return [folders[source.parent] / f"{source.stem}.o" for source in sources]


def archive(platform: Platform, members: Sequence[Path], output: Path) -> None:
    """Makes a static library. A member that is itself an archive contributes its objects."""
    layout = _ARCHIVE_LAYOUTS[platform.binary_format]
    run_tool(
        (install.executable(), "ar", "--rsp-quoting=posix", f"--format={layout}"),
        ["qcsLD", output.name, *map(str, members)],
        what=f"making {output.name}",
        cwd=output.parent,
        env=install.ENVIRONMENT,
    )


def _key(platform: Platform, name: str) -> str:
    of_cxx = [f"{_RUNTIME_CODE}/{file}" for file in _CXX_RUNTIME_CODE]
    code = code_identity(*_COMMON_CODE, *(of_cxx if name == CXX_RUNTIME else [_RUNTIME_CODE]))
    made_from = (name, platform.toolchain, platform.minimum, install.VERSION)
    return f"{platform.name}-{cache.digest(made_from, code)}"
