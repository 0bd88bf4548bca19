"""The file that holds a compiled executable.

It has a line that names the format and its version, the SHA-256 of the rest, a line of JSON, and
then XLA's own bytes. Those are machine code that XLA hardly checks, so a file is refused here
unless it is intact, and was made by the same XLA for a processor like this one.
"""

import hashlib
import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from ._arrays import TYPE_NUMBERS, Spec, dtype_named
from ._errors import XlaError

_NAME, _FORMAT = b"xla-extra executable", 1
_AGAIN = "Compile the StableHLO again here; that is the form that moves between machines."
# These are the x86 instruction sets that compiled code may use. Linux lists them among many other
# flags, on which no compiler depends.
_X86_INSTRUCTIONS = re.compile(r"sss?e|avx|amx|apx|fma|f16c|bmi|abm|adx|movbe|popcnt|gfni|xop|tbm")


class Origin(NamedTuple):
    """The XLA and the machine that code was compiled for, which loading checks."""

    platform: str
    system: str
    device: str
    xla: str
    instructions: list[str]

    @classmethod
    def here(cls, platform_name: str, device: str, xla: str) -> "Origin":
        """Returns the origin of code that is compiled on this machine."""
        instructions = _cpu_instructions() if platform_name == "cpu" else []
        return cls(platform_name, f"{sys.platform} {platform.machine()}", device, xla, instructions)


class Saved(NamedTuple):
    """XLA's bytes for an executable, with the specs of its inputs and outputs."""

    code: bytes
    inputs: tuple[Spec, ...]
    outputs: tuple[Spec, ...]


def write(path: Path, origin: Origin, saved: Saved) -> None:
    """Writes the file under a temporary name and renames it, so that no reader sees part of it."""
    header = {
        "origin": origin._asdict(),
        "inputs": [(spec.shape, spec.dtype.name) for spec in saved.inputs],
        "outputs": [(spec.shape, spec.dtype.name) for spec in saved.outputs],
    }
    body = b"%s\n%s" % (json.dumps(header).encode(), saved.code)
    unfinished = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        unfinished.write_bytes(b"%s %d\n%s\n%s" % (_NAME, _FORMAT, _digest(body), body))
        unfinished.replace(path)
    except OSError as error:
        unfinished.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def read(path: Path, here: Origin) -> Saved:
    """Reads the file, and raises `XlaError` unless its code can run here."""
    with path.open("rb") as file:
        title = re.fullmatch(rb"%s ([0-9]+)\n" % _NAME, file.readline(40))
        if not title:
            raise XlaError(
                f"{path} is not an executable that Executable.save wrote. If it is StableHLO,"
                " pass its contents to Client.compile."
            )
        if int(title[1]) != _FORMAT:
            raise XlaError(
                f"{path} has format {int(title[1])}, and this xla-extra reads format {_FORMAT}."
                " Upgrade xla-extra, or compile the StableHLO again."
            )
        digest, body = file.readline(65), file.read()
    if digest != _digest(body) + b"\n":
        raise XlaError(f"{path} is damaged or cut short: its checksum is wrong. {_AGAIN}")
    line, _, code = body.partition(b"\n")
    try:
        header = json.loads(line)
        difference = _difference(Origin(**header["origin"]), here)
        saved = Saved(code, _specs(header["inputs"]), _specs(header["outputs"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        raise XlaError(f"{path} is damaged: its description cannot be read. {_AGAIN}") from None
    if difference:
        raise XlaError(f"{path} was compiled {difference}. {_AGAIN}")
    return saved


def _difference(made: Origin, here: Origin) -> str | None:
    """Returns why code of the origin `made` cannot run here, as part of a message, or None."""
    for field in ("platform", "system", "device"):
        if getattr(made, field) != getattr(here, field):
            return f"for {getattr(made, field)}, and this client is on {getattr(here, field)}"
    if made.xla != here.xla:
        return f"by {made.xla}, and this client has {here.xla}"
    if missing := sorted(set(made.instructions) - set(here.instructions)):
        return f"for a processor with {', '.join(missing)}, which this one lacks"
    return None


def _specs(listed: list[tuple[list[int], str]]) -> tuple[Spec, ...]:
    if not all(name in TYPE_NUMBERS for _, name in listed):
        raise ValueError(listed)
    return tuple(Spec(tuple(shape), dtype_named(name)) for shape, name in listed)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _cpu_instructions() -> list[str]:
    """Lists the CPU's extensions. Where the system does not, the CPU's model stands for them."""
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return [subprocess.check_output(command, text=True).strip()]
    listing = Path("/proc/cpuinfo")
    text = listing.read_text() if sys.platform == "linux" and listing.exists() else ""
    if found := re.search(r"^(flags|Features|cpu)\s*:(.*)", text, re.M):
        names = found[2].split()
        return list(filter(_X86_INSTRUCTIONS.match, names)) if found[1] == "flags" else names
    return [f"the model {platform.processor()}"]
