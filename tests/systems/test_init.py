"""`buildtool init`"""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildtool.base import files
from buildtool.recipe.load import load_recipe
from buildtool.scaffold import scaffold
from support.cli import buildtool, write_files
from support.systems import build, tools_cache
from support.targets import compile_c

ANSWER = "int answer(void) { return 42; }\n"
CMAKE = """
    cmake_minimum_required(VERSION 3.15)
    # add_library(commented SHARED gone.c)
    PROJECT(Deep_Thought VERSION 4.2 LANGUAGES C)
    add_library(${PROJECT_NAME}_static STATIC answer.c)
    add_library(${PROJECT_NAME} answer.c)
    set_target_properties(${PROJECT_NAME} PROPERTIES OUTPUT_NAME "thought")
    add_library(Deep::Thought ALIAS ${PROJECT_NAME})
"""


def drafted(folder, contents):
    scaffold(write_files(folder, contents))
    load_recipe(folder / "recipe.toml")
    return tomllib.loads((folder / "recipe.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "contents",
    [
        {"CMakeLists.txt": CMAKE, "answer.c": ANSWER},
        {"Makefile": "libanswer.a: answer.o\n\tar rc $@ $^\n", "answer.c": ANSWER},
        {
            "src/answer.c": f'#include "deep/answer.h"\n{ANSWER}',
            "src/main.c": "int main(void) { return undefined(); }\n",
            "tests/helper.c": "#error\n",
            "include/deep/answer.h": "int answer(void);\n",
        },
    ],
    ids=["cmake", "make", "sources"],
)
def test_the_recipe_builds_a_wheel_that_works(contents, tmp_path):
    project = write_files(tmp_path / "Mon projet é", contents)
    assert "Next: buildtool build" in buildtool("init", cwd=project).stdout
    built = build(project, tools_cache(tmp_path / "cache"))
    assert built.evaluate("package.load().answer()") == "42"


def test_cmake_tests_are_turned_off_and_branches_choose_the_shared_library(tmp_path):
    text = """
        project(a C)
        option(A_BUILD_TESTS "Build the tests" ON)
        option(A_DOC "Build the docs" ${A_IS_TOP})
        option(A_EXAMPLES "Build the examples" OFF)
        option(A_DISABLE_TESTS "Skip the tests" ON)
        if(A_SHARED)
          set(KIND SHARED)
        else()
          set(KIND STATIC)
        endif()
        add_library(a ${KIND} a.c)
        if(MINGW)
          set_property(TARGET a PROPERTY OUTPUT_NAME liba)
        endif()
    """
    recipe = drafted(tmp_path, {"CMakeLists.txt": text})
    assert recipe["build"]["options"] == {"A_BUILD_TESTS": False, "A_DOC": False}
    assert recipe["library"] == [{"name": "a"}]


def test_an_empty_folder_gets_an_example_that_builds(tmp_path):
    buildtool("init", tmp_path / "new")
    assert build(tmp_path / "new", {}).evaluate("package.load().hello_add(2, 3)") == "5"


@pytest.mark.parametrize(
    ("contents", "project", "system", "library"),
    [
        ({"CMakeLists.txt": CMAKE}, ("deep-thought", "4.2"), "cmake", "thought"),
        (
            {"CMakeLists.txt": CMAKE.replace("\n", "\r\n").encode("utf-16")},
            ("deep-thought", "4.2"),
            "cmake",
            "thought",
        ),
        (
            {"meson.build": "project('fo', meson_version: '>=1', version: '3')\nx = library('f')"},
            ("fo", "3"),
            "meson",
            "f",
        ),
        (
            {
                "MODULE.bazel": 'module(name = "calc", version = "1.5")',
                "lib/BUILD": 'cc_binary(name = "libsum.so", linkshared = True)',
            },
            ("calc", "1.5"),
            "bazel",
            "sum",
        ),
        (
            {"configure.ac": "AC_INIT([7z], [9.1])", "Makefile.am": "lib_LTLIBRARIES = libz7.la"},
            ("lib7z", "9.1"),
            "script",
            "z7",
        ),
        (
            {
                "configure.ac": "m4_define([its_name], [seam])\nAC_INIT(its_name, A.B)",
                "configure": "PACKAGE_VERSION='0.4'\n",
                "Makefile.am": "lib_LTLIBRARIES = libseam.la",
            },
            ("seam", "0.4"),
            "script",
            "seam",
        ),
    ],
)
def test_names_and_versions_come_from_the_build_files(contents, project, system, library, tmp_path):
    recipe = drafted(tmp_path, contents)
    assert recipe["project"] == {"name": f"{project[0]}-native", "version": project[1]}
    assert (recipe["build"]["system"], recipe["library"]) == (system, [{"name": library}])


def test_cuda_headers_bring_stubs_and_the_platforms_that_have_them(tmp_path):
    recipe = drafted(tmp_path, {"a.c": "#include <cuda.h>\n#include <cublas_v2.h>\n"})
    assert recipe["library"][0]["stubs"] == ["cuda", "cublas"]
    assert recipe["build"]["cuda"]
    assert "win-x64" in recipe["build"]["platforms"]
    assert "macos-arm64" not in recipe["build"]["platforms"]


def test_any_header_of_a_cuda_library_counts_but_not_the_projects_own(tmp_path):
    names = ("curand_kernel", "cublasLt", "cufft_helper", "cuda_utils")
    source = "".join(f"#include <{name}.h>\n" for name in names)
    recipe = drafted(tmp_path, {"a.c": source, "cufft_helper.h": ""})
    assert sorted(recipe["library"][0]["stubs"]) == ["cublaslt", "curand"]


def test_a_cuda_program_is_built_for_windows_too(tmp_path):
    recipe = drafted(tmp_path, {"example.cu": "__global__ void k() {}\nint main() {}\n"})
    assert recipe["executable"] == [
        {"name": "example", "sources": ["example.cu"], "stubs": ["cudart"]}
    ]
    assert {"linux-x64", "win-x64"} <= set(recipe["build"]["platforms"])


def test_built_libraries_are_shipped_for_their_own_platforms(tmp_path):
    dll = compile_c("win-x64", tmp_path / "build/answer", ANSWER, shared=True)
    recipe = drafted(tmp_path / "project", {"bin/answer.dll": dll.read_bytes()})
    assert recipe["build"] == {"system": "prebuilt", "platforms": ["win-x64"]}


@pytest.mark.parametrize("name", ["recipe.toml", "pyproject.toml"])
def test_an_existing_recipe_is_never_replaced(name, tmp_path):
    write_files(tmp_path, {name: "[tool.buildtool]\n"})
    assert "already holds a recipe" in buildtool("init", tmp_path, expect=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["[tool.buildtool]\n"]


PIECES = (
    *("project(", "add_library(", "library(", "cc_library(", "set(", "AC_INIT(", "module("),
    *("name = ", "version: ", "VERSION", "STATIC", "linkshared = 1", "lib", ".so", ".a"),
    *(")", '"', "'", " ", ",", "#", "\n", "${", "}", "x", "X", "1.0"),
)


@given(
    st.sampled_from(["CMakeLists.txt", "meson.build", "MODULE.bazel", "configure.ac", "Makefile"]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join),
)
def test_any_build_file_gives_a_valid_recipe(tmp_path, name, text):
    files.remove_tree(tmp_path / "project")
    data = text.encode(errors="replace")
    assert drafted(tmp_path / "project", {name: data, "BUILD": data})["library"]


def test_it_follows_cmakes_options_and_proposes_what_is_required(tmp_path):
    contents = {
        "CMakeLists.txt": """
            project(demo C ASM_NASM)
            option(WITH_GUI "" OFF)
            option(DEMO_TESTS "" ON)
            find_package(BZip2 REQUIRED)
            find_package(CURL)
            add_library(demo demo.c)
            install(FILES tables/words.txt DESTINATION ${CMAKE_INSTALL_DATADIR}/demo)
            if(WITH_GUI OR DEMO_TESTS)
              find_package(TIFF REQUIRED)
              add_subdirectory(gui)
            elseif(NOT WITH_GUI)
              add_library(plain plain.c)
            else()
              add_library(never never.c)
            endif()
        """,
        "gui/CMakeLists.txt": "add_library(gui gui.c)",
        "COPYING": "Permission is hereby granted, free of\ncharge, to any person obtaining a copy",
    }
    said = buildtool("init", write_files(tmp_path / "demo-2.4.1", contents)).stdout
    recipe = tomllib.loads((tmp_path / "demo-2.4.1/recipe.toml").read_text())
    assert recipe["project"] == {"name": "demo-native", "version": "2.4.1", "license": "MIT"}
    assert [each["name"] for each in recipe["library"]] == ["demo", "plain"]
    assert recipe["inputs"] == {"bzip2": {"conda": "bzip2"}}
    assert recipe["build"]["tools"] == ["nasm"]
    assert recipe["package"] == {"data": ["share/demo/words.txt"]}
    assert '# conda = "libcurl"' in (tmp_path / "demo-2.4.1/recipe.toml").read_text()
    assert "Guessed the licence MIT, from the words of COPYING." in said


def test_it_finds_automakes_libraries_in_any_folder_and_the_tools_to_configure(tmp_path):
    contents = {
        "configure.ac": "AC_INIT([libdemo],[1.0])",
        "Makefile.am": "tool_LTLIBRARIES = libdemo.la\nnoinst_LTLIBRARIES = libpart.la",
    }
    recipe = drafted(tmp_path, contents)
    assert recipe["library"] == [{"name": "demo"}]
    assert recipe["build"]["tools"] == ["autoconf", "automake", "libtool"]


def test_loose_sources_get_their_metadata_dependencies_and_openmp(tmp_path):
    contents = {
        "PKG-INFO": "Name: libdemo\nVersion: 1.2.3\nLicense: bsd-3-clause\n",
        "demo.c": "#include <zstd.h>\n#pragma omp parallel\n",
    }
    recipe = drafted(tmp_path / "libdemo-1.2.3", contents)
    assert list(recipe["project"].values()) == ["libdemo-native", "1.2.3", "BSD-3-Clause"]
    assert recipe["library"] == [{"name": "demo", "sources": ["*.c"], "uses": ["zstd"]}]
    assert recipe["build"]["openmp"] is True


@pytest.mark.parametrize(
    ("file", "terms"),
    [
        *((name, name) for name in ("MPL-2.0", "Apache-2.0", "CC0-1.0")),
        *(("GPL-2", "GPL-2.0-or-later"), ("GPL-3", "GPL-3.0-or-later")),
        *(("LGPL-2.1", "LGPL-2.1-or-later"), ("LGPL-3", "LGPL-3.0-or-later")),
    ],
)
def test_a_licence_is_not_taken_for_one_that_it_mentions(file, terms, tmp_path):
    text = Path("/usr/share/common-licenses", file).read_bytes()
    assert drafted(tmp_path, {"a.c": "int a;", "LICENSE": text})["project"]["license"] == terms
