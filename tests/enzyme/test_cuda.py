"""The Enzyme step on CUDA sources. Without a GPU, kernels run in kernels/emulator.c."""

import math
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from buildtool.base.errors import CompileError, UsageError
from support.cli import REPOSITORY, buildtool
from support.enzyme import CHECK, KERNELS, cuda_project, device_half, emulator, step
from support.gpu_wheels import DERIVED_KERNELS, gpu_code, gpu_wheel
from support.targets import compile_c, run_program

PEAK = Path(__file__).with_name("peak")


def half_of(name, folder, *cflags):
    return device_half(cuda_project(folder, (KERNELS / name).read_bytes(), *cflags))


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    half = half_of("threads.cu", folder)
    return half, emulator(half, folder)


def test_derivatives_of_everyday_kernels_match_finite_differences(threads):
    half, device = threads
    assert len(CHECK["derivative_kernels"](half.ptx)) > 50
    assert CHECK["mismatches"](device, half.ptx) == {}


@pytest.mark.optin
def test_the_same_holds_in_both_types(tmp_path):
    half = half_of("threads.cu", tmp_path, "-DEVERY_TYPE")
    assert CHECK["mismatches"](emulator(half, tmp_path), half.ptx) == {}


def test_the_derivative_of_a_shared_input_is_added_atomically(threads):
    kernel = re.search(r"\.entry one_weight_float_reverse\(.*?\n}", threads[0].ptx, re.S)[0]
    assert len(re.findall(r"\b(?:atom|red)\S*\.add\.f32", kernel)) == 3


def test_dynamic_shared_memory_is_declared_without_a_size(threads):
    declared = re.findall(r"^\.extern \.shared .*", threads[0].ptx, re.M)
    assert declared
    assert all(each.endswith("[];") for each in declared)


@pytest.mark.parametrize("mode", ["reverse", "tangent"])
def test_a_derivative_keeps_its_assertions(threads, mode):
    x, *others = np.ones((4, CHECK["COUNT"]))
    x[70] = 200
    with pytest.raises(CHECK["KernelFailedError"], match="assertion"):
        threads[1].launch(f"checks_and_prints_double_{mode}", x, *others)


def test_each_maximum_over_many_threads_gets_a_warning(threads):
    lines = (KERNELS / "threads.cu").read_text().splitlines()
    found = [
        re.match(r"step\.cu:(\d+): .* forward launch first", each) for each in threads[0].warnings
    ]
    assert len(found) >= 4
    for each in found:
        assert re.search("atomic(CAS|Max|Min|_compare)", lines[int(each[1]) - 1])


@pytest.mark.parametrize("group", ["OUTRIGHT", "IF_ACTIVE"])
def test_what_cannot_be_right_is_refused_with_its_line(tmp_path, group):
    lines = list(enumerate((KERNELS / "refused.cu").read_text().splitlines(), 1))
    middle = next(number for number, line in lines if line == "#else")
    expected = {
        number: line.partition(" // ")[2]
        for number, line in lines
        if " // " in line and (number < middle) == (group == "OUTRIGHT")
    }
    with pytest.raises(CompileError) as raised:
        half_of("refused.cu", tmp_path, f"-D{group}")
    told = re.findall(r"^  step\.cu:(\d+): (.*)", raised.value.message, re.M)
    assert {int(number) for number, _ in told} == set(expected)
    for number, words in expected.items():
        assert any(words in text for line, text in told if int(line) == number), (number, told)


@pytest.mark.parametrize(
    "platform", ["win-x64", pytest.param("linux-x64", marks=pytest.mark.optin)]
)
def test_the_manuals_program_builds_and_starts(tmp_path, platform):
    shutil.copytree(PEAK, tmp_path / "peak")
    result = buildtool("build", "--platform", platform, cwd=tmp_path / "peak")
    assert re.search(r"warning: peak\.cu:10: .* needs a forward launch first", result.stderr)
    (wheel,) = (each for each in tmp_path.glob("peak/dist/*.whl") if "-any" not in each.name)
    finished = run_program(platform, program_in(wheel, tmp_path), check=False)
    assert finished.returncode == 77 or "dw = " in finished.output
    manual = (REPOSITORY / "docs/enzyme.md").read_text("utf-8")
    for file in PEAK.iterdir():
        assert file.read_text("utf-8") in manual


def program_in(wheel, folder, name="peak"):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "unpacked")
    found = (folder / "unpacked").rglob(f"{name}*")
    program = max((each for each in found if each.is_file()), key=lambda each: each.stat().st_size)
    program.chmod(0o755)
    return program


@pytest.mark.optin
@pytest.mark.parametrize("platform", ["linux-x64", "win-x64"])
def test_the_host_half_is_differentiated_too(tmp_path, platform):
    source = """
        #include <buildtool/enzyme.h>
        #include <stdexcept>
        __host__ __device__ double f(double x) { return erfinv(x) * rsqrt(x); }
        double g(double x) { return sinpi(x); }
        __global__ void slope(double *x) { *x = __enzyme_autodiff<double>((void *)f, *x); }
        int main() {
          try { throw std::runtime_error("caught"); }
          catch (const std::exception &e) { puts(e.what()); }
          const double slope = __enzyme_autodiff<double>((void *)f, enzyme_out, 0.3);
          const double at_one = __enzyme_autodiff<double>((void *)g, enzyme_out, 1.0);
          const double expected = (f(0.300001) - f(0.299999)) / 2e-6;
          return !(fabs(slope - expected) + fabs(at_one + acos(-1)) < 1e-7);
        }
    """
    buildtool("build", "--platform", platform, cwd=cuda_project(tmp_path, source))
    (wheel,) = (each for each in tmp_path.glob("dist/*.whl") if "-any" not in each.name)
    assert "caught" in run_program(platform, program_in(wheel, tmp_path, "derived")).output


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stubs": ""}, "has no stub for it"),
        ({"build": 'cuda-compiler = "nvcc"'}, "leave out build.cuda-compiler"),
    ],
)
def test_a_recipe_that_cannot_build_a_cuda_source(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        step(cuda_project(tmp_path, "", **settings))


@pytest.mark.parametrize(
    "platform", ["linux-x64", pytest.param("win-x64", marks=pytest.mark.optin)]
)
def test_every_math_function_on_the_cpu(tmp_path, platform):
    recipe = f"""
        [project]
        name = "derived"
        version = "1"
        [enzyme.step]
        source = "{KERNELS / "math.cc"}"
        [[executable]]
        name = "derived"
        enzyme = ["step"]
    """
    (tmp_path / "recipe.toml").write_text(recipe)
    program = compile_c(platform, tmp_path / "main", *step(tmp_path, platform).objects)
    output = run_program(platform, program).output
    assert re.fullmatch(r"0 of 1\d\d are wrong, and 0 values", output.strip())


@pytest.mark.optin
def test_every_math_function_has_a_derivative_for_the_gpu(tmp_path):
    half = half_of("math.cu", tmp_path)
    assert len(CHECK["derivative_kernels"](half.ptx)) > 480
    assert half.warnings == []


@pytest.mark.gpu
@pytest.mark.parametrize("name", DERIVED_KERNELS)
def test_derivatives_match_finite_differences_on_a_gpu(tmp_path, name):
    code = gpu_code(name, tmp_path)
    assert CHECK["mismatches"](CHECK["Gpu"](code), code) == {}


@pytest.mark.gpu
def test_the_manuals_program_on_a_gpu(tmp_path):
    wheel = gpu_wheel("peak", "linux-x64", tmp_path)
    output = run_program("linux-x64", program_in(wheel, tmp_path)).output
    assert output.strip() == f"dw = {math.sin(1):.4f}, dx[999] = {2 * math.cos(1):.4f}"


@pytest.mark.parametrize(("cflags", "fuses"), [([], True), (["-ffp-contract=off"], False)])
def test_arithmetic_flags_reach_the_gpu(tmp_path, cflags, fuses):
    source = b"__global__ void f(float *x) { x[0] = x[1] * x[2] + x[3]; }"
    assert ("fma." in device_half(cuda_project(tmp_path, source, *cflags)).ptx) == fuses


def test_a_copy_keeps_every_byte_of_a_nested_union(tmp_path):
    source = b"""
        #include "case.h"
        FUNCTION(nested) {
          struct Inner { union { struct { char c; T d; } s; char b[16]; } u; };
          struct Middle { Inner inner; };
          struct Outer { Middle middle; T weight; } first = {};
          first.middle.inner.u.b[3] = 2;
          first.weight = x[place()];
          const Outer second = first;
          y[place()] = second.weight * second.middle.inner.u.b[3];
        }
        CASE(nested)
    """
    device = emulator(device_half(cuda_project(tmp_path, source)), tmp_path)
    x, dx, y, dy = np.ones((4, CHECK["COUNT"]))
    device.launch("nested_double_tangent", x, dx, y, dy)
    assert (set(y), set(dy)) == ({2}, {2})
