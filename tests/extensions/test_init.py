"""`init` on projects with extension modules."""

import tomllib

import pytest

from support import real_projects
from support.cli import buildtool, write_files
from support.extensions import IN_C, build_all
from support.targets import environment, run_python

PYPROJECT = """
    [build-system]
    requires = []
    build-backend = "{}"
    [project]
    name = "Sums"
    version = "2.1"
    dependencies = []
    scripts = {{ "sums.cli" = "sums:add" }}
"""
BUILD_FILES = {
    "setuptools": {
        "setup.py": """
            import os
            from glob import glob
            from setuptools import Extension, setup
            SOURCES = sorted(glob(os.path.join("native", "*.c")))
            setup(name="Sums", version="2.1", python_requires=">=3.7",
                  ext_modules=[Extension("sums.in_c", SOURCES, define_macros=[("FAST", "1")])])
        """
    },
    "cmake": {
        "pyproject.toml": PYPROJECT.format("scikit_build_core.build")
        + '[tool.scikit-build]\nwheel.py-api = "cp310"',
        "CMakeLists.txt": """
            project(${SKBUILD_PROJECT_NAME} C)
            python_add_library(in_c MODULE native/in_c.c)
            install(TARGETS in_c DESTINATION ${SKBUILD_PROJECT_NAME})
        """,
    },
    "meson": {
        "pyproject.toml": PYPROJECT.format("mesonpy"),
        "meson.build": "project('sums', 'c')\npy.extension_module('in_c', 'a.c', subdir: 'sums')",
    },
    "none": {"pyproject.toml": PYPROJECT.format("buildtool.backend")},
}


def sums_project(folder, tool):
    # The loader has both of these names, and must leave the project's alone.
    package = {
        "src/sums/__init__.py": "from .in_c import add\nload = 5",
        "src/sums/__main__.py": "",
    }
    return write_files(folder, {**package, "native/in_c.c": IN_C, **BUILD_FILES[tool]})


@pytest.mark.parametrize("tool", BUILD_FILES)
def test_the_project_keeps_its_names(tool, tmp_path):
    buildtool("init", cwd=sums_project(tmp_path, tool))
    recipe = tomllib.loads((tmp_path / "recipe.toml").read_text())
    assert (recipe["project"]["name"], recipe["project"]["version"]) == ("Sums", "2.1")
    (module,) = recipe["extension"]
    assert (module["module"], recipe["package"]["modules"]) == ("sums.in_c", ["src/sums"])
    assert module.get("limited-api") == ("3.10" if tool == "cmake" else None)
    assert recipe["build"].get("fallback") == (None if tool == "cmake" else False)
    buildtool("matrix", cwd=tmp_path)


def test_the_projects_package_is_installed_as_it_is(tmp_path):
    buildtool("init", cwd=(project := sums_project(tmp_path / "project", "setuptools")))
    ((_, result),) = build_all(project, "--python=3.12").items()
    made = environment("linux-x64", tmp_path / "env", result["file"], version="3.12")
    code = "import sums, sums_loader; print(sums.add(1, 2), sums.load, sums_loader.is_available())"
    assert run_python(made, code).stdout == "3 5 True\n"


@pytest.mark.optin
@pytest.mark.parametrize("platform", ["linux-x64", "win-x64"])
@pytest.mark.parametrize("name", ["mapbox_earcut-1.0.3", "markupsafe-3.0.3"])
def test_a_published_project_passes_its_own_tests(name, platform, tmp_path):
    project = real_projects.unpacked(name, tmp_path)
    buildtool("init", cwd=project)
    wheel = build_all(project, "--python=3.12", "--platform", platform)[platform, "3.12"]["file"]
    # NumPy 2 calls C functions that Wine 8 lacks.
    needs = ["pytest", *["numpy<2"] * ("earcut" in name)]
    made = environment(platform, tmp_path / "env", wheel, version="3.12", requires=needs)
    tests = (project / "tests").rename(tmp_path / "tests")
    said = made.run(["-m", "pytest", "-p", "no:cacheprovider", tests]).stdout
    assert " passed" in said
    assert "speedups unavailable" not in said
