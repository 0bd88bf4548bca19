"""`init` on projects with extension modules."""

import tomllib

import pytest

from buildtool.recipe.load import load_recipe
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
    loaded = load_recipe(tmp_path / "recipe.toml")
    assert (loaded.name, loaded.version) == ("Sums", "2.1")
    assert ("project" in recipe) == (tool == "setuptools")
    (module,) = recipe["extension"]
    assert (module["module"], recipe["package"]["modules"]) == ("sums.in_c", ["src/sums"])
    assert module.get("limited-api") == ("3.10" if tool == "cmake" else None)
    assert recipe["build"].get("fallback") == (None if tool == "cmake" else False)
    buildtool("matrix", cwd=tmp_path)


BRANCHING_SETUP = """
    import os, platform, sys
    from setuptools import Extension, setup
    from setuptools.command.build_ext import build_ext
    from Cython.Build import cythonize
    options = {"sources": [os.path.abspath("in_c.c")], "define_macros": [("A", "1")]}
    if os.name == "nt":
        options.update(define_macros=[], libraries=["psapi"], extra_compile_args=["/DB", "/O2"])
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        options["sources"].append("neon.c")
    if platform.machine() == "ppc64le":
        sys.exit("no POWER")
    class Building(build_ext):
        pass
    open("made.h", "w").close()
    modules = [Extension("sums.in_c", **options)]
    modules += cythonize("lib/sums/*.pyx", compiler_directives={"cdivision": True})
    setup(name="sums", version="3", ext_modules=modules, cmdclass={"build_ext": Building},
          package_dir={"": "lib"}, packages=["sums"], extras_require={"more": ["numpy"]},
          entry_points={"console_scripts": ["sums = sums:main"]})
"""


def test_each_platform_gets_what_setup_py_would_give_it(tmp_path):
    files = dict.fromkeys(("neon.c", "lib/sums/__init__.py", "lib/unused/__init__.py"), "")
    files |= {"in_c.c": IN_C, "lib/sums/fast.pyx": "# distutils: define_macros = C=2"}
    said = buildtool("init", cwd=write_files(tmp_path, {**files, "setup.py": BRANCHING_SETUP}))
    for doubt in ("for linux-ppc64le, so", "no POWER", "writes made.h", "its own build_ext"):
        assert doubt in " ".join(said.stderr.split())
    assert not (tmp_path / "made.h").exists()
    recipe = load_recipe(tmp_path / "recipe.toml")
    seen = {
        name: (module.sources, module.cflags, module.ldflags)
        for name, settings in recipe.by_platform.items()
        for module in settings.extension[:1]
    }
    assert seen["linux-x64"] == seen["macos-x64"] == (("in_c.c",), ("-DA=1",), ())
    assert seen["win-x64"] == (("in_c.c",), ("-DB",), ("-lpsapi",))
    assert seen["macos-arm64"][0] == ("in_c.c", "neon.c")
    fast = recipe.common.extension[1]
    assert (fast.module, *fast.cflags, *fast.cythonflags) == (
        "sums.fast",
        "-DC=2",
        "-Xcdivision=True",
    )
    assert recipe.common.package.modules == ("lib/sums",)
    assert recipe.project["scripts"] == {"sums": "sums:main"}
    assert recipe.project["optional-dependencies"] == {"more": ["numpy"]}


def test_a_module_for_one_system_is_not_built_for_another(tmp_path):
    setup = """
        import sys, setuptools
        setuptools.setup(name="a", ext_modules=[setuptools.Extension(sys.platform, ["in_c.c"])])
    """
    buildtool("init", cwd=write_files(tmp_path, {"setup.py": setup, "in_c.c": IN_C}))
    settings = load_recipe(tmp_path / "recipe.toml").by_platform
    for name, module in {"linux-x64": "linux", "macos-x64": "darwin", "win-x64": "win32"}.items():
        assert [each.module for each in settings[name].extension] == [module]


def test_setup_py_is_not_run_in_a_project_with_no_module(tmp_path):
    setup = f"open({str(tmp_path / 'ran')!r}, 'w')"
    buildtool("init", cwd=write_files(tmp_path, {"setup.py": setup, "a.c": "int a;"}))
    assert not (tmp_path / "ran").exists()


def test_the_recipe_follows_pyproject_toml_and_fills_in_what_is_dynamic(tmp_path):
    project = sums_project(tmp_path, "none")
    table = '[project]\nname = "sums"\ndynamic = ["version"]\nrequires-python = ">=3.13"\n'
    write_files(project, {"pyproject.toml": table, "PKG-INFO": "Name: sums\nVersion: 4.2\n"})
    buildtool("init", cwd=project)
    write_files(project, {"pyproject.toml": f'{table}keywords = ["later"]'})
    recipe = load_recipe(project / "recipe.toml")
    assert (recipe.name, recipe.version, recipe.project["keywords"]) == ("sums", "4.2", ["later"])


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


def test_paths_for_the_linker_are_not_taken_for_microsofts_flags(tmp_path):
    setup = """
        import sys
        from setuptools import Extension, setup
        more = ["/LTCG"] if sys.platform == "win32" else ["/Users/me/libx.a"]
        setup(name="sums", ext_modules=[Extension("in_c", ["in_c.c"], libraries=["x"],
              library_dirs=["lib", "/usr/local/lib"], extra_link_args=more)])
    """
    files = {"setup.py": setup, "in_c.c": "PyInit_in_c; PyModuleDef", "lib/libx.a": ""}
    buildtool("init", cwd=write_files(tmp_path, files))
    settings = load_recipe(tmp_path / "recipe.toml").by_platform
    assert settings["macos-x64"].extension[0].ldflags == ("-Llib", "/Users/me/libx.a", "-lx")
    assert settings["win-x64"].extension[0].ldflags == ("-Llib", "-lx")


def test_a_cuda_projects_table_of_flags_and_its_old_metadata(tmp_path):
    setup = """
        from setuptools import Extension, setup
        flags = {"gcc": ["-DHOST"], "nvcc": ["-use_fast_math"]}
        setup(name="sums", ext_modules=[Extension("in_c", ["in_c.c"], extra_compile_args=flags)])
    """
    released = "Metadata-Version: 1.0\nName: sums\nSummary: UNKNOWN\nHome-page: UNKNOWN\n"
    files = {"setup.py": setup, "in_c.c": "PyInit_in_c; PyModuleDef", "PKG-INFO": released}
    done = buildtool("init", cwd=write_files(tmp_path, files))
    assert "setup.py gives nvcc -use_fast_math" in done.stdout + done.stderr
    assert load_recipe(tmp_path / "recipe.toml").common.extension[0].cflags == ("-DHOST",)
    assert "UNKNOWN" not in (tmp_path / "recipe.toml").read_text()
