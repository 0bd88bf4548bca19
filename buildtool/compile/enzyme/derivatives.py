"""Differentiates a module of IR and compiles it to an object or PTX, cached by the IR's content."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from buildtool.base import cache, files, progress
from buildtool.compile.enzyme import clang, engine, ptx, rewriting
from buildtool.toolchain.model import Toolchain

# Enzyme always runs as if for a CPU, so for GPU code it is told that the target is this system.
_STAND_IN_SYSTEM = "unknown-linux-gnu"


class Derived(NamedTuple):
    """An object or a PTX file in the cache, and the warnings from making it."""

    file: Path
    warnings: list[str]


def for_cpu(ir: str, toolchain: Toolchain, source: Path, definitions: str = "") -> Derived:
    """Differentiates the IR and compiles it to an object.

    `definitions` is further IR, which is added to the object after Enzyme has run.
    """

    def write(out: Path) -> list[str]:
        system = toolchain.platform.toolchain.llvm_triple.partition("-")[2]
        with progress.task(f"differentiating {source.name}"):
            made = rewriting.differentiate(ir, "cpu", system, source)
        clang.to_object(made.ir + definitions, toolchain, out, source)
        return made.warnings

    return _cached("enzyme.o", (ir, definitions, toolchain.identity), write)


def for_gpu(ir: str, target: ptx.PtxTarget, source: Path, *, is_cuda: bool = False) -> Derived:
    """Differentiates the IR and compiles it to PTX. `is_cuda` says that the source is CUDA."""

    def write(out: Path) -> list[str]:
        with progress.task(f"differentiating {source.name} for the GPU"):
            made = rewriting.differentiate(
                ir, "cuda" if is_cuda else "ptx", _STAND_IN_SYSTEM, source
            )
            files.write_file(out, ptx.emit(made.ir, target, source))
        return made.warnings

    return _cached("code.ptx", (ir, target.flags, cache.file_digest(target.libdevice)), write)


def show(warnings: Iterable[str]) -> None:
    """Shows each distinct warning to the user once."""
    for warning in dict.fromkeys(warnings):
        progress.warn(warning)


def _cached(name: str, key: object, write: Callable[[Path], list[str]]) -> Derived:
    """Returns the cached file `name`, and calls `write` to make it if it is missing.

    The warnings that `write` returns are stored too, so that a later build can show them again.
    """

    def fill(entry: Path) -> None:
        files.write_file(entry / "warnings.json", json.dumps(write(entry / name)))

    entry = cache.entry("enzyme", cache.digest(key, engine.pin_for_host()), fill)
    return Derived(entry / name, json.loads((entry / "warnings.json").read_bytes()))
