"""Reuses an object when its preprocessed source and its flags are what they were last time."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress

from buildtool.compile.systems.shims import system
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.languages import CXX, UNSEEN_READS, WITH_OTHER_FILES, C, language_of

_PROBES = ("conftest.", "CMakeFiles", "meson-private")
_HASH_BYTES = 32


def is_probe(source: str) -> bool:
    """Returns whether a build system compiles this source only to learn about the compiler."""
    return source.startswith(_PROBES[0]) or any(name in os.getcwd() for name in _PROBES[1:])


def is_worth_keeping(source: str, output: str, arguments: Sequence[Argument]) -> bool:
    """Returns whether a compile's object can be reused safely, and is not a probe's."""
    return (
        language_of(source) in (C, CXX)
        and output.endswith((".o", ".obj", ".lo"))
        and not is_probe(source)
        and not any(word.startswith(WITH_OTHER_FILES) for word in flags.words_of(arguments))
    )


def compile_once(compiler: Sequence[str], words: list[str], output: str, store: str) -> int:
    """Writes `output` from `store` if possible, or else compiles it and stores it.

    Returns the exit status. A stored object is keyed by the command and the preprocessed source.
    """
    # Preprocessing also writes the dependency file that the Makefile may expect.
    preprocess = ["-E" if word == "-c" else word for word in words]
    if "-o" not in preprocess:
        preprocess += ["-o", output]
    if system.call(compiler, preprocess, quiet=True) or not os.path.isfile(output):
        return system.call(compiler, words)
    text = _read(output)
    os.remove(output)
    if any(directive.encode() in text for directive in UNSEEN_READS):
        return system.call(compiler, words)
    command = ascii((os.getcwd(), words)).encode()
    kept = os.path.join(store, hashlib.sha256(command + text).hexdigest())
    with suppress(OSError):
        stored = _read(kept)
        if hashlib.sha256(stored[_HASH_BYTES:]).digest() == stored[:_HASH_BYTES]:
            _write(output, stored[_HASH_BYTES:])
            os.utime(kept)
            return 0
    status = system.call(compiler, words)
    if status == 0:
        compiled = _read(output)
        _write(kept, hashlib.sha256(compiled).digest() + compiled)
    return status


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _write(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)
