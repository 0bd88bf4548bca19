import dataclasses
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from buildtool.base import platforms
from buildtool.base.errors import UnsupportedError, UsageError
from stubgen import catalogue
from stubgen.catalogue import calls
from support.cli import REPOSITORY, buildtool

LINUX, WINDOWS = platforms.get("linux-x64"), platforms.get("win-x64")
EVERY_ENTRY = [(name, major) for name in catalogue.names() for major in catalogue.MAJORS]


def kinds(name, major, platform=LINUX):
    library = catalogue.library(name, major, platform)
    return {symbol.name: (symbol.fallback or library.fallback).kind for symbol in library.symbols}


def test_it_has_all_fifteen_libraries():
    assert sorted(catalogue.names()) == [
        *("cublas", "cublaslt", "cuda", "cudart", "cudnn", "cufft", "cupti", "curand"),
        *("cusolver", "cusparse", "nccl", "nvjitlink", "nvml", "nvrtc", "nvshmem"),
    ]


@pytest.mark.parametrize(("name", "major"), EVERY_ENTRY)
def test_an_entry_is_consistent(name, major):
    entry = catalogue.entry(name, major)
    earlier = catalogue.names()[: catalogue.names().index(name)]
    assert list(entry.needs) == [other for other in earlier if other in entry.needs]
    for needed in entry.needs:
        assert set(catalogue.entry(needed, major).needs) <= set(entry.needs)
    assert entry.error != 0
    for platform in map(platforms.get, entry.builds):
        build, pinned = entry.on(platform), catalogue.headers(name, major, platform)[0].wheel
        assert (build.requirement is None) == (build.wheel_dir is None) == entry.in_driver
        if not entry.in_driver:
            requirement = Requirement(build.requirement)
            assert requirement.name == pinned.project
            assert pinned.version in requirement.specifier


@pytest.mark.parametrize(
    ("name", "major", "linux", "windows"),
    [
        ("cuda", None, "libcuda.so.1", "nvcuda.dll"),
        ("cublaslt", 13, "libcublasLt.so.13", "cublasLt64_13.dll"),
        ("cufft", 12, "libcufft.so.11", "cufft64_11.dll"),
        ("cusparse", 13, "libcusparse.so.12", "cusparse64_12.dll"),
        ("nvrtc", 13, "libnvrtc.so.13", "nvrtc64_130_0.dll"),
        ("cupti", 12, "libcupti.so.12", "cupti64_2025.1.1.dll"),
    ],
)
def test_file_names(name, major, linux, windows):
    assert catalogue.library(name, major, LINUX).load_names == (linux,)
    assert windows in catalogue.library(name, major, WINDOWS).load_names


@pytest.mark.parametrize("major", catalogue.MAJORS)
def test_dependencies_load_first(major):
    assert catalogue.entry("cusolver", major).needs == (
        "nvjitlink",
        "cublaslt",
        "cublas",
        "cusparse",
    )
    assert catalogue.entry("cusparse", major).needs == ("nvjitlink",)
    assert catalogue.entry("cudnn", major).needs == ("cublaslt",)


@pytest.mark.parametrize("major", catalogue.MAJORS)
def test_return_kinds_follow_the_headers(major):
    expected = {
        "cuda": {"cuMemcpyHtoD_v2_ptds": "status", "cuGetErrorString": "describe"},
        "cudart": {"cudaGetErrorString": "string", "cudaCreateChannelDesc": "abort"},
        "cublas": {"cublasSgemm_v2": "status", "cublasSgemm": "void", "cublasSdot": "abort"},
        "cudnn": {"cudnnGetVersion": "size"},
        "nvshmem": {"nvshmem_malloc": "pointer", "nvshmem_my_pe": "abort"},
    }
    for name, wanted in expected.items():
        assert wanted.items() <= kinds(name, major).items()


@pytest.mark.parametrize("major", catalogue.MAJORS)
def test_nothing_that_nvcc_calls_from_a_constructor_aborts(major):
    registration = {k: v for k, v in kinds("cudart", major).items() if k.startswith("__cudaReg")}
    assert set(registration.values()) == {"void", "pointer"}


def test_a_symbol_of_one_system_is_only_in_its_stubs():
    assert "cuD3D11GetDevice" in kinds("cuda", None, WINDOWS).keys() - kinds("cuda", None).keys()


@pytest.mark.parametrize("major", catalogue.MAJORS)
def test_no_two_libraries_define_one_name(major):
    names = [symbol for name in catalogue.names() for symbol in kinds(name, major)]
    assert len(names) == len(set(names))


def test_only_the_driver_needs_no_major():
    assert catalogue.entry("nvml") == catalogue.entry("nvml", 13)
    with pytest.raises(UsageError, match="cublas@13"):
        catalogue.entry("cublas")


def test_a_users_variant_of_a_platform_gets_its_build():
    variant = dataclasses.replace(LINUX, name="linux-x64-recent", minimum="2.34")
    assert catalogue.entry("nccl", 13).on(variant) == catalogue.entry("nccl", 13).on(LINUX)


@pytest.mark.parametrize(
    ("text", "parsed"),
    [("cuda", ("cuda", None)), (" cuBLASLt @ 13", ("cublaslt", 13)), ("vendor@13", None)],
)
def test_parsing_a_name(text, parsed):
    assert catalogue.parse(text) == parsed


@pytest.mark.parametrize("text", ["cublas@", "cublas@13.0", "cublas@²", "cublas@" + "9" * 5000])
def test_a_malformed_major_is_explained(text):
    with pytest.raises(UsageError, match="no CUDA major"):
        catalogue.parse(text)


@pytest.mark.parametrize(
    ("name", "major", "platform"),
    [("cuda", None, "macos-arm64"), ("cuda", None, "musl-x64"), ("cublas", 12, "win-arm64")],
)
def test_what_nvidia_does_not_ship_is_refused(name, major, platform):
    with pytest.raises(UnsupportedError, match=f"NVIDIA ships no build of .* for {platform}"):
        catalogue.library(name, major, platforms.get(platform))


@pytest.mark.parametrize(
    ("name", "message"),
    [("nccl@13", "no build of NCCL for CUDA 13 for win-x64"), ("cublas@11", "not cover CUDA 11")],
)
def test_the_command_exits_3_for_it(tmp_path, name, message):
    refused = buildtool("stubgen", name, "--platform=win-x64", "--out", tmp_path, expect=3)
    assert message in refused.stderr


def test_the_data_has_signatures_for_each_relay_that_its_sources_declare():
    sources = tomllib.loads((REPOSITORY / "ci/catalogue/sources.toml").read_text())
    declared = {name for name, source in sources["library"].items() if "relay" in source}
    assert declared == set(calls.names())


@pytest.mark.optin
def test_the_data_is_what_nvidias_packages_give():
    subprocess.run([sys.executable, "-m", "ci.catalogue", "--check"], cwd=REPOSITORY, check=True)
