"""Makes an object or PTX of one module of IR. Results are cached by the IR's content."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from buildtool.base import cache, files, progress
from buildtool.compile.enzyme import clang, engine, ptx, rewriting
from buildtool.toolchain.model import Toolchain

# The system that Enzyme is told of when it works for a GPU.
_STAND_IN_SYSTEM = "unknown-linux-gnu"


class Derived(NamedTuple):
    file: Path
    warnings: list[str]


def for_cpu(ir: str, toolchain: Toolchain, source: Path, definitions: str = "") -> Derived:
    """`definitions` is further IR for the object."""

    def write(out: Path) -> list[str]:
        system = toolchain.platform.toolchain.llvm_triple.partition("-")[2]
        with progress.task(f"differentiating {source.name}"):
            made = rewriting.differentiate(ir, "cpu", system, source)
        clang.to_object(made.ir + definitions, toolchain, out, source)
        return made.warnings

    return _cached("enzyme.o", (ir, definitions, toolchain.identity), write)


def for_gpu(ir: str, target: ptx.PtxTarget, source: Path, *, is_cuda: bool = False) -> Derived:
    def write(out: Path) -> list[str]:
        with progress.task(f"differentiating {source.name} for the GPU"):
            made = rewriting.differentiate(
                ir, "cuda" if is_cuda else "ptx", _STAND_IN_SYSTEM, source
            )
            files.write_file(out, ptx.emit(made.ir, target, source))
        return made.warnings

    return _cached("code.ptx", (ir, target.flags, cache.file_digest(target.libdevice)), write)


def show(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        progress.warn(warning)


def _cached(name: str, key: object, write: Callable[[Path], list[str]]) -> Derived:
    def fill(entry: Path) -> None:
        files.write_file(entry / "warnings.json", json.dumps(write(entry / name)))

    entry = cache.entry("enzyme", cache.digest(key, engine.pin_for_host()), fill)
    return Derived(entry / name, json.loads((entry / "warnings.json").read_bytes()))
