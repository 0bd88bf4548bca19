"""What a project installs besides its libraries keeps its name and its place, or is reported."""

import pytest

from support.dependencies import failure, names_in, output, recipe, slow, wheels_of
from support.systems import replace_in

HOST = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.15)
        project(host C)
        add_library(host host.c)
        foreach(name codec filter)
          add_library(${name} MODULE plugin.c)
          set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ".mod")
          target_link_libraries(${name} host)
        endforeach()
        install(TARGETS host)
        install(TARGETS codec DESTINATION lib/host/plugins)
        install(TARGETS filter DESTINATION share/host/filters)
        install(FILES words.txt DESTINATION share/host)
        install(FILES words.txt DESTINATION share/doc/host)
    """,
    "host.c": """
        #define _GNU_SOURCE
        #include <stdio.h>
        #include <string.h>
        #ifdef _WIN32
        #include <windows.h>
        extern IMAGE_DOS_HEADER __ImageBase;
        #else
        #include <dlfcn.h>
        #endif
        static int registered;
        void host_register(void) { registered++; }
        static char *beside(const char *name) {
            static char path[4096];
        #ifdef _WIN32
            GetModuleFileNameA((HMODULE)&__ImageBase, path, sizeof path);
            strcpy(strrchr(path, '\\\\') + 1, name);
        #else
            Dl_info info;
            dladdr(&registered, &info);
            strcpy(strrchr(strcpy(path, info.dli_fname), '/') + 1, name);
        #endif
            return path;
        }
        int host_open(const char *name) {
        #ifdef _WIN32
            return LoadLibraryA(beside(name)) ? registered : -1;
        #else
            return dlopen(beside(name), RTLD_NOW) ? registered : -1;
        #endif
        }
        int host_letter(void) {
            FILE *file = fopen(beside("../share/host/words.txt"), "r");
            return file ? fgetc(file) : -1;
        }
    """,
    "plugin.c": """
        void host_register(void);
        __attribute__((constructor)) static void start(void) { host_register(); }
        int plugin_id(void) { return 5; }
    """,
    "words.txt": "A",
}
BARE = '[build]\nsystem = "cmake"\n[[library]]\nname = "host"\n'
WHOLE = f'{BARE}[[library]]\nname = "codec"\n[package]\ndata = ["share/host"]\n'
USE = """
import host, os
library = host.load("host")
print(library.host_open(b"../lib/host/plugins/codec.mod"), host.load("codec").plugin_id())
print(library.host_open(b"../share/host/filters/filter.mod"), chr(library.host_letter()))
print(open(os.path.join(host.data_dir(), "share/host/words.txt")).read())
"""


@pytest.mark.parametrize("platform", ["linux-x64", "win-x64", slow("macos-arm64")])
def test_a_library_finds_its_data_and_plugins_from_its_own_place(platform, tmp_path):
    wheels, said = wheels_of(recipe(tmp_path / "host", WHOLE, HOST), platform)
    assert {"lib/host/plugins/codec.mod", "share/host/filters/filter.mod"} <= names_in(wheels[0])
    assert "warning" not in said
    if platform != "macos-arm64":
        assert output(wheels, USE, platform).split() == ["1", "5", "2", "A", "A"]


def test_the_build_says_what_it_leaves_out_and_follows_the_data(tmp_path):
    folder = recipe(tmp_path / "host", BARE, HOST)
    wheels, said = wheels_of(folder)
    assert 'share/host/words.txt. To ship it, add globs like data = ["share/host"]' in said
    assert "the plugins lib/host/plugins/codec.mod, share/host/filters/filter.mod" in said
    assert "documentation (1 file)" in said
    assert output(wheels, "import host; print(hasattr(host, 'data_dir'))") == "False"

    recipe(folder, WHOLE, {"words.txt": "B"})
    assert output(wheels_of(folder)[0], USE).split()[-2:] == ["B", "B"]
    replace_in(folder / "recipe.toml", "share/host", "share/guest")
    assert "'share/guest' in package.data matches no file" in failure(folder, 2)[0]


def test_a_recipes_own_data_keeps_its_path(tmp_path):
    text = '[[library]]\nname = "a"\nsources = ["a.c"]\n[package]\ndata = ["tables"]\npython = "py"'
    files = {"a.c": "int a;", "tables/deep/one.txt": "1", "py/__init__.py": "__all__ = []"}
    folder = recipe(tmp_path / "own", text, files)
    code = "from own import *; import os; print(sorted(os.listdir(data_dir() + '/tables/deep')))"
    assert output(wheels_of(folder)[0], code) == "['one.txt']"
    (folder / "tables/deep/two.txt").write_text("2")
    assert output(wheels_of(folder)[0], code) == "['one.txt', 'two.txt']"
