"""OpenMP runs on several threads, also beside other runtimes, or the build says why not."""

import os

import pytest

from buildtool.base import platforms
from buildtool.inputs import pins
from buildtool.inputs.conda import installed
from buildtool.running.runners import runner_for
from support.cli import REPOSITORY, write_files
from support.dependencies import bill_of, failure, names_in, output, recipe, slow, wheels_of

THREADS_C = """
    #ifdef _OPENMP
    #include <omp.h>
    #endif
    int threads(void) {
        int seen = 0;
    #ifdef _OPENMP
    #pragma omp parallel num_threads(3) reduction(|: seen)
        seen |= 1 << omp_get_thread_num();
    #endif
        return __builtin_popcount(seen);
    }
"""
ASKING = '[build]\nopenmp = true\n[[library]]\nname = "par"\nsources = ["par.c"]\n'
PRINT = "import par; print(par.load().threads())"
PROJECTS = {
    "cmake": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.15)
            project(par C)
            add_library(par par.c)
            find_package(OpenMP)
            if(OpenMP_C_FOUND)
              target_link_libraries(par OpenMP::OpenMP_C)
            endif()
        """
    },
    "meson": {
        "meson.build": "project('par', 'c')\n"
        "library('par', 'par.c', dependencies: dependency('openmp', required: false))"
    },
    "script": {"Makefile": "libpar.so:\n\t$(CC) -fopenmp -shared par.c -lgomp -o $@\n"},
}


def project(folder, system, build=""):
    text = f'[build]\nsystem = "{system}"\n{build}\n[[library]]\nname = "par"'
    return recipe(folder / "par", text, {"par.c": THREADS_C, **PROJECTS[system]})


@pytest.fixture(scope="module")
def asking(tmp_path_factory):
    return recipe(tmp_path_factory.mktemp("openmp") / "par", ASKING, {"par.c": THREADS_C})


@pytest.mark.parametrize("platform", ["linux-x64", "win-x64"])
def test_it_runs_on_several_threads_beside_other_runtimes(asking, platform):
    """LLVM's runtime aborts if another copy has started, and a global one would take the calls."""
    target = platforms.get(platform)
    pinned = pins.conda_packages(["llvm-openmp=22"], target.conda_subdir)
    (other,) = installed.for_target(pinned, target).glob("**/libomp.[sd][ol]*")
    rivals = [runner_for(target).path(other), *["libgomp.so.1"] * (platform == "linux-x64")]
    wheels, _ = wheels_of(asking, platform)
    assert ("bundled", "llvm-openmp") in bill_of(wheels[0])
    for rival in rivals:
        start = f"import ctypes; ctypes.CDLL({rival!r}, ctypes.RTLD_GLOBAL).omp_get_max_threads()"
        assert output(wheels, f"{start}; {PRINT}", platform) == "3"


@pytest.mark.optin
@pytest.mark.parametrize("platform", ["linux-x64", "win-x64"])
def test_it_works_beside_numpy(asking, platform):
    code = f"import numpy; a = numpy.ones((300, 300)); a @ a; {PRINT}; print((a @ a)[0, 0])"
    wheels, _ = wheels_of(asking, platform)
    assert output(wheels, code, platform, requires=["numpy"]).split() == ["3", "300.0"]


@pytest.mark.parametrize(
    ("system", "platform"),
    [
        ("cmake", "linux-x64"),
        *(slow(system, "linux-x64") for system in ("meson", "script")),
        *(slow(system, platform) for system in PROJECTS for platform in ("win-x64", "macos-arm64")),
    ],
)
def test_a_project_finds_it_by_itself(system, platform, tmp_path):
    wheels, _ = wheels_of(project(tmp_path, system), platform)
    assert ("bundled", "llvm-openmp") in bill_of(wheels[0])
    if platform != "macos-arm64":
        assert output(wheels, PRINT, platform) == "3"


def test_where_there_is_no_runtime_the_build_fails_or_says_so(asking, tmp_path):
    message, hint = failure(asking, 3, "musl-x64")
    assert "no runtime for musl-x64" in message
    assert 'openmp = false under [platform."musl-x64".build]' in hint
    assert "no runtime for musl-x64" in wheels_of(project(tmp_path, "cmake"), "musl-x64")[1]


@pytest.mark.optin
def test_it_can_be_declined(tmp_path):
    wheels, said = wheels_of(project(tmp_path, "cmake", "openmp = false"))
    assert output(wheels, PRINT) == "0"
    assert "OpenMP" not in said


@pytest.mark.optin
def test_an_installed_compiler_brings_its_own(asking, tmp_path):
    # This machine's libgomp needs this machine's glibc.
    glibc = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
    text = (REPOSITORY / "platforms/linux-x64.toml").read_text().replace("2.17", glibc)
    text = text.replace(', "manylinux2014_x86_64"', "").replace("2_17", glibc.replace(".", "_"))
    env = {"BUILDTOOL_PLATFORM_PATH": write_files(tmp_path, {"linux-x64.toml": text})}
    wheels, _ = wheels_of(asking, "linux-x64", "--toolchain", "system", env=env)
    assert output(wheels, PRINT) == "3"
    assert any("libgomp" in name for name in names_in(wheels[0]))


@pytest.mark.optin
@pytest.mark.parametrize("platform", ["linux-x64", "win-x64"])
def test_wheels_that_bundle_one_recipe_run_side_by_side(asking, platform, tmp_path):
    source = THREADS_C.replace("threads(void)", "own(void)")
    source += "int threads(void); int both(void) { return 10 * own() + threads(); }"
    text = f'[inputs.par]\nrecipe = "{asking}"\n{ASKING.replace("par", "top")}uses = ["par"]'
    wheels = [
        wheels_of(recipe(tmp_path / name, text, {"top.c": source}), platform)[0][0] for name in "ab"
    ]
    code = f"import a, b; print(a.load().both(), b.load().both()); {PRINT}"
    assert output([*wheels_of(asking, platform)[0], *wheels], code, platform).split() == [
        "33",
        "33",
        "3",
    ]
