"""Wheels and PTX for the tests that need a GPU.

A GPU machine need not be able to build. `python -m support.gpu_wheels FOLDER [NAME...]`, run in the
tests' folder, builds them elsewhere, and BUILDTOOL_GPU_WHEELS=FOLDER makes the tests use those.
They then download nothing, so the Python that runs them must have JAX for CUDA, and torch.
"""

import os
import site
import sys
import tempfile
from pathlib import Path

from buildtool.recipe.load import read_recipe
from support.cli import REPOSITORY, build_wheels
from support.enzyme import KERNELS, cuda_project, device_half
from support.targets import environment, run_python

TAGS = {"linux-x64": "manylinux*x86_64", "win-x64": "win_amd64"}
RECIPES = {
    "cuda_dense": REPOSITORY / "recipes/cuda-dense",
    "cuda_probe": REPOSITORY / "tests/cuda/probe",
    "everyday": REPOSITORY / "tests/cuda/everyday",
    "peak": REPOSITORY / "tests/enzyme/peak",
    "polynomial": REPOSITORY / "tests/enzyme/polynomial",
    "scale": REPOSITORY / "tests/extensions/scale",
    "xla_extra": REPOSITORY / "recipes/xla-extra",
    "ggml_native": REPOSITORY / "recipes/ggml",
}
DERIVED_KERNELS = ("threads", "math")
DERIVATIVE = "derivative.mlir"
ENZYME_PYTHON = "3.11"  # the one that Enzyme's wheel admits


def gpu_wheel(name, target, folder):
    """Builds into `folder`, unless the wheels were built elsewhere."""
    if given := os.environ.get("BUILDTOOL_GPU_WHEELS"):
        (found,) = Path(given).glob(f"{name}-*{TAGS[target]}.whl")
        return found
    return build_wheels(RECIPES[name], folder, target)[target]


def gpu_code(name, folder):
    """Builds kernels and their derivatives in `folder`, unless that was done elsewhere."""
    if given := os.environ.get("BUILDTOOL_GPU_WHEELS"):
        return Path(given, f"{name}.ptx").read_text()
    source = (KERNELS / f"{name}.cu").read_bytes()
    return device_half(cuda_project(folder, source, "-DEVERY_TYPE=")).ptx


def flagship_environment(folder):
    """An `Environment` with xla-extra, JAX for CUDA and torch, and the variables for its checks."""
    wheel = gpu_wheel("xla_extra", "linux-x64", folder / "dist")
    variables = {"XLA_EXTRA_TEST_DEVICE": "cuda"}
    if given := os.environ.get("BUILDTOOL_GPU_WHEELS"):
        made = environment("linux-x64", folder / "env")
        made.pip("install", "--no-index", "--no-deps", wheel)
        lines = (f"import site; site.addsitedir({path!a})\n" for path in site.getsitepackages())
        (made.site_packages / "running-python.pth").write_text("".join(lines))
        return made, {
            **variables,
            "XLA_EXTRA_TEST_DERIVATIVE": os.path.abspath(Path(given, DERIVATIVE)),
        }
    options = {"version": ENZYME_PYTHON, "extras": ["cuda13", "enzyme"], "requires": ["torch"]}
    return environment("linux-x64", folder / "env", wheel, **options), variables


def training_derivative(wheel, folder):
    """The StableHLO that the flagship's training checks otherwise ask Enzyme for."""
    made = environment("linux-x64", folder, wheel, version=ENZYME_PYTHON, extras=["enzyme"])
    code = "import training_checks; print(training_checks.derivative())"
    checks = REPOSITORY / "tests/flagship/on_target"
    return run_python(made, code, cwd=checks, env={"PYTHONDONTWRITEBYTECODE": "1"}).stdout


def build_for_another_machine(name, out):
    if name in DERIVED_KERNELS:
        with tempfile.TemporaryDirectory() as work:
            (out / f"{name}.ptx").write_text(gpu_code(name, Path(work)))
    else:
        listed = read_recipe(RECIPES[name] / "recipe.toml").by_platform
        built = build_wheels(RECIPES[name], out, *(target for target in TAGS if target in listed))
        if name == "xla_extra":
            with tempfile.TemporaryDirectory() as work:
                (out / DERIVATIVE).write_text(training_derivative(built["linux-x64"], Path(work)))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for each in sys.argv[2:] or (*DERIVED_KERNELS, *RECIPES):
        build_for_another_machine(each, Path(sys.argv[1]))
