"""What real projects do, and what recipes get wrong."""

import ctypes

import pytest

from buildtool.binary.read import read_binary
from support.cli import buildtool, write_files
from support.systems import build, replace_in, tools_cache, write_project
from support.targets import compile_c, run_program

ANSWER = {"a.c": "int answer(void) { return 42; }\n"}
LIBRARY = '[[library]]\nname = "a"'


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return tools_cache(tmp_path_factory.mktemp("cache"))


def script(commands):
    return f"system = 'script'\nscript = '''\n{commands}'''"


def failure(project, env, expect):
    return buildtool("build", project, cwd=project.parent, env=env, expect=expect).stderr


def test_cmake_finds_nothing_of_this_machine_and_takes_options_and_targets(tmp_path, env):
    lists = """
        cmake_minimum_required(VERSION 3.15)
        project(a C)
        include(CheckIncludeFile)
        find_library(FOUND_LIBRARY NAMES m c PATHS /usr/lib/x86_64-linux-gnu)
        find_path(FOUND_HEADER stdio.h PATHS /usr/include)
        set(CMAKE_REQUIRED_INCLUDES /usr/include)
        check_include_file(x86_64-linux-gnu/bits/wordsize.h INCLUDED)
        find_package(PkgConfig REQUIRED)
        execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --list-all OUTPUT_VARIABLE PACKAGES)
        if(FOUND_LIBRARY OR FOUND_HEADER OR INCLUDED OR PACKAGES OR NOT WANTED STREQUAL "a b")
          message(FATAL_ERROR "${FOUND_LIBRARY} ${FOUND_HEADER} ${INCLUDED} ${PACKAGES}")
        endif()
        add_library(a a.c)
        target_compile_options(a PRIVATE -march=armv8-a+crc)
        add_library(broken broken.c)
        install(TARGETS a broken)
    """
    sources = {**ANSWER, "broken.c": "#error\n", "CMakeLists.txt": lists}
    settings = "system = 'cmake'\ntargets = ['a']\noptions = { WANTED = 'a b' }"
    built = build(
        write_project(tmp_path / "apart", settings, LIBRARY, sources), env, "musl-aarch64"
    )
    assert read_binary(built.file("liba.so")).arch == "aarch64"


def test_a_library_of_this_machine_is_refused(tmp_path, env):
    commands = script("$CC -shared a.c /usr/lib/x86_64-linux-gnu/libm.so -o liba.so")
    project = write_project(tmp_path / "leaky", commands, LIBRARY, ANSWER)
    assert "libm.so belongs to this machine" in failure(project, env, 4)


def test_a_compile_error_names_the_users_file(tmp_path, env):
    sources = {"a.c": "int broken(\n"}
    project = write_project(tmp_path / "typo", script('$CC -c "$PWD/a.c"'), LIBRARY, sources)
    assert f"{project / 'a.c'}:1:" in failure(project, env, 4)


def test_default_script_configures_makes_and_installs(tmp_path, env):
    sources = {
        **ANSWER,
        "configure": """\
            #!/bin/sh
            # Takes --host, as autoconf's does.
            echo "$@" > arguments.h
            echo "prefix = ${1#--prefix=}" > config.mk
        """,
        "Makefile": """
            include config.mk
            liba.so: a.o
            \t$(CC) -shared -Wl,-soname,liba.so.1 a.o -o $@
            install:
            \tinstall -D liba.so $(DESTDIR)$(prefix)/lib/liba.so.1.0
            \tinstall -D arguments.h $(DESTDIR)$(prefix)/include/arguments.h
        """,
    }
    settings = "system = 'script'\noptions = { CONFIGURE_FLAGS = '--with-x' }"
    project = write_project(tmp_path / "configured", settings, LIBRARY, sources)
    # Left from the user's own build, for another platform.
    compile_c("linux-x64", project / "a.o", project / "a.c", flags=["-c"])
    built = build(project, env, "linux-aarch64")
    assert (built.package / "include/arguments.h").read_text().split() == [
        *("--prefix=/nonexistent", "--build=x86_64-linux-gnu"),
        *("--host=aarch64-linux-gnu", "--with-x"),
    ]
    assert read_binary(built.file("liba.so")).soname == "liba.so"


@pytest.mark.parametrize("toolchain", ["zig", "system"])
def test_a_projects_export_list_and_symbol_versions_survive(toolchain, tmp_path, env):
    sources = {
        "a.c": """
            int old(void) { return 1; }
            int new(void) { return 2; }
            __asm__(".symver old, f@V1");
            __asm__(".symver new, f@@V2");
        """,
        "a.map": "V1 { global: f; local: *; };\nV2 { global: f; } V1;\n",
    }
    commands = script("$CC -shared a.c -Wl,--version-script -Wl,a.map -o liba.so")
    project = write_project(tmp_path / "versioned", commands, LIBRARY, sources)
    built = build(project, env, options=["--toolchain", toolchain])
    exports = read_binary(built.file("liba.so")).exports
    assert {(each.name, each.version) for each in exports} == {("f", "V1"), ("f", "V2")}
    assert built.evaluate("package.load().f()") == "2"


def test_whole_archives_are_kept_and_unlisted_libraries_are_bundled(tmp_path, env):
    sources = {
        "a.c": "int helper(void);\nint answer(void) { return helper(); }\n",
        "helper.c": "int helper(void) { return 42; }\n",
    }
    commands = script("""
        $CC -shared helper.c -o libhelper.so
        $CC -c a.c && $AR rcT libparts.a a.o
        $CC -shared -Wl,--whole-archive libparts.a -Wl,--no-whole-archive -L. -lhelper -o liba.so
    """)
    built = build(write_project(tmp_path / "parts", commands, LIBRARY, sources), env)
    assert built.evaluate("package.load().answer()") == "42"
    assert built.file("libhelper-*").is_file()


def test_a_script_may_delete_its_objects_and_move_its_library(tmp_path, env):
    commands = script('$CC -c a.c && $CC -shared a.o -o x && rm a.o && mv x "$PREFIX/liba.so.3"')
    built = build(write_project(tmp_path / "tidy", commands, LIBRARY, ANSWER), env)
    assert read_binary(built.file("liba.so")).soname == "liba.so"


def test_a_static_library_is_refused_unless_the_recipe_names_it(tmp_path, env):
    commands = script("$CC -c a.c && $AR rc liba.a a.o")
    project = write_project(tmp_path / "static", commands, LIBRARY, ANSWER)
    assert "name its static library" in failure(project, env, 4)
    replace_in(project / "recipe.toml", LIBRARY, f'{LIBRARY}\nfile = "liba.a"')
    assert build(project, env).evaluate("package.load().answer()") == "42"


@pytest.mark.parametrize("platform", ["linux-x64", "win-x64"])
def test_cxx_throws_and_catches(platform, tmp_path, env):
    sources = {
        "a.cc": """
            #include <stdexcept>
            #include <string>
            extern "C" int parse(const char *text) {
                try { return std::stoi(text); } catch (const std::invalid_argument &) { return -1; }
            }
        """,
        "tool.c": """
            #include <stdio.h>
            int parse(const char *);
            int main(void) { return printf("%d %d", parse("12"), parse("x")) < 0; }
        """,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.15)
            project(a)
            add_library(a a.cc)
            add_executable(tool tool.c)
            target_link_libraries(tool a)
        """,
    }
    binaries = f'{LIBRARY}\n[[executable]]\nname = "tool"'
    project = write_project(tmp_path / "throwing", "system = 'cmake'", binaries, sources)
    assert run_program(platform, build(project, env, platform).file("tool*")).stdout == "12 -1"


def test_patches_apply_to_a_copy_however_they_were_saved(tmp_path, env):
    patch = "--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-int answer(void) { return 42; }\n"
    patch += "+int answer(void) { return 43; }\n"
    sources = {"src/a.c": ANSWER["a.c"], "fix.patch": patch.replace("\n", "\r\n").encode("utf-16")}
    settings = f"{script('$CC -shared a.c -o liba.so')}\nsource = 'src'\npatches = ['*.patch']"
    project = write_project(tmp_path / "patched", settings, LIBRARY, sources)
    assert build(project, env).evaluate("package.load().answer()") == "43"
    assert (project / "src/a.c").read_text() == ANSWER["a.c"]

    (project / "fix.patch").write_text(patch.replace("42", "41"))
    assert "fix.patch does not apply" in failure(project, env, 2)


def test_an_inputs_folder_name_is_not_run_as_shell_code(tmp_path, env):
    write_files(tmp_path / "$(touch ran) dep", ANSWER)
    commands = script('$CC -shared "{inputs.dep}/a.c" -o liba.so')
    rest = f'{LIBRARY}\n[inputs.dep]\npath = "../$(touch ran) dep"'
    project = write_project(tmp_path / "quoted", commands, rest, {})
    assert build(project, env).evaluate("package.load().answer()") == "42"
    replace_in(tmp_path / "$(touch ran) dep/a.c", "42", "44")
    assert build(project, env).evaluate("package.load().answer()") == "44"


def test_a_source_folder_without_the_build_file_is_named(tmp_path, env):
    project = write_project(tmp_path / "wrong", "system = 'meson'", LIBRARY, ANSWER)
    assert f"{project} has no meson.build" in failure(project, env, 2)


def test_prebuilt_library_ships_under_its_soname(tmp_path, env):
    project = write_project(tmp_path / "ready", "system = 'prebuilt'", LIBRARY, ANSWER)
    flags = ["-Wl,-soname,liba.so.1"]
    compile_c("linux-x64", project / "x/liba.so.1.2", ANSWER["a.c"], flags=flags, shared=True)
    (project / "x/liba.so").symlink_to("liba.so.1.2")
    compile_c("win-x64", project / "w/a.dll", ANSWER["a.c"], shared=True)
    built = build(project, env)
    assert built.file("*").name == "liba.so.1"
    assert built.evaluate("package.load().answer()") == "42"

    compile_c("linux-x64", project / "y/liba.so", "int other;", shared=True)
    assert "more than one shared library" in failure(project, env, 2)


@pytest.mark.optin
def test_enzymes_objects_are_linked_in(tmp_path, env):
    sources = {
        "square.cc": """
            #include <buildtool/enzyme.h>
            static void square(const float *x, float *y) { *y = *x * *x; }
            extern "C" int slope_at_3() {
                float x = 3, dx = 0, y, dy = 1;
                __enzyme_autodiff((void *)square, enzyme_dup, &x, &dx, enzyme_dup, &y, &dy);
                return dx;
            }
        """,
        "a.c": "int slope_at_3(void);\nint answer(void) { return 7 * slope_at_3(); }\n",
    }
    rest = f'{LIBRARY}\nenzyme = ["square"]\n[enzyme.square]\nsource = "square.cc"'
    commands = script("$CC -shared -Wl,--no-undefined a.c -o liba.so")
    built = build(write_project(tmp_path / "slope", commands, rest, sources), env)
    assert built.evaluate("package.load().answer()") == "42"


def test_libraries_of_one_name_keep_their_own_code_when_installing_edits_them(tmp_path, env):
    commands = """
        for name in x y; do
            mkdir -p $name $PREFIX/$name
            cc -g -shared -fPIC $name.c -o $name/libsame.so
            cp $name/libsame.so $PREFIX/$name/ && $STRIP $PREFIX/$name/libsame.so
        done
    """
    numbers = {"x": 1, "y": 2}
    sources = {f"{name}.c": f"int answer(void) {{ return {n}; }}" for name, n in numbers.items()}
    tables = "".join(f'[[library]]\nname = "{name}"\nfile = "{name}/*.so"\n' for name in numbers)
    built = build(write_project(tmp_path / "twins", script(commands), tables, sources), env)
    files = {"x": "lib/libx.so", "y": "y/libsame.so"}
    assert {n: ctypes.CDLL(built.package / files[n]).answer() for n in numbers} == numbers


def test_a_glob_of_several_static_libraries_goes_by_the_name_or_is_refused(tmp_path, env):
    commands = "for n in a b; do cc -c $n.c && ar rc lib$n.a $n.o; done"
    sources = {**ANSWER, "b.c": "int answer(void) { return 7; }"}
    tables = '[[library]]\nname = "b"\nfile = "**/*.a"'
    project = write_project(tmp_path / "two", script(commands), tables, sources)
    assert ctypes.CDLL(build(project, env).package / "lib/libb.so").answer() == 7
    replace_in(project / "recipe.toml", 'name = "b"', 'name = "c"')
    assert "matches more than one static library" in failure(project, env, 4)


@pytest.mark.parametrize(("rule", "warns"), [("install: absent.1\n\ttrue", True), ("", False)])
def test_an_install_that_cannot_work_gets_a_warning(rule, warns, tmp_path, env):
    makefile = f"liba.so:\n\t$(CC) -shared a.c -o $@\n{rule}\n".encode()
    files = {**ANSWER, "Makefile": makefile}
    project = write_project(tmp_path / "made", "system = 'script'", LIBRARY, files)
    said = buildtool("build", cwd=project, env=env).stderr
    assert ("make install" in said, "absent.1" in said) == (warns, warns)


def test_inputs_that_would_share_a_variable_are_refused(tmp_path, env):
    tables = f"{LIBRARY}\n[inputs]\na-b.path = '.'\na_b.path = '.'"
    project = write_project(tmp_path / "clash", script("ls {inputs.a-b}"), tables, ANSWER)
    assert "would both be $INPUT_A_B" in failure(project, env, 2)


def test_added_sources_find_headers_in_a_folder_with_brackets(tmp_path, env):
    tables = f'{LIBRARY}\nsources = ["more.c"]\ninclude-dirs = ["include"]'
    files = {**ANSWER, "include/n.h": "#define N 5", "more.c": "#include <n.h>\nint n = N;"}
    commands = script("cc -shared a.c -o liba.so")
    built = build(write_project(tmp_path / "in[1]/added", commands, tables, files), env)
    assert ctypes.c_int.in_dll(ctypes.CDLL(built.package / "lib/liba.so"), "n").value == 5
