"""What a resolved stub costs: time against a call through the PLT, and bytes of code a symbol.

gcc -O2 builds one program that links a library directly and its twin through stubs. It calls a
one-line function of each in identical, equally aligned loops, alternating between them, and
reports the fastest of 20 rounds of each. Either loop can settle a cycle faster or slower for the
life of a process, which is more than the target allows, so each time is the mean of 100 processes.
There are four stubs, one at each place in a cache line, and the worst ratio counts.

The size is the whole archive's code, with its fixed part, divided by 10,000 functions.
Needs gcc, on x86-64 Linux.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from elftools.elf.elffile import ELFFile

import stubgen

CALL_TARGET = 1.05
BYTES_TARGET = 32
FUNCTIONS = 10_000
PROCESSES = 100
PLATFORM = "linux-x64"
GCC = ("gcc", "-O2", "-falign-functions=64", "-falign-loops=32")


def stubs_for(names: list[str], folder: Path) -> stubgen.Stubs:
    symbols = tuple(map(stubgen.Symbol, names))
    return stubgen.generate(stubgen.Library("twin", ("libtwin.so",), symbols), PLATFORM, folder)


def call_times(folder: Path) -> list[tuple[float, float]]:
    """Nanoseconds through the PLT and through a stub, for each stub."""
    for library, prefix in (("direct", "plt"), ("twin", "stub")):
        source = "".join(f"int {prefix}{i}(int x) {{ return x + 1; }}\n" for i in range(4))
        command = [*GCC, "-shared", "-fPIC", "-xc", "-", "-o", f"lib{library}.so"]
        subprocess.run(command, input=source, text=True, cwd=folder, check=True)
    stubs = stubs_for([f"stub{i}" for i in range(4)], folder)
    program = Path(__file__).resolve().with_suffix(".c")
    libraries = [stubs.archive, "-L.", "-ldirect", "-Wl,-rpath,$ORIGIN", *stubs.link_flags]
    subprocess.run([*GCC, program, *libraries, "-o", "calls"], cwd=folder, check=True)
    runs = [subprocess.check_output([folder / "calls"]).split() for _ in range(PROCESSES)]
    means = [fmean(map(float, times)) for times in zip(*runs, strict=True)]
    return list(zip(means[::2], means[1::2], strict=True))


def code_bytes(folder: Path) -> int:
    stubs = stubs_for([f"f{i}" for i in range(FUNCTIONS)], folder)
    subprocess.run(
        ["ld", "-r", "--whole-archive", stubs.archive, "-o", folder / "all.o"], check=True
    )
    with (folder / "all.o").open("rb") as file:
        return sum(s.data_size for s in ELFFile(file).iter_sections() if s.name.startswith(".text"))


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        times = call_times(Path(folder))
        per_symbol = code_bytes(Path(folder)) / FUNCTIONS
    for place, (plt, stub) in enumerate(times):
        print(f"stub {place}: {stub:.2f} ns, PLT {plt:.2f} ns: {stub / plt:.3f}")
    worst = max(stub / plt for plt, stub in times)
    print(f"resolved call, at worst: {worst:.3f} (<= {CALL_TARGET})")
    print(f"code per symbol: {per_symbol:.1f} bytes (<= {BYTES_TARGET})")
    return int(worst > CALL_TARGET or per_symbol > BYTES_TARGET)


if __name__ == "__main__":
    sys.exit(main())
