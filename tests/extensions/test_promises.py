"""What holds for a library holds for an extension: errors with causes, and whole releases."""

import json
import shutil
import zipfile

import pytest

from support.cli import buildtool, write_files
from support.extensions import IN_C, build_all, styles_project
from support.gpu_wheels import RECIPES
from support.systems import replace_in
from support.targets import environment, run_python

IMPORT = """
    import styles
    try:
        import styles.in_c
    except ImportError as error:
        print(type(error).__name__, type(error) is getattr(styles, type(error).__name__), error)
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    settings = 'pythons = ["3.9", "3.12"]\nplatforms = ["linux-x64", "macos-arm64"]'
    project = styles_project(tmp_path_factory.mktemp("release"), build=settings)
    replace_in(project / "recipe.toml", ">=3.10", ">=3.9")
    return project, {
        key: each["file"] for key, each in build_all(project, "--platform=all").items()
    }


def unpacked(wheel, folder, version):
    """An environment with the wheel in it, whether pip would have installed it or not."""
    made = environment("linux-x64", folder, version=version)
    shutil.unpack_archive(wheel, made.site_packages, "zip")
    return made


@pytest.mark.parametrize(
    ("key", "version", "words"),
    [
        (("linux-x64", "3.9"), "3.12", "The wheel for CPython 3.9 is installed"),
        (("linux-x64", "3.12"), "3.14t", "has no build for CPython 3.14t on linux-x64"),
        (("any", None), "3.14t", "Built for: CPython 3.9, 3.12"),
        (("any", None), "3.12", "The installer took the fallback wheel"),
        (("macos-arm64", "3.12"), "3.12", "The wheel for macos-arm64 is installed"),
    ],
)
def test_a_wrong_python_or_platform_is_named(release, tmp_path, key, version, words):
    said = run_python(unpacked(release[1][key], tmp_path, version), IMPORT).stdout
    assert said.startswith("UnsupportedPlatformError True")
    assert words in said


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:1500], "is truncated"),
        (lambda data: data.replace(b"PyErr_Format", b"PyErr_Formax"), "PyErr_Formax"),
    ],
)
def test_a_failed_load_has_its_cause(release, tmp_path, damage, words):
    made = unpacked(release[1]["linux-x64", "3.12"], tmp_path, "3.12")
    file = made.site_packages / "styles/in_c.native.so"
    file.write_bytes(damage(file.read_bytes()))
    said = run_python(made, IMPORT).stdout
    assert said.startswith("LibraryLoadError True")
    assert words in said
    report = made.run(["-m", "styles"], check=False)
    assert report.returncode == 1
    assert "styles.in_c, NOT imported" in report.stdout


def test_the_module_is_an_ordinary_one(release, tmp_path):
    code = """
        import importlib, pickle, sys
        from styles.in_c import add
        import styles.in_c as module
        assert "ctypes" not in sys.modules
        assert sys.modules["styles.in_c"] is module is sys.modules["styles"].in_c
        assert module.__file__ == module.__spec__.origin and module.__file__.endswith(".so")
        assert pickle.loads(pickle.dumps(add)) is add
        assert importlib.reload(module).add(1, 2) == 3
    """
    made = unpacked(release[1]["linux-x64", "3.9"], tmp_path, "3.9")
    assert run_python(made, code).returncode == 0


def test_publish_wants_every_python(release, tmp_path):
    shutil.copytree(release[0] / "dist", dist := tmp_path / "dist")
    buildtool("publish", dist, "--to", tmp_path / "index")
    (dist / release[1]["macos-arm64", "3.9"].name).unlink()
    refusal = buildtool("publish", dist, "--to", tmp_path / "other", expect=2)
    assert "macos-arm64 for Python 3.9" in refusal.stderr


def test_the_matrix_lists_the_pythons_and_a_second_build_does_nothing(release):
    jobs = json.loads(buildtool("matrix", cwd=release[0]).stdout)["jobs"]
    assert [(job["pythons"], job["cibuildwheel"]) for job in jobs] == [("3.9 3.12", "")] * 2
    again = build_all(release[0], "--platform=all")
    assert {each["status"] for each in again.values()} == {"up-to-date", "skipped"}


@pytest.mark.optin
def test_conda_gets_a_package_for_each_python(release, tmp_path):
    results = build_all(release[0], "--format=conda", "--out", tmp_path)
    listed = json.loads((tmp_path / "linux-64/repodata.json").read_text())["packages.conda"]
    for version, tag in (("3.9", "cp39"), ("3.12", "cp312")):
        depends = listed[results["linux-x64", version]["file"].name]["depends"]
        assert f"python_abi {version}.* *_{tag}" in depends


@pytest.mark.parametrize("platform", ["linux-x64", "win-x64", "macos-arm64"])
@pytest.mark.parametrize(
    ("symbol", "limited_api", "words"),
    [
        ("PyCode_Addr2Line", "3.12", "not in the stable ABI"),
        ("PyList_GetItemRef", None, None),
    ],
)
def test_each_python_symbol_is_resolved(tmp_path, platform, symbol, limited_api, words):
    project = styles_project(tmp_path, limited_api=limited_api, build='pythons = ["3.12"]')
    extra = f"extern int {symbol}(void);\nint (*volatile kept)(void) = {symbol};\n"
    write_files(
        project,
        {
            "in_c.c": IN_C.replace("PyMODINIT", f"{extra}PyMODINIT").replace(
                "return PyModuleDef", "kept(); return PyModuleDef"
            )
        },
    )
    # On Windows, the linker already misses what the interpreter does not export.
    code = 4 if platform == "win-x64" and not limited_api else 5
    said = buildtool("build", "--platform", platform, cwd=project, expect=code).stderr
    assert symbol in said
    assert code == 4 or (words or "which Python 3.12 does not export") in said


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ('name = "in_c"', 'name = "other"', 4, "does not define PyInit_other"),
        ('name = "in_c"', 'name = "in-c"', 2, "can't be imported as 'in-c'"),
        ("[[extension]]", "[[library]]", 2, "build.pythons has no effect"),
        ('"3.12"', '"3.12t"', 2, "use one of 3.9, 3.10"),
        ('"3.12"', "3.12", 2, "must be a string"),
        ('"in_c.*"', '"in_cython.pyx"', 2, 'add "cython" to build-system.requires'),
        ('"in_c.*"', '"in_pybind11.cpp"', 4, 'add "pybind11" to build-system.requires'),
        ('"sources"', '"bazel"', 2, "use one of sources, cmake, meson"),
    ],
)
def test_a_mistake_has_a_next_step(tmp_path, old, new, code, words):
    project = styles_project(tmp_path, build='pythons = ["3.12"]')
    replace_in(project / "recipe.toml", old, new)
    assert words in buildtool("build", cwd=project, expect=code).stderr


@pytest.mark.parametrize(
    "platform", ["win-x64", pytest.param("linux-x64", marks=pytest.mark.optin)]
)
def test_a_module_with_a_kernel_imports_with_no_gpu(platform, tmp_path):
    results = build_all(RECIPES["scale"], "--platform", platform, "--out", tmp_path)
    wheel = results[platform, "3.9+"]["file"]
    with zipfile.ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if "cudart" in name]
    code = """
        import scale._core
        try:
            scale._core.doubled([1.0])
        except RuntimeError as error:
            print(error)
        print(scale.diagnose())
    """
    said = run_python(environment(platform, tmp_path / "env", wheel), code).stdout
    assert "CUDA failed" in said
    assert "scale._core, imported" in said
    assert "Stub:" in said
