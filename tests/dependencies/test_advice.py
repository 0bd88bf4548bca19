"""A build says what a project went without, and a failure names the recipe line that it needs."""

import re
from pathlib import Path

import pytest

from support.dependencies import failure, recipe, slow, wheels_of

CMAKE = "cmake_minimum_required(VERSION 3.15)\nproject(a C)\nadd_library(a a.c)\n"
MESON = "project('a', 'c')\nlibrary('a', 'a.c')\n"
BUILD_FILES = {"cmake": ("CMakeLists.txt", CMAKE), "meson": ("meson.build", MESON)}
BZIP2 = 'conda = "bzip2" under [inputs.bzip2]'


def project(folder, system, lines, source="int a;"):
    name, start = BUILD_FILES.get(system, ("Makefile", "liba.so:\n\t$(CC) -shared a.c -o $@\n"))
    own = 'sources = ["*.c"]\n' + lines if system == "sources" else ""
    text = f'[build]\nsystem = "{system}"\n[[library]]\nname = "a"\n{own}'
    return recipe(folder / "a", text, {name: start + lines, "a.c": source})


@pytest.mark.parametrize(
    ("system", "lines", "source", "expected"),
    [
        ("sources", "", "#include <bzlib.h>", f'{BZIP2}, and uses = ["bzip2"]'),
        ("sources", "", "#include <omp.h>", "add openmp = true under [build]."),
        ("sources", "", "#include <curand_kernel.h>", 'add "curand" to'),
        ("script", "\t$(CC) /EHsc -c a.c", "int a;", "a flag of Microsoft's compiler"),
        ("sources", "", "#include <cublas.h>", 'add "cublas" to the library\'s stubs'),
        ("sources", "", '#include "own/part.h"', 'include-dirs = ["FOLDER"]'),
        ("sources", 'ldflags = ["-lbz2"]', "int a;", BZIP2),
        ("sources", "", "int a(void) { return b(); }", "-Wno-error=implicit-function-declaration"),
        ("script", "\t$(CC) -shared a.c a.c -o $@", "int a;", 'cflags = ["-fcommon"]'),
        ("script", "\tragel a.rl", "int a;", 'tools = ["ragel"] under [build]'),
        ("script", "\ttrue && frobnicate", "int a;", 'tools = ["frobnicate"] under [build] (that'),
        ("cmake", "find_package(BZip2 REQUIRED)", "", BZIP2),
        slow("cmake", "find_package(Unheard CONFIG REQUIRED)", "", 'conda = "unheard"'),
        slow(
            "cmake", "find_package(PkgConfig)\npkg_check_modules(A REQUIRED libzstd)", "", '"zstd"'
        ),
        slow("cmake", "find_program(A re2c REQUIRED)", "", 'tools = ["re2c"]'),
        slow("cmake", "find_library(A bz2 REQUIRED)", "", BZIP2),
        slow("meson", "dependency('libzstd')", "", 'conda = "zstd"'),
        slow("meson", "meson.get_compiler('c').find_library('bz2')", "", BZIP2),
        slow("meson", "find_program('ragel')", "", 'tools = ["ragel"]'),
    ],
)
def test_the_next_step_fits_the_cause(system, lines, source, expected, tmp_path):
    assert expected in failure(project(tmp_path, system, lines, source), 4)[1]


@pytest.mark.parametrize(
    ("system", "lines"),
    [
        slow("cmake", "set(CMAKE_IGNORE_PATH /usr/bin /bin)\nenable_language(ASM_NASM)"),
        slow("meson", "add_languages('nasm', native: false)"),
    ],
)
def test_a_missing_assembler_is_named(system, lines, tmp_path, monkeypatch):
    # Both would settle for yasm, which other tests need. CMake looks for it beyond PATH too.
    (programs := tmp_path / "bin").mkdir()
    for path in Path("/usr/bin").iterdir():
        if path.name not in ("nasm", "yasm"):
            (programs / path.name).symlink_to(path)
    monkeypatch.setenv("PATH", str(programs))
    assert 'tools = ["nasm"]' in failure(project(tmp_path, system, lines), 4)[1]


@pytest.mark.parametrize("platform", ["win-x64", slow("macos-arm64")])
def test_every_linker_is_understood(platform, tmp_path):
    assert BZIP2 in failure(project(tmp_path, "sources", 'ldflags = ["-lbz2"]'), 4, platform)[1]
    folder = project(tmp_path, "sources", "", "int twice = 1;")
    (folder / "b.c").write_text("int twice = 2;")
    assert re.match("two objects define _?twice", failure(folder, 4, platform)[1])


@pytest.mark.parametrize(
    ("system", "lines"),
    [
        (
            "cmake",
            "find_package(BZip2)\nfind_package(Unheard QUIET)\nfind_package(Threads)\n"
            "find_program(OWN_SCCACHE_FOUND no-such-cache)",
        ),
        slow(
            "meson",
            "meson.get_compiler('c').find_library('bz2', required: false)\n"
            "dependency('Unheard', required: false)\ndependency('threads')",
        ),
    ],
)
def test_missing_features_and_steps_are_reported_on_every_build(system, lines, tmp_path):
    folder = project(tmp_path, system, lines)
    for source in ("int a;", "int b;"):
        (folder / "a.c").write_text(source)
        said = wheels_of(folder)[1]
        (listed,) = re.findall("builds without them: (.*)", said)
        # Meson prints a dependency's name in lower case.
        found = (re.sub(r"^\w+ \(", "(", each) for each in listed.lower().split(", "))
        assert sorted(found) == [f"({BZIP2})", "unheard"]
        assert re.search(r"building with \w+: done in \d+ s, (\d) of \1 steps", said)
