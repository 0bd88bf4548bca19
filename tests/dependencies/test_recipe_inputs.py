"""Recipes and wheels as inputs: bundled, or shared with the wheel that they come from."""

import json
import shutil

import pytest

from support.cli import buildtool, write_files
from support.dependencies import bill_of, failure, names_in, output, recipe, slow, wheels_of
from support.systems import replace_in
from support.targets import compile_c

COUNTER = {
    "counter.c": "static int n; int count(void) { return n += 1; } int spare(void) { return 7; }",
    "counter.h": "int count(void), spare(void);",
    "LICENSE": "The counter's terms.",
}
SIMPLE = '[[library]]\nname = "counter"\nsources = ["*.c"]\n[package]\nheaders = ["counter.h"]\n'
TOP_C = """
    #include <counter.h>
    int top(void) { return 100 * count(); }
    int other(void) { return spare(); }
"""
TOP = """
    [inputs.counter]
    recipe = "../counter"
    [[library]]
    name = "top"
    sources = ["top.c"]
    uses = ["counter"]
"""
PROGRAM = '[[executable]]\nname = "tool"\nsources = ["tool.c"]\nuses = ["counter"]\n'
TOOL_C = '#include <counter.h>\n#include <stdio.h>\nint main(void) { printf("%d", spare()); }'
ATTEMPT = """
import top
try:
    top.load()
except top.LibraryLoadError as error:
    print(error)
"""


def pair(folder, requirement=None):
    recipe(folder / "counter", SIMPLE, COUNTER)
    files, needs = {"top.c": TOP_C, "tool.c": TOOL_C}, [requirement] if requirement else []
    return recipe(folder / "top", TOP + PROGRAM * bool(requirement), files, dependencies=needs)


def test_a_bundled_recipe_is_built_first_and_again_when_it_changes(tmp_path):
    top = pair(tmp_path)
    (wheel,), _ = wheels_of(top)
    assert output([wheel], "import top; print(top.load().top())") == "100"
    assert "licenses/third-party/counter/LICENSE" in names_in(wheel)
    assert bill_of(wheel)["bundled", "counter"]["version"] == "1.0"
    assert "linking" not in wheels_of(top)[1]
    replace_in(tmp_path / "counter/counter.c", "n += 1", "n += 2")
    assert output(wheels_of(top)[0], "import top; print(top.load().top())") == "200"


@pytest.mark.parametrize("platform", ["linux-x64", slow("win-x64"), slow("macos-arm64")])
def test_projects_find_a_recipe_by_the_files_that_it_installs(platform, tmp_path):
    """The library's name in the wheel is not the one that its CMake package knows."""
    project = """
        cmake_minimum_required(VERSION 3.15)
        project(counter C)
        add_library(counter counter.c)
        set_target_properties(counter PROPERTIES OUTPUT_NAME tally VERSION 3.1 SOVERSION 3)
        install(TARGETS counter EXPORT TallyConfig INCLUDES DESTINATION include)
        install(EXPORT TallyConfig NAMESPACE Tally:: DESTINATION lib/cmake/Tally)
        install(FILES counter.h TYPE INCLUDE)
        install(FILES tally.pc DESTINATION lib/pkgconfig)
    """
    described = "prefix=/nonexistent\nName: t\nDescription: t\nVersion: 3.1\n"
    described += "Libs: -L${prefix}/lib -ltally\n"
    library = '[build]\nsystem = "cmake"\n[[library]]\nname = "counter"\nfile = "**/*tally*"'
    files = {**COUNTER, "CMakeLists.txt": project, "tally.pc": described}
    recipe(tmp_path / "counter", library, files)
    project = """
        cmake_minimum_required(VERSION 3.15)
        project(top C)
        find_package(Tally CONFIG REQUIRED)
        find_package(PkgConfig REQUIRED)
        pkg_check_modules(BY_FILE REQUIRED IMPORTED_TARGET tally>=3)
        add_library(top top.c)
        target_link_libraries(top Tally::counter PkgConfig::BY_FILE)
    """
    text = '[inputs.c]\nrecipe = "../counter"\n[build]\nsystem = "cmake"\n[[library]]\nname = "top"'
    top = recipe(tmp_path / "top", text, {"top.c": TOP_C, "CMakeLists.txt": project})
    (wheel,), _ = wheels_of(top, platform)
    assert (
        len([name for name in names_in(wheel) if name.startswith("lib/") and "counter" in name])
        == 1
    )
    if platform != "macos-arm64":
        assert output([wheel], "import top; print(top.load().top())", platform) == "100"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    return folder, wheels_of(pair(folder, "counter~=1.0"), "linux-x64", "--test")[0]


def later_counter(folder, version, source=COUNTER["counter.c"]):
    later = recipe(folder / "counter", SIMPLE, {**COUNTER, "counter.c": source}, version=version)
    return wheels_of(later)[0][0]


def test_a_shared_library_is_one_library_in_the_process(shared):
    _, (counter, top) = shared
    assert not [name for name in names_in(top) if name.startswith("lib/") and "counter" in name]
    code = "import top, counter; print(top.load().top(), counter.load().count(), top.load().top())"
    assert output([counter, top], code) == "100 2 300"


@pytest.mark.parametrize("platform", ["win-x64", slow("linux-aarch64")])
def test_sharing_works_on_other_platforms_and_for_programs(platform, tmp_path):
    code = """
        import counter, subprocess, sys, top
        print(top.load().top(), counter.load().count(), flush=True)
        subprocess.run([sys.executable, "-c", "import top._scripts as s; s.program_1()"])
    """
    wheels, _ = wheels_of(pair(tmp_path, "counter"), platform)
    found = output(wheels, code if platform == "win-x64" else code.rpartition("subp")[0], platform)
    assert found.split() == ["100", "2", *["7"] * (platform == "win-x64")]


@pytest.mark.optin
def test_sharing_is_tested_from_c_and_passes_the_audit_elsewhere(tmp_path):
    top = pair(tmp_path, "counter")
    buildtool("build", "--test", "--platform", "musl-x64,linux-ppc64le,macos-*,win-arm64", cwd=top)
    assert len(list((top / "dist").glob("*.whl"))) == 2 * 6


def test_the_loader_names_a_wheel_that_is_missing(shared):
    said = output(shared[1][1:], ATTEMPT)
    assert "needs libcounter.so from counter~=1.0" in said
    assert "It is not installed." in said


def test_the_loader_names_a_wheel_that_does_not_match(shared, tmp_path):
    top = shared[1][1]
    assert output([later_counter(tmp_path / "a", "1.5"), top], ATTEMPT) == ""
    assert "Version 2.0 is installed." in output(
        [later_counter(tmp_path / "b", "2.0"), top], ATTEMPT
    )
    said = output(
        [later_counter(tmp_path / "c", "1.1", "int count(void) { return 0; }"), top], ATTEMPT
    )
    assert "spare" in said
    assert "built against counter 1.0, and 1.1 is installed" in said


def test_the_systems_library_never_stands_in(shared, tmp_path):
    source = "int count(void) { return -1; } int spare(void) { return -1; }"
    other = compile_c(
        "linux-x64", tmp_path / "counter", source, shared=True, flags=["-Wl,-soname,libcounter.so"]
    )
    on_path = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert output(shared[1], "import top; print(top.load().top())", env=on_path) == "100"
    said = output(shared[1], f"import ctypes; ctypes.CDLL({str(other)!r})\n{ATTEMPT}")
    assert f"{other} is already loaded" in said


def test_matrix_and_publish_put_the_needed_wheel_first(tmp_path):
    recipe(tmp_path / "counter", f'[build]\nplatforms = ["linux-x64"]\n{SIMPLE}', COUNTER)
    text = f'[build]\nplatforms = ["linux-x64"]\n{TOP}'
    top = recipe(tmp_path / "a-top", text, {"top.c": TOP_C}, dependencies=["counter==1.0"])
    jobs = json.loads(buildtool("matrix", cwd=top).stdout)["jobs"]
    assert [(job["project"], job["needs"]) for job in jobs] == [
        ("counter", ""),
        ("a-top", "counter"),
    ]
    wheels_of(top)
    said = buildtool("publish", "dist", "--to", tmp_path / "index", cwd=top).stderr
    assert said.rindex("uploading counter") < said.index("uploading a_top")

    for wheel in (top / "dist").glob("counter*"):
        wheel.unlink()
    later = recipe(
        tmp_path / "later/counter",
        f'[build]\nplatforms = ["linux-x64"]\n{SIMPLE}',
        COUNTER,
        version="2",
    )
    wheels_of(later, "linux-x64", "--out", top / "dist")
    said = buildtool("publish", "dist", "--to", tmp_path / "other", cwd=top, expect=2).stderr
    assert "loads libraries from counter==1.0, and no such wheel" in said


def test_a_wheel_is_an_input_too(shared, tmp_path):
    shutil.copy(shared[1][0], tmp_path / "counter.whl")
    text = TOP.replace('recipe = "../counter"', 'path = "../counter.whl"')
    (wheel,), _ = wheels_of(recipe(tmp_path / "top", text, {"top.c": TOP_C}))
    assert output([wheel], "import top; print(top.load().top())") == "100"
    assert "licenses/third-party/counter/LICENSE" in names_in(wheel)


def test_what_cannot_work_is_refused_with_its_cause(tmp_path):
    top = pair(tmp_path, "counter>=2")
    assert "asks for counter>=2, but the input is 1.0" in failure(top, 2)[0]

    top = pair(tmp_path)
    replace_in(tmp_path / "counter/recipe.toml", "[package]", '[package]\ndata = ["LICENSE"]')
    message, hint = failure(top, 5)
    assert "it has data files or plugins" in message
    assert 'add "counter" to project.dependencies' in hint

    recipe(tmp_path / "counter", f'[build]\nplatforms = ["win-*"]\n{SIMPLE}', {})
    assert "counter has no build for linux-x64" in failure(top, 3)[0]

    recipe(tmp_path / "counter", f'[inputs.top]\nrecipe = "../top"\n{SIMPLE}', {})
    for command in ("build", "matrix"):
        said = buildtool(command, cwd=top, expect=2).stderr
        assert f"cycle: {top}/recipe.toml -> {tmp_path}/counter/recipe.toml -> {top}" in said


SHAPES = {
    "shapes.h": """
        #include <stdexcept>
        #include <string>
        namespace shapes {
        struct Unknown : std::runtime_error { using std::runtime_error::runtime_error; };
        std::string name(int corners);
        bool is_handling();
        }
    """,
    "shapes.cc": """
        #include "shapes.h"
        std::string shapes::name(int corners) {
          if (corners != 3) throw Unknown("no shape has " + std::to_string(corners) + " corners");
          return "a triangle, in more words than a short string holds";
        }
        bool shapes::is_handling() { return bool(std::current_exception()); }
    """,
}
USER_CC = """
    #include <shapes.h>
    extern "C" int top() {
      try {
        return shapes::name(3).size() + shapes::name(4).size();
      } catch (const shapes::Unknown &error) {
        return shapes::is_handling() ? std::string(error.what()).size() : -1;
      }
    }
"""


@pytest.mark.parametrize(
    ("platform", "is_shared"),
    [("linux-x64", True), slow("linux-x64", False), slow("win-x64", True), slow("win-x64", False)],
)
def test_cxx_crosses_between_recipes_with_one_runtime(platform, is_shared, tmp_path):
    text = SIMPLE.replace("counter.h", "shapes.h").replace("*.c", "*.cc")
    inner = recipe(tmp_path / "counter", text, SHAPES)
    needs = ["counter"] * is_shared
    top = recipe(
        tmp_path / "top", TOP.replace("top.c", "top.cc"), {"top.cc": USER_CC}, dependencies=needs
    )
    if is_shared:
        message, hint = failure(top, 3, platform)
        assert "calls shapes in the C++ interface of counter" in message
        assert "cxx-interface = true" in hint
        write_files(
            inner, {"recipe.toml": (inner / "recipe.toml").read_text() + "cxx-interface = true"}
        )
    wheels, _ = wheels_of(top, platform)
    expected = str(len("no shape has 4 corners"))
    assert output(wheels, "import top; print(top.load().top())", platform) == expected


def test_a_shared_wheel_whose_own_code_has_its_name(tmp_path):
    top = pair(tmp_path, "counter")
    write_files(tmp_path / "counter", {"counter.py": "OWN = 1"})
    replace_in(tmp_path / "counter/recipe.toml", "[package]", '[package]\nmodules = ["counter.py"]')
    wheels, _ = wheels_of(top)
    assert output(wheels, "import top; print(top.load().top())") == "100"
    assert "ran from C" in wheels_of(top, "musl-x64", "--test")[1]
