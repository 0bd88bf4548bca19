"""`--symbols` and `--debug`, as gdb and LLVM's tools see their results."""

import re
import subprocess
import sys

import pefile
import pytest

from support.cli import buildtool, write_files
from support.projects import build, extracted_library, hello_project

CRASH = """\
#include <assert.h>
int crash(volatile int *nowhere) {
    *nowhere = 1;
    return 0;
}
int checked(int n) {
    assert(n > 0);
    return n;
}
"""
SYSTEMS = {
    "sources": 'library = [{ name = "hello", sources = ["crash.c"] }]',
    "cmake": 'build.system = "cmake"\nlibrary = [{ name = "hello" }]',
}


def crashing(folder, system="sources"):
    files = {
        "recipe.toml": f'project = {{ name = "crashing", version = "1" }}\n{SYSTEMS[system]}',
        "crash.c": CRASH,
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(hello C)\n"
        "add_link_options(-s)\nadd_library(hello crash.c)\n",
    }
    return write_files(folder, files)


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def library_of(project, platform, *options):
    wheel = build(project, "--platform", platform, *options)[0][platform]["file"]
    return extracted_library(wheel, project / "unpacked")


def backtrace(library, *settings):
    code = f"import ctypes; ctypes.CDLL({str(library)!r}).crash(None)"
    steps = ("-ex", "run", "-ex", "bt 1", "--args", sys.executable, "-c", code)
    return output("gdb", "-nx", "-batch", *settings, *steps)


@pytest.mark.parametrize("system", SYSTEMS)
def test_gdb_finds_the_line_of_a_crash_in_a_stripped_wheel(system, tmp_path):
    library = library_of(crashing(tmp_path, system), "linux-x64", "--symbols", "symbols")
    assert not re.search(r"\.debug_|\.symtab", output("readelf", "-S", library))
    assert "crash.c" not in backtrace(library)
    found = backtrace(library, "-iex", f"set debug-file-directory {tmp_path / 'symbols'}")
    assert re.search(r"#0 .*crash \(nowhere=0x0\) at .*crash\.c:3", found)


def test_a_symbolizer_finds_the_line_in_the_pdb(tmp_path):
    dll = library_of(crashing(tmp_path), "win-x64", "--symbols", "symbols")
    with pefile.PE(dll, fast_load=False) as image:
        (entry,) = (e for e in image.DIRECTORY_ENTRY_EXPORT.symbols if e.name == b"crash")
    asking = ("llvm-symbolizer", "--relative-address", f"--obj={dll}", hex(entry.address))
    assert "crash.c" not in output(*asking)
    (pdb,) = tmp_path.glob("symbols/*/hello.pdb")
    pdb.rename(dll.with_name(pdb.name))
    assert re.search(r"crash\.c:[23]", output(*asking))


def test_dsymutil_has_all_that_it_needs(tmp_path):
    library = library_of(crashing(tmp_path), "macos-arm64", "--symbols", "symbols")
    (folder,) = (tmp_path / "symbols").iterdir()
    bundle = tmp_path / "hello.dSYM"
    said = output(
        "dsymutil", f"--oso-prepend-path={folder}/objects", folder / library.name, "-o", bundle
    )
    assert "warning" not in said
    address = re.search(r"(\w+) T _crash", output("llvm-nm", library))[1]
    asking = (f"--obj={library}", f"--dsym-hint={bundle}", f"0x{address}")
    assert re.search(r"crash\.c:[23]", output("llvm-symbolizer", *asking))


@pytest.mark.parametrize(
    ("platform", "pattern"),
    [
        ("linux-x64", r"Build ID: \w{40}"),
        ("win-x64", "PDBGUID"),
        ("macos-arm64", r"UUID: [\w-]{36}"),
    ],
)
def test_every_binary_has_a_build_id(platform, pattern, tmp_path):
    library = library_of(hello_project(tmp_path), platform)
    said = output("llvm-readobj", "--notes", "--coff-debug-directory", library)
    assert re.search(pattern, said + output("llvm-dwarfdump", "--uuid", library))


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_debug_build_asserts_and_is_not_published(system, tmp_path):
    library = library_of(crashing(tmp_path, system), "linux-x64", "--debug")
    assert "crash.c:3" in backtrace(library)
    call = (sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(library)!r}).checked(0)")
    assert "n > 0" in output(*call)
    refusal = buildtool("publish", tmp_path / "dist", "--to", tmp_path / "index", expect=2)
    assert "was built with --debug" in refusal.stderr
    library_of(tmp_path, "linux-x64")
    assert output(*call) == ""


def test_a_recipes_own_g_is_explained(tmp_path):
    project = hello_project(tmp_path, 'cflags = ["-g"]')
    assert "the recipe has -g, but wheels are stripped. Pass --symbols" in build(project)[1]
    assert "warning" not in build(project, "--symbols", "symbols")[1]
