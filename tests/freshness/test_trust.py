"""What a build does when it cannot trust what an earlier one left, or cannot see what it reads."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

from buildtool.base import cache
from support.cli import buildtool, write_files
from support.projects import build, extracted_library, hello_project, member
from support.systems import tools_cache, write_project

CMAKE = "cmake_minimum_required(VERSION 3.15)\nproject(hello C)\nadd_library(hello hello.c)\n"
WITH_HEADER = {"hello.c": '#include "value.h"\nint value(void) { return VALUE; }', "value.h": ""}
EMBEDDING = r"""
asm(".pushsection .rodata\nblob: .incbin \"blob.bin\"\n.popsection");
extern const char blob __attribute__((visibility("hidden")));
#define VALUE blob
"""


@pytest.fixture
def env(tmp_path_factory):
    return tools_cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def built_value(tmp_path_factory, env):
    """Builds, and returns what the library's function gives, with the build's result."""

    def find(project, *options, **variables):
        result = build(project, *options, env={**env, **variables})[0]["linux-x64"]
        library = extracted_library(result["file"], tmp_path_factory.mktemp("unpacked"))
        return ctypes.CDLL(library).value(), result

    return find


def log_of(result):
    with open(result["log"], encoding="utf-8") as log:
        return log.read()


def project_of(system, folder, sources):
    if system == "sources":
        return hello_project(folder, 'include-dirs = ["include"]', {"include/a.h": "", **sources})
    rest = '[[library]]\nname = "hello"\ninclude-dirs = ["include"]'
    files = {"CMakeLists.txt": CMAKE, "include/a.h": "", **sources}
    return write_project(folder, 'system = "cmake"', rest, files)


@pytest.mark.parametrize("system", ["sources", "cmake"])
def test_rebuild_compiles_again_and_gives_the_same_wheel(tmp_path, built_value, system):
    sources = {"hello.c": '#warning "compiling"\nint value(void) { return 1; }'}
    project = project_of(system, tmp_path / "hello", sources)
    first = built_value(project)[1]
    (wheel,) = project.glob("dist/*x86_64.whl")
    content = wheel.read_bytes()
    assert (first["status"], built_value(project)[1]["status"]) == ("built", "up-to-date")
    again = built_value(project, "--rebuild")[1]
    assert "warning: " in log_of(again)
    assert (again["status"], wheel.read_bytes()) == ("built", content)


@pytest.mark.parametrize("system", ["sources", "cmake"])
def test_without_tracing_nothing_is_taken_on_trust(tmp_path, built_value, system):
    def value_after(changes):
        value, result = built_value(write_files(project, changes), BUILDTOOL_NO_TRACING=1)
        assert result["status"] == "built"
        return value, "compiling now" in log_of(result)

    source = 'int old [[deprecated("compiling now")]], *now = &old;\n' + WITH_HEADER["hello.c"]
    project = project_of(system, tmp_path / "hello", {"hello.c": source})
    assert value_after({"include/value.h": "#define VALUE 1"}) == (1, True)
    assert value_after({}) == (1, False)
    assert value_after({"value.h": "#define VALUE 2"}) == (2, True)
    (wheel,) = project.glob("dist/*x86_64.whl")
    assert b'"value.h"' in member(wheel, "buildtool.sources.json")
    assert value_after({"value.h": EMBEDDING, "include/blob.bin": b"\3"}) == (3, True)
    assert value_after({"include/blob.bin": b"\4"}) == (4, True)


@pytest.mark.parametrize("suffix", [".so", ".o"])
def test_a_flipped_bit_in_the_cache_is_not_shipped(tmp_path, env, built_value, suffix):
    project = hello_project(tmp_path, files={"hello.c": "int value(void) { return 0x11223344; }"})
    built_value(project)
    kinds = (env["BUILDTOOL_CACHE_DIR"] / "buildtool-cache" / k for k in ("links", "objects"))
    (cached,) = (path for kind in kinds for path in kind.rglob(f"*{suffix}"))
    before = cached.stat()
    cached.write_bytes(cached.read_bytes().replace(b"\x44\x33\x22\x11", b"\x45\x33\x22\x11"))
    os.utime(cached, ns=(before.st_atime_ns, before.st_mtime_ns))
    write_files(project, {"other.c": "int other;"} if suffix == ".o" else {"LICENSE": "new"})
    assert built_value(project)[0] == 0x11223344


def test_damaged_shims_are_written_again(tmp_path, env, built_value):
    project = project_of("cmake", tmp_path / "hello", WITH_HEADER | {"value.h": "#define VALUE 0"})
    built_value(project)
    [folder] = Path(env[cache.DIRECTORY_VARIABLE]).glob("*/trees/*/tools")
    shims = {path: path.read_bytes() for path in folder.iterdir() if os.access(path, os.X_OK)}
    accidents = (lambda path: path.write_bytes(b""), lambda path: path.chmod(0o644))
    for value, accident in enumerate(accidents, 1):
        for path in shims:
            accident(path)
        (project / "value.h").write_text(f"#define VALUE {value}")
        assert built_value(project)[0] == value
        assert {path: path.read_bytes() for path in shims} == shims


def test_a_copy_that_was_altered_in_the_build_tree_is_restored(tmp_path, env, built_value):
    """The project asks only for its size, so no step has read it."""
    sized = "file(SIZE ${CMAKE_SOURCE_DIR}/table N)\nadd_compile_definitions(VALUE=${N})\n"
    files = {**WITH_HEADER, "table": "123", "CMakeLists.txt": CMAKE + sized}
    project = project_of("cmake", tmp_path / "hello", files)
    assert built_value(project)[0] == 3
    [copy] = Path(env[cache.DIRECTORY_VARIABLE]).glob("*/trees/*/source/table")
    for number, accident in enumerate((lambda: copy.write_text("12345"), copy.unlink)):
        accident()
        (project / "value.h").write_text(f"/* edit {number} */")
        assert built_value(project)[0] == 3


def test_a_source_that_was_added_to_the_build_tree_stays_out_of_the_wheel(
    tmp_path, env, built_value
):
    globbing = "file(GLOB MORE more/*.c)\ntarget_sources(hello PRIVATE ${MORE})\n"
    source = "int extra;\nint value(void) { return extra + 1; }"
    files = {"hello.c": source, "more/a.c": "int a;", "CMakeLists.txt": CMAKE + globbing}
    project = project_of("cmake", tmp_path / "hello", files)
    assert built_value(project)[0] == 1
    [copy] = Path(env[cache.DIRECTORY_VARIABLE]).glob("*/trees/*/source/more")
    stray = "extern int extra;\n__attribute__((constructor)) static void set(void) { extra = 5; }"
    (copy / "stray.c").write_text(stray)
    (project / "more/b.c").write_text("int b;")
    assert built_value(project)[0] == 1


def test_a_source_that_is_replaced_while_it_compiles_is_compiled_again(tmp_path, built_value):
    swapping = f"""\
        #!/bin/sh
        gcc "$@" || exit
        case "$*" in *hello.c*) mv {tmp_path}/older.c {tmp_path}/hello/hello.c 2>/dev/null; esac
        exit 0
    """
    write_files(tmp_path, {"older.c": "int value(void) { return 2; }", "cc": swapping})
    (tmp_path / "cc").chmod(0o755)
    project = hello_project(tmp_path / "hello", files={"hello.c": "int value(void) { return 1; }"})
    values = [built_value(project, "--toolchain=system", CC=tmp_path / "cc")[0] for _ in range(2)]
    assert values == [1, 2]


@pytest.mark.parametrize("tracing", [{}, {"BUILDTOOL_NO_TRACING": 1}])
@pytest.mark.parametrize("system", ["make", "cmake"])
def test_a_default_install_step_stays_in_the_builds_folders(tmp_path, env, system, tracing):
    machine = write_files(tmp_path / "usr-local", {"libhello.so": "the machine's own"})
    sources = {
        "hello.c": "int value(void) { return 1; }",
        "Makefile": f"""
            libhello.so: hello.c
            \t$(CC) -shared -fPIC hello.c -o $@
            install:
            \tmkdir -p {machine}/include
            \tcp libhello.so {machine}/libhello.so
        """,
        "CMakeLists.txt": f"{CMAKE}install(TARGETS hello DESTINATION {machine})\n"
        + f'install(CODE "file(WRITE {machine}/written text)")\n' * (not tracing),
    }
    build_table = f'system = "{"script" if system == "make" else system}"'
    project = write_project(tmp_path / "hello", build_table, '[[library]]\nname = "hello"', sources)
    messages = buildtool("build", cwd=project, env={**env, **tracing}).stderr
    assert [(path.name, path.read_text()) for path in machine.iterdir()] == [
        ("libhello.so", "the machine's own")
    ]
    assert "install" in messages
    assert ("warning" in messages) == (system == "make" or not tracing)


def test_a_process_that_a_script_leaves_behind_is_not_waited_for(tmp_path, built_value):
    script = "sleep 100000 &\n$CC -shared -fPIC hello.c -o libhello.so"
    table, sources = f"system = 'script'\nscript = '''{script}'''", {"value.h": "#define VALUE 5"}
    rest = '[[library]]\nname = "hello"'
    project = write_project(tmp_path / "hello", table, rest, {**WITH_HEADER, **sources})
    assert [built_value(project, BUILDTOOL_NO_TRACING=off)[0] for off in ("", "1")] == [5, 5]


def test_a_checkouts_leftovers_are_made_again_and_its_missing_history_is_named(
    tmp_path, env, built_value
):
    sources = {
        "Makefile": """
            REVISION := $(shell git describe --always)
            libhello.so: value.h
            \t$(CC) -shared -fPIC hello.c -o $@
            value.h: value.txt
            \techo "#define VALUE $$(cat value.txt)" >$@
        """,
        "value.txt": "2",
        "value.h": "#define VALUE 1",
        ".gitignore": "value.h",
    }
    rest, sources = '[[library]]\nname = "hello"', {**WITH_HEADER, **sources}
    project = write_project(tmp_path / "hello", 'system = "script"', rest, sources)
    subprocess.run(["git", "init", "--quiet"], cwd=project, check=True)
    value, result = built_value(project)
    assert value == 2
    assert "looked for its git repository" in log_of(result)


def test_a_header_that_is_installed_elsewhere_is_named(tmp_path, env):
    lists = CMAKE + "install(FILES value.h DESTINATION lib/hello)"
    sources = {"CMakeLists.txt": lists, "hello.c": "int value;", "value.h": ""}
    messages = build(project_of("cmake", tmp_path / "hello", sources), env=env)[1]
    assert "leaves out lib/hello/value.h" in messages


def test_an_edit_is_compiled_once(tmp_path, env):
    project = hello_project(tmp_path, files={"other.c": "int other;"})
    build(project, env=env)
    for number, name in enumerate(("hello.c", "other.c", "hello.c")):
        write_files(project, {name: f"int changed_{number};"})
        assert re.findall(r"compiling (\w+\.c)", build(project, env=env)[1]) == [name]


def test_without_tracing_a_file_that_a_flag_names_is_not_overlooked(tmp_path, env):
    checks = '"-fsanitize=signed-integer-overflow", "-fsanitize-trap=all"'
    extra = f'cflags = [{checks}, "-fsanitize-ignorelist=ignored.txt"]'
    project, made = hello_project(tmp_path, extra), []
    for name in ("other", "hello_add"):
        write_files(project, {"ignored.txt": f"fun:{name}\n"})
        result = build(project, env={**env, "BUILDTOOL_NO_TRACING": 1})[0]["linux-x64"]
        made.append(member(result["file"], "libhello.so"))
    assert made[0] != made[1]
