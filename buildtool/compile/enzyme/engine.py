"""Runs Enzyme in a separate process, and turns what it prints into errors and warnings.

Enzyme comes from `enzyme-ad`, the wheel that its authors publish.
"""

import re
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from buildtool.base import cache, files, platforms, process, tables
from buildtool.base.components import Component
from buildtool.base.errors import CompileError, UnsupportedError
from buildtool.compile.enzyme import bridge
from buildtool.inputs import pypi

_HERE = Path(__file__).resolve().parent
_EXTENSION = "enzyme_ad/jax/enzyme_call.so"
_MESSAGE_LINES = 12
_MESSAGE_WIDTH = 300
# These warnings are routine, and are not shown to the user.
_ROUTINE = re.compile(r"warning: (Linking two modules|.*provided custom)")
# Maps a pattern in Enzyme's output to the hint for the user. The first match wins, and the empty
# pattern at the end is the fallback.
_HINTS = {
    r"No (\w+ )+found for": "Enzyme must see the body of every function that it differentiates."
    " Define the function in this file, or register a rule for it (see docs/enzyme.md).",
    r"(?i)missing argument shadow|(insufficient|too many) (number of )?arg|cannot cast __enzyme"
    r"|cannot cast return": "give the call one argument for each parameter, with a pointer to"
    " derivatives after each enzyme_dup pointer, and a result type that fits what it returns.",
    r"(?i)cannot deduce|illegal ?(type ?analysis|updateAnalysis)|unknown binary operator": "Enzyme"
    " cannot tell where the numbers are. Read and copy them as floats or doubles, and not through"
    " a union, a cast pointer or their bits.",
    r"(?i)custom (reverse|augmented|forward)": "correct the rule. docs/enzyme.md gives its"
    " signatures.",
    r"shadow global": "pass the global variable's address as an argument, with enzyme_dup and an"
    " array for its derivatives, or declare it const.",
    r"Mismatched activity": "one pointer is sometimes to memory that has derivatives, and"
    " sometimes not. Pass both with enzyme_dup.",
    "": "simplify the code there, or put it in a function and register a rule for that function"
    " (see docs/enzyme.md).",
}


class EnzymeError(CompileError):
    """Enzyme reported an error or crashed."""

    places: tuple[str, ...] = ()
    """The FILE:LINE of each of Enzyme's errors."""


def pin_for_host() -> pypi.Pin:
    """Returns the pinned Enzyme wheel for this machine and this Python.

    Raises `UnsupportedError` if there is none.
    """
    pins = tables.read_toml(_HERE / "pins.toml")
    version, host = pins.pop("version"), platforms.host().name
    if host not in pins:
        raise UnsupportedError(
            f"the Enzyme step cannot run on this machine: Enzyme has no build for {host}\n"
            f"  It runs on: {', '.join(pins)}",
            hint=f"build under WSL or on Linux, where `--platform {host}` makes the wheel for"
            " this machine. The wheel itself needs no Enzyme.",
        )
    hashes = pins[host]
    tag = hashes.pop("tag")
    python = "py{}{}".format(*sys.version_info)
    if python not in hashes or sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise UnsupportedError(
            f"the Enzyme step cannot run here: Enzyme {version} has no build for this Python",
            hint="run buildtool on a standard CPython "
            + ", ".join(f"3.{name.removeprefix('py3')}" for name in hashes)
            + ".",
        )
    filename = f"enzyme_ad-{version}-{python}-none-{tag}.whl"
    return pypi.Pin("enzyme-ad", version, filename, hashes[python])


def component(pin: pypi.Pin) -> Component:
    """Returns the record that lists Enzyme as a tool that built the wheel."""
    # The hash is left out because it differs by host, and the wheel that we build should not.
    return Component(
        pin.project, pin.version, "tool", pin.purl, license="Apache-2.0 WITH LLVM-exception"
    )


def differentiate(
    ir: str, system: str, source: Path, requests: Sequence[str], *, vectorize: bool
) -> tuple[str, list[str]]:
    """Returns the IR with each `__enzyme_*` call replaced by a derivative, and Enzyme's warnings.

    `requests` has the FILE:LINE of those calls, for errors that name no line themselves.

    `system` is the target's triple without its processor. Enzyme is told this machine's processor
    instead, because its LLVM may know no other. That is safe because the target's ABI is already in
    the IR. `system` tells the optimizer which C library functions it may introduce.
    """
    extension = pypi.unpacked(pin_for_host(), only=(_EXTENSION,)) / _EXTENSION
    with cache.scratch() as folder:
        files.write_file(folder / "in.ll", bridge.to_enzyme(ir, vectorize=vectorize))
        triple = f"{platforms.host().arch}-{system}"
        finished = process.run(
            [sys.executable, "-I", "-S", _HERE / "worker.py", extension, triple, "in.ll", "out.ll"],
            what="running Enzyme",
            cwd=folder,
            check=False,
        )
        lines = [
            line
            for line in finished.output.splitlines()
            if line.strip() and not _ROUTINE.match(line)
        ]
        # Enzyme reports most failures only by printing, and then emits unreachable code.
        first_error = next((i for i, line in enumerate(lines) if line.startswith("error: ")), None)
        if finished.returncode or first_error is not None:
            raise _failure(source, lines[first_error:], finished.returncode, requests)
        warnings = [
            line.removeprefix("warning: ")[:_MESSAGE_WIDTH]
            for line in lines
            if line.startswith("warning: ")
        ]
        return bridge.from_enzyme((folder / "out.ll").read_text("utf-8"), original=ir), warnings


def _failure(
    source: Path, lines: list[str], returncode: int, requests: Sequence[str]
) -> EnzymeError:
    """Returns the error for a failed run, with an excerpt of Enzyme's output and a hint."""
    text = "\n".join(lines)
    hint = next(hint for pattern, hint in _HINTS.items() if re.search(pattern, text))
    # Enzyme prints whole functions in the middle of its messages, so keep the start and the end.
    if len(lines) > _MESSAGE_LINES:
        half = _MESSAGE_LINES // 2
        lines = [*lines[:half], "[the build log has the rest]", *lines[-half:]]
    named = re.findall(r"^error: (?:\./)?(.+?:[1-9]\d*):\d+: ", text, re.M)
    if not named:
        places = ", ".join(dict.fromkeys(reversed(requests)))
        lines = [f"in a derivative that is asked for at {places}", *lines]
    ending = f" (it ended with signal {-returncode})" if returncode < 0 else ""
    error = EnzymeError(
        f"Enzyme could not differentiate {source}{ending}\n"
        + "\n".join(f"  {line[:_MESSAGE_WIDTH]}" for line in lines),
        hint=hint,
    )
    error.places = tuple(named)
    return error
