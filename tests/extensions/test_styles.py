"""A module in each style, from each build system, for each platform and each Python."""

import subprocess
import sys
import uuid
import zipfile
from pathlib import Path

import pytest

from buildtool.base import platforms, python_abi
from buildtool.inputs import pins
from buildtool.inputs.python.headers import conda_specs, headers_for
from support.cli import buildtool, write_files
from support.extensions import STYLES, build_all, styles_project
from support.projects import member
from support.targets import WITH_PYTHON, environment, run_python

optin = pytest.mark.optin
STYLES_OF = {"sources": STYLES, "cmake": STYLES, "meson": STYLES[:3]}


def abi3audit(*wheels):
    program = Path(sys.executable).with_name("abi3audit")
    subprocess.run([program, "--strict", *wheels], check=True)


def test_the_stable_abi_gives_one_wheel_for_each_of_the_nine_platforms(tmp_path):
    results = build_all(styles_project(tmp_path, limited_api="3.9"), "--platform=all", "--test")
    assert set(results) == {("any", None), *((name, "3.9+") for name in platforms.all_platforms())}
    ran = {name for (name, _), each in results.items() if each["checked"] == "ran in Python"}
    assert ran == {"any", *WITH_PYTHON}
    abi3audit(*tmp_path.glob("dist/*-cp39-abi3-*.whl"))
    assert (
        "in Python 3.10"
        in buildtool("test", "--python=3.10", results["linux-x64", "3.9+"]["file"]).stdout
    )


@pytest.mark.parametrize(
    ("system", "styles", "targets"),
    [
        ("sources", STYLES, ["win-x64"]),
        ("cmake", STYLES[:1], ["win-x64"]),
        ("meson", STYLES[:1], ["linux-x64"]),
        *(
            pytest.param(*each, list(platforms.all_platforms()), marks=optin)
            for each in STYLES_OF.items()
        ),
    ],
)
def test_each_style_works_or_passes_the_audit(system, styles, targets, tmp_path):
    project = styles_project(tmp_path, system, styles, build='pythons = ["3.12"]')
    results = build_all(project, "--test", f"--platform={','.join(targets)}")
    for name in targets:
        assert results[name, "3.12"]["detail"].startswith("check.py passed") == (
            name in WITH_PYTHON
        )
    buildtool("lock", "--check", cwd=project)


@optin
@pytest.mark.parametrize("system", STYLES_OF)
def test_cython_and_nanobind_keep_to_the_stable_abi(system, tmp_path):
    styles = [each for each in STYLES_OF[system] if each != "in_pybind11"]
    project = styles_project(tmp_path, system, styles, limited_api="3.12")
    build_all(project, "--test", "--platform=linux-x64,win-x64,macos-arm64")
    abi3audit(*tmp_path.glob("dist/*-cp312-abi3-*.whl"))


@pytest.mark.parametrize(
    ("platform", "pythons"),
    [("linux-x64", ["3.14t"]), *(pytest.param(name, [], marks=optin) for name in WITH_PYTHON)],
)
def test_each_python_gets_its_own_wheel(platform, pythons, tmp_path):
    project = styles_project(tmp_path, build=f"pythons = {pythons}")
    results = build_all(project, "--test", "--platform", platform)
    every = [each.version for each in python_abi.supported(platforms.get(platform))[1:]]
    assert [python for _, python in results if python] == (pythons or every)
    for version in pythons or every:
        specs = conda_specs(python_abi.parse(version))
        is_pinned = pins.conda_packages(specs, platforms.get(platform).conda_subdir)
        said = f"passed in Python {version} " if is_pinned else f"can get no Python {version} "
        assert said in results[platform, version]["detail"]


LIBRARY_AND_MODULE = {
    "core.c": "int core_answer(void) { return 42; }\n",
    "glue.c": """
        #include <Python.h>
        int core_answer(void);
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "glue"};
        PyMODINIT_FUNC PyInit_glue(void) {
            PyObject *made = PyModule_Create(&module);
            PyModule_AddIntConstant(made, "answer", core_answer());
            PyModule_AddIntConstant(made, "minor", PY_MINOR_VERSION);
            return made;
        }
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.18)
        project(pair C)
        find_package(Python3 REQUIRED COMPONENTS Development.Module)
        add_library(core core.c)
        Python3_add_library(glue glue.c)
        target_link_libraries(glue PRIVATE core)
    """,
    "check.py": """
        import sys, glue
        assert (glue.answer, glue.minor) == (42, sys.version_info.minor)
    """,
}


@pytest.mark.parametrize(("system", "platform"), [("sources", "win-x64"), ("cmake", "linux-x64")])
def test_a_library_is_compiled_once_for_all_pythons(system, platform, tmp_path):
    own = ['sources = ["core.c"]', 'sources = ["glue.c"]\nlinks = ["core"]']
    library, module = own if system == "sources" else ("", "")
    # The shared cache must have neither a tree for this project nor objects of these sources.
    unique = uuid.uuid4().hex[:8]
    sources = {name: f"{LIBRARY_AND_MODULE[name]}// {unique}\n" for name in ("core.c", "glue.c")}
    recipe = f"""
        project = {{ name = "pair-{unique}", version = "1" }}
        build = {{ system = "{system}", pythons = ["3.9", "3.12"] }}
        test.script = "check.py"
        [[library]]\nname = "core"\n{library}
        [[extension]]\nname = "glue"\nmodule = "glue"\n{module}
    """
    write_files(tmp_path, {**LIBRARY_AND_MODULE, **sources, "recipe.toml": recipe})
    results = build_all(tmp_path, "--test", "--platform", platform)
    logs = "".join(Path(each["log"]).read_text() for each in results.values())
    word = "compiling {}.c\n" if system == "sources" else "Building C object CMakeFiles/{}.dir"
    assert [logs.count(word.format(name)) for name in ("core", "glue")] == [1, 2]


@pytest.mark.parametrize(
    "system", ["sources", pytest.param("cmake", marks=optin), pytest.param("meson", marks=optin)]
)
def test_numpys_headers_are_the_targets(system, tmp_path):
    sources = 'sources = ["arrays.c"]' * (system == "sources")
    files = {
        "recipe.toml": f"""
            project = {{ name = "arrays", version = "1", dependencies = ["numpy"] }}
            [build]
            system = "{system}"
            requires = ["numpy>=2"]
            pythons = ["3.12"]
            platforms = ["linux-x64", "linux-ppc64le", "win-x64"]
            [[extension]]
            name = "arrays"
            module = "arrays"
            {sources}
        """,
        "arrays.c": """
            #include <numpy/arrayobject.h>
            _Static_assert(NPY_SIZEOF_LONG == sizeof(long), "another platform's headers");
            static PyModuleDef module = {PyModuleDef_HEAD_INIT, "arrays"};
            PyMODINIT_FUNC PyInit_arrays(void) {
                import_array();
                PyObject *made = PyModule_Create(&module);
                PyModule_AddObject(made, "three", PyArray_Arange(0, 3, 1, NPY_INT64));
                return made;
            }
        """,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.18)
            project(arrays C)
            find_package(Python REQUIRED COMPONENTS Development.Module NumPy)
            python_add_library(arrays MODULE arrays.c)
            target_link_libraries(arrays PRIVATE Python::NumPy)
        """,
        "meson.build": """
            project('arrays', 'c')
            py = import('python').find_installation()
            py.extension_module('arrays', 'arrays.c', dependencies: dependency('numpy'))
        """,
    }
    results = build_all(write_files(tmp_path, files), "--platform=all")
    installed = environment(
        "linux-x64", tmp_path / "env", results["linux-x64", "3.12"]["file"], version="3.12"
    )
    assert run_python(installed, "import arrays; print(arrays.three)").stdout == "[0 1 2]\n"
    assert b"numpy" in member(results["win-x64", "3.12"]["file"], ".cdx.json")
    with zipfile.ZipFile(results["win-x64", "3.12"]["file"]) as wheel:
        assert {"arrays.py", "arrays.native.pyd", "arrays_loader/__init__.py"} < {*wheel.namelist()}


def test_every_supported_python_is_pinned():
    for platform in map(platforms.get, ("linux-x64", "macos-x64", "win-x64")):
        for abi in python_abi.supported(platform):
            assert pins.conda_packages(conda_specs(abi), platform.conda_subdir), (
                platform.name,
                abi,
            )


def test_a_python_with_no_pin_is_built_for_if_it_is_the_running_one(monkeypatch):
    monkeypatch.setattr(pins, "conda_packages", lambda *_: [])
    own = headers_for(python_abi.running(), platforms.host())
    assert f'"{sys.version.split()[0]}"' in (own.root / "include/patchlevel.h").read_text()
    assert {"PyModule_Create2", "_Py_NoneStruct"} < own.symbols
