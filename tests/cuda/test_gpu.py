"""Needs a GPU, and NVIDIA's libraries where the loader finds them."""

import ctypes
import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import REPOSITORY
from support.gpu_wheels import gpu_wheel

EXAMPLE = REPOSITORY / "recipes/cuda-dense"
CATALOGUE = REPOSITORY / "stubgen/catalogue/data"
LIBRARIES = sorted({path.stem.partition("-")[0] for path in CATALOGUE.glob("*.txt")})

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, site = tmp_path_factory.mktemp("wheels"), tmp_path_factory.mktemp("site")
    wheels = [gpu_wheel(name, "linux-x64", folder) for name in ("cuda_dense", "cuda_probe")]
    install = ["install", "--no-index", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, *wheels], check=True)
    return site


@pytest.fixture(scope="module")
def probe(site):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        library = importlib.import_module("cuda_probe").load()
    library.probe_address.restype = ctypes.c_void_p
    library.probe_error.restype = ctypes.c_char_p
    return library


def python(site, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(site)}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True)


def mapped_file(address):
    for line in Path("/proc/self/maps").read_text().splitlines():
        start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
        if start <= address < end:
            return line.split(maxsplit=5)[5]
    raise AssertionError(f"nothing is mapped at {address:#x}")


def test_a_kernel_launches_through_the_driver_stub(probe):
    values = (ctypes.c_float * 256)(*range(256))
    assert probe.probe_driver_launch(ctypes.c_float(1.5), values, 256) == 0
    assert list(values) == [1.5 * n for n in range(256)]


def test_triple_chevrons_and_thrust_launch_through_the_runtime_stub(probe):
    values = (ctypes.c_float * 256)(*range(-100, 156))
    assert probe.probe_runtime_launch(ctypes.c_float(0.5), values, 256) == 256
    assert list(values) == sorted(n * n + 0.5 for n in range(-100, 156))


def test_the_example_multiplies_with_cublas_and_launches_its_kernel(site):
    output = python(site, EXAMPLE / "check.py").stdout
    print(output)
    assert output.startswith("computed on the GPU")


def test_the_diagnosis_names_the_real_driver_and_libraries(site):
    diagnosis = python(site, "-m", "cuda_dense").stdout
    print(diagnosis)
    driver, version = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    assert driver.cuDriverGetVersion(ctypes.byref(version)) == 0
    assert mapped_file(ctypes.cast(driver.cuInit, ctypes.c_void_p).value) in diagnosis
    assert f"{version.value // 1000}.{version.value % 1000 // 10}" in diagnosis
    for name in ("libcudart.so.1", "libcublas.so.1"):
        assert name in diagnosis


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_catalogue_function_that_the_library_exports_resolves(probe, library):
    major = "12" if "cuda12" in probe._name else "13"
    listing = next(CATALOGUE.glob(f"{library}-{major}.txt"), CATALOGUE / f"{library}.txt")
    lines = (line.split() for line in listing.read_text().splitlines() if line[0] != "#")
    listed = {name for name, kind, *systems in lines if kind != "data" and systems != ["win"]}
    addresses = {name: probe.probe_address(library.encode(), name.encode()) for name in listed}
    resolved = sorted(name for name in listed if addresses[name])
    assert resolved, probe.probe_error(library.encode())

    file = mapped_file(addresses[resolved[0]])
    table = subprocess.check_output(["nm", "-D", "--defined-only", file], text=True).splitlines()
    rows = map(str.split, table)
    exported = {name.partition("@")[0] for _, kind, name in rows if kind in "TWi"}
    unlisted = sorted(name for name in exported - listed if not name.startswith("_Z"))
    print(f"{library}: {len(resolved)} of {len(listed)} resolve in {file}; unlisted: {unlisted}")
    direct = ctypes.CDLL(file)
    for name in exported & listed:
        assert addresses[name] == ctypes.cast(direct[name], ctypes.c_void_p).value, name
