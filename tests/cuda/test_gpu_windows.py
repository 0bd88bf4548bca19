"""Windows wheels on a real GPU, under Wine, beside the Linux wheels of the same recipes."""

import json

import numpy as np
import pytest

from buildtool.pack.description import read_description
from buildtool.testing import gpu
from support.cli import buildtool
from support.gpu_wheels import RECIPES, TAGS, gpu_wheel
from support.targets import environment, run_python

pytestmark = pytest.mark.gpu

# Each prints a list of the numbers that it computed on the GPU.
COMPUTATIONS = {
    "cuda_dense": """
        import ctypes, cuda_dense
        x, w, bias, y = (
            (ctypes.c_float * count)(*((n * 37 % 101 - 50) / 200 for n in range(count)))
            for count in (64 * 48, 48 * 80, 80, 64 * 80)
        )
        assert cuda_dense.load().dense_forward(64, 48, 80, x, w, bias, y) == 0
        print(list(y))
    """,
    "scale": """
        import scale._core
        doubled = scale._core.doubled([n / 8 for n in range(1000)])
        assert doubled == [n / 4 for n in range(1000)]
        print(doubled)
    """,
    "xla_extra": """
        import numpy as np
        from xla_extra import kernels
        results = []
        for dtype in (np.float32, np.float64):
            x = (np.arange(3000) * 37 % 1009 / 64 + 1).astype(dtype).reshape(30, 100)
            for name in kernels.__all__:
                kernel = getattr(kernels, name)
                y = kernel(x, device="cuda")
                results += (y, kernel.vjp(x, y, device="cuda"))
        print(np.concatenate(results, axis=None).tolist())
    """,
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    return lambda name, target: gpu_wheel(name, target, folder)


def with_gpu(target, wheel, folder):
    made = environment(target, folder / target, wheel)
    if lent := gpu.lend(wheel, read_description(wheel), made.runner, folder):
        made.use_runner(lent.runner(made.runner))
    return made


@pytest.mark.parametrize("name", COMPUTATIONS)
def test_windows_computes_what_linux_does(wheel, tmp_path, name):
    linux, windows = (
        json.loads(run_python(with_gpu(t, wheel(name, t), tmp_path), COMPUTATIONS[name]).stdout)
        for t in TAGS
    )
    assert len(set(linux)) > 100
    print(f"{name}: {np.sum(np.equal(linux, windows))} of {len(linux)} numbers are identical")
    np.testing.assert_allclose(windows, linux, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("target", TAGS)
def test_everyday_cuda_agrees_with_the_host(wheel, tmp_path, target):
    made = with_gpu(target, wheel("everyday", target), tmp_path)
    printed = made.run([RECIPES["everyday"] / "check.py"]).output
    assert "the GPU says 7 2.5 hello" in printed
    assert "Assertion `x == 1` failed" in printed
    assert "computed on the GPU: (0, 0) failures" in printed


@pytest.mark.optin
@pytest.mark.parametrize("target", TAGS)
def test_ggml_computes_on_the_gpu_what_it_does_on_the_cpu(wheel, tmp_path, target):
    made = with_gpu(target, wheel("ggml_native", target), tmp_path)
    print(printed := made.run([RECIPES["ggml_native"] / "check.py"]).stdout)
    assert printed.count("GPU against CPU") == 3


def test_the_report_says_that_a_gpu_was_used(wheel):
    report = buildtool("test", wheel("cuda_dense", "win-x64"))
    print(report.stdout)
    assert "used a GPU (NVIDIA" in " ".join(report.stdout.split())
    assert "not supported" not in report.stderr
