"""Published projects, with no file of theirs edited. docs/real-projects.md has the table."""

import json
import zipfile
from pathlib import Path

import pytest

from buildtool.base import platforms
from support import real_projects
from support.cli import buildtool
from support.projects import build
from support.systems import replace_in
from support.targets import RUNNABLE, environment

pytestmark = pytest.mark.optin

WORK = Path(__file__).with_name("real_work.py")
PROJECTS = {
    "argon2-cffi-bindings-21.2.0": "argon2",
    "brotli-1.0.9": "brotli",
    "dav1d-1.0.0": "dav1d",
    "file-5.44": "magic",
    "fribidi-1.0.8": "fribidi",
    "libffi-3.4.4": "ffi",
    "libisal-2.30.0": "isal",
    "libpng-1.6.39": "png",
    "libsvm-3.24": "svm",
    "libsvm-official-3.35.0": "svm",
    "libyaml-0.2.5": "yaml",
    "lua-5.4.4": "lua",
    "yaml-cpp-0.7.0": "yaml_cpp",
}
FURTHER_LINES = {
    ("libffi-3.4.4", "linux-x64"): """
        [[platform."linux-*".library]]
        name = "ffi"
        cflags = ["-Wno-error=implicit-function-declaration"]
    """,
    ("libisal-2.30.0", "win-x64"): """
        [[platform."win-*".library]]
        name = "isal"
        file = "**/libisal.a"
    """,
}
# MinGW has no regular expressions, and conda-forge no package of them for the UCRT.
REFUSED = {("file-5.44", "win-x64"): "the build needs libgnurx"}
# Debian's copy of zlib lacks a file that its CMake build needs.
ZLIB = """
    project = { name = "zlib-native", version = "1.2.13", license = "Zlib" }
    package.headers = ["zlib.h", "zconf.h"]
    [[library]]
    name = "z"
    sources = ["*.c"]
    cflags = ["-DHAVE_UNISTD_H", "-DHAVE_HIDDEN", "-fno-define-target-os-macros"]
    [[platform."win-*".library]]
    name = "z"
    cflags = []
"""
FOR_SOME_PLATFORMS = """
    [[platform."macos-*".library]]
    name = "png16"
    cflags = ["-fno-define-target-os-macros"]
    # libpng's CMake files compile its NEON code only for processors with other names than ARM64.
    [[platform.win-arm64.library]]
    name = "png16"
    cflags = ["-DPNG_ARM_NEON_OPT=0"]
"""


@pytest.mark.parametrize("platform", ["linux-x64", "win-x64"])
@pytest.mark.parametrize("name", PROJECTS)
def test_what_init_writes_gives_a_wheel_that_does_real_work(name, platform, tmp_path):
    project = real_projects.unpacked(name, tmp_path)
    buildtool("init", cwd=project)
    with (project / "recipe.toml").open("a") as recipe:
        recipe.write(FURTHER_LINES.get((name, platform), ""))
    if reason := REFUSED.get((name, platform)):
        assert reason in buildtool("build", "--platform", platform, cwd=project, expect=4).stderr
        return
    result = build(project, "--platform", platform)[0][platform]
    installed = environment(platform, tmp_path / "env", Path(result["file"]))
    installed.run([WORK, PROJECTS[name], result["recipe"].replace("-", "_")])


def libpng(folder, *, on_recipe, with_tests=False):
    project = real_projects.unpacked("libpng-1.6.39", folder)
    buildtool("init", cwd=project)
    recipe = project / "recipe.toml"
    if on_recipe:
        (real_projects.unpacked("zlib-1.2.13", folder) / "recipe.toml").write_text(ZLIB)
        replace_in(recipe, 'conda = "zlib"', 'recipe = "../zlib-1.2.13"')
        recipe.write_text(recipe.read_text().partition("[unsupported]")[0])
    recipe.write_text(recipe.read_text() + FOR_SOME_PLATFORMS)
    if with_tests:
        replace_in(recipe, "PNG_TESTS = false", "PNG_TESTS = true")
        recipe.write_text(f"{recipe.read_text()}\n[test]\nproject = true\ntimeout = 3600\n")
    return project


def has_own_zlib(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (bill,) = (archive.read(name) for name in archive.namelist() if name.endswith(".cdx.json"))
    listed = json.loads(bill)["components"]
    return any("zlib" in each["name"] and each["bom-ref"].startswith("bundled") for each in listed)


@pytest.mark.parametrize("platform", platforms.all_platforms())
def test_libpng_builds_on_a_zlib_recipe(platform, tmp_path):
    result = build(libpng(tmp_path, on_recipe=True), "--test", "--platform", platform)[0][platform]
    assert (result["checked"] != "audited only") == (platform in RUNNABLE)
    assert has_own_zlib(result["file"])


@pytest.mark.parametrize("platform", ["linux-aarch64", "macos-arm64", "macos-x64"])
def test_libpng_builds_on_condas_zlib(platform, tmp_path):
    result = build(libpng(tmp_path, on_recipe=False), "--test", "--platform", platform)[0][platform]
    assert has_own_zlib(result["file"])


@pytest.mark.parametrize("platform", ["win-x64", "linux-aarch64"])
def test_libpngs_own_suite_passes_under_wine_and_qemu(platform, tmp_path):
    project = libpng(tmp_path, on_recipe=True, with_tests=True)
    result = build(project, "--test", "--platform", platform)[0][platform]
    assert result["detail"].endswith("the project's own tests passed")
    assert "100% tests passed" in Path(result["log"]).read_text()
