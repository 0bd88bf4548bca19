"""The bundled example recipes, each of which brings tests that do real work."""

import json
import zipfile
from pathlib import Path

import pytest

from buildtool.base import platforms
from buildtool.binary.read import read_binary
from support.cli import buildtool
from support.dependencies import slow
from support.projects import extracted_library
from support.targets import RUNNABLE, WITH_PYTHON

STANDARD_LIBRARY = Path(__file__).with_name("standard_library")


def build_and_test(recipe, out, *names):
    selection = [f"--platform={name}" for name in names]
    report = buildtool("build", recipe, "--test", "--json", "--out", out, *selection)
    return {result["platform"]: result for result in json.loads(report.stdout)["results"]}


def files_in(result):
    with zipfile.ZipFile(result["file"]) as wheel:
        return {name.partition("/")[2] for name in wheel.namelist()}


def test_libdeflate_compresses(tmp_path):
    result = build_and_test("libdeflate", tmp_path, "linux-x64")["linux-x64"]
    assert result["checked"] == "ran in Python"
    assert {"lib/libdeflate.so", "include/libdeflate.h"} <= files_in(result)


def test_libpkgconf_and_its_program_resolve_packages_on_windows(tmp_path):
    result = build_and_test("libpkgconf", tmp_path, "win-x64")["win-x64"]
    assert result["checked"] == "ran in Python"
    expected = {"lib/pkgconf.dll", "lib/pkgconf.lib", "lib/pkgconf.exe"}
    assert {*expected, "include/libpkgconf/libpkgconf.h"} <= files_in(result)


@pytest.mark.parametrize("name", [slow("linux-x64"), "win-x64"])
def test_bazel_builds_cxx_that_throws_and_catches(name, tmp_path):
    assert build_and_test("bazel-example", tmp_path, name)[name]["checked"] == "ran in Python"


@pytest.mark.parametrize("name", ["linux-x64", "linux-ppc64le", "win-x64", "macos-arm64"])
def test_the_runtimes_work_stay_private_and_leave_strings_to_the_c_library(name, tmp_path):
    wheel = build_and_test(STANDARD_LIBRARY, tmp_path, name)[name]["file"]
    imports = {
        each.name for each in read_binary(extracted_library(wheel, tmp_path, "uses")).imports
    }
    assert {"memcmp", "memcpy", "strlen"} <= imports


@pytest.mark.optin
@pytest.mark.parametrize("name", ["linux-x64", "win-x64"])
def test_ggml_loads_its_cuda_back_end_and_computes_on_the_cpu(name, tmp_path):
    result = build_and_test("ggml", tmp_path, name)[name]
    assert result["detail"].startswith("check.py passed")


@pytest.mark.optin
@pytest.mark.parametrize("name", platforms.all_platforms())
@pytest.mark.parametrize("recipe", ["libdeflate", "libpkgconf", STANDARD_LIBRARY])
def test_builds_for_every_platform_and_runs_where_it_can(recipe, name, tmp_path):
    expected = "ran from C" if name in RUNNABLE else "audited only"
    if name in WITH_PYTHON:
        expected = "ran in Python"
    assert build_and_test(recipe, tmp_path, name)[name]["checked"] == expected
