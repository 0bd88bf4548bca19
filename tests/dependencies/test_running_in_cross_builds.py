"""A cross build runs a project's generators, probes and tests under Wine or qemu."""

import json

import pytest

from support.cli import buildtool
from support.dependencies import failure, output, recipe, slow, wheels_of
from support.systems import replace_in

SOURCES = {
    # No build file declares that this reads offset.txt.
    "generate.c": """
        #include <stdio.h>
        int main(int count, char **words) {
            char path[4096];
            int offset = 0;
            snprintf(path, sizeof path, "%s/offset.txt", words[2]);
            if (fscanf(fopen(path, "r"), "%d", &offset) != 1) return 1;
            return fprintf(fopen(words[1], "w"), "#define N %d\\n", offset + (int)sizeof(long)) < 0;
        }
    """,
    "offset.txt": "100",
    "probe.c": "int main(void) { return sizeof(long); }",
    "table.c": '#include "table.h"\nint table(void) { return N * 10 + PROBED; }',
    "check.c": "int table(void); int main(void) { return table() < 1000; }",
}
PROJECTS = {
    "cmake": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.15)
            project(table C)
            try_run(PROBED BUILT ${CMAKE_BINARY_DIR}/probe ${CMAKE_SOURCE_DIR}/probe.c)
            add_executable(generate generate.c)
            add_custom_command(OUTPUT table.h COMMAND $<TARGET_FILE:generate> table.h
                               ${CMAKE_SOURCE_DIR} DEPENDS generate)
            add_library(table table.c table.h)
            target_include_directories(table PRIVATE ${CMAKE_BINARY_DIR})
            target_compile_definitions(table PRIVATE PROBED=${PROBED})
            include(CTest)
            if(BUILD_TESTING)
              add_executable(check check.c)
              target_link_libraries(check table)
              add_test(NAME check COMMAND check)
            endif()
        """
    },
    "meson": {
        "meson.build": """
            project('table', 'c')
            probed = meson.get_compiler('c').run(files('probe.c')[0]).returncode()
            header = custom_target(output: 'table.h', command: [
              executable('generate', 'generate.c'), '@OUTPUT@', meson.current_source_dir()])
            table = library('table', 'table.c', header, c_args: f'-DPROBED=@probed@')
            test('check', executable('check', 'check.c', link_with: table))
        """
    },
    "script": {
        "Makefile": """
            libtable.so: generate probe
            \t./generate table.h .
            \t./probe || $(CC) -shared -DPROBED=$$? table.c -o $@
            check: libtable.so
            \t$(CC) check.c -L. -ltable -o run
            \t./run
        """
    },
}


def project(folder, system):
    text = f'[build]\nsystem = "{system}"\n[[library]]\nname = "table"\n[test]\nproject = true'
    return recipe(folder / "table", text, {**SOURCES, **PROJECTS[system]})


@pytest.mark.parametrize(
    ("system", "platform"),
    [
        ("cmake", "win-x64"),
        ("script", "linux-aarch64"),
        *(slow(system, "win-x64") for system in ("script", "meson")),
        *(slow(system, "linux-aarch64") for system in ("cmake", "meson")),
    ],
)
def test_generators_probes_and_tests_run_on_the_target(system, platform, tmp_path):
    folder, size = project(tmp_path, system), 4 if platform == "win-x64" else 8
    code = "import table; print(table.load().table())"
    assert output(wheels_of(folder, platform)[0], code, platform) == str((100 + size) * 10 + size)
    assert "building" not in wheels_of(folder, platform)[1]

    replace_in(folder / "offset.txt", "100", "200")
    done = buildtool("build", "--json", "--test", "--platform", platform, cwd=folder)
    assert "the project's own tests passed" in json.loads(done.stdout)["results"][0]["detail"]
    assert output(wheels_of(folder, platform)[0], code, platform) == str((200 + size) * 10 + size)


@pytest.mark.parametrize("system", [slow("cmake"), slow("meson"), "script"])
def test_a_suite_that_fails_or_is_empty_fails_the_build(system, tmp_path):
    folder = project(tmp_path, system)
    replace_in(folder / "offset.txt", "100", "1")
    assert "running the project's tests failed" in failure(folder, 6, "linux-x64", "--test")[0]
    assert not list((folder / "dist").glob("*.whl"))
    (name,) = PROJECTS[system]
    for start in ("add_test(", "test('", "check:"):
        text = (folder / name).read_text()
        (folder / name).write_text(
            text.replace(start, "other:" if system == "script" else f"#{start}")
        )
    assert "has no tests to run" in failure(folder, 6, "linux-x64", "--test")[0]


@pytest.mark.optin
def test_autoconfs_probes_get_real_answers(tmp_path):
    files = {
        "configure.ac": """
            AC_INIT([table], [1])
            AC_PROG_CC
            AC_RUN_IFELSE([AC_LANG_PROGRAM([], [return sizeof(long) != 4;])], [N=4], [N=8], [N=0])
            AC_SUBST([N])
            AC_CONFIG_FILES([Makefile])
            AC_OUTPUT
        """,
        "Makefile.in": "libtable.so:\n\t$(CC) -shared -DN=@N@ table.c -o $@\n",
        "table.c": "int table(void) { return N; }",
    }
    text = (
        '[build]\nsystem = "script"\ntools = ["autoconf", "automake"]\n[[library]]\nname = "table"'
    )
    wheels, _ = wheels_of(recipe(tmp_path / "table", text, files), "win-x64")
    assert output(wheels, "import table; print(table.load().table())", "win-x64") == "4"


@pytest.mark.optin
def test_a_platform_that_cannot_run_here_is_explained(tmp_path):
    assert (
        "which this machine cannot do" in failure(project(tmp_path, "cmake"), 4, "macos-arm64")[1]
    )
