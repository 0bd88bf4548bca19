"""Wheels for the tests that need a GPU.

A GPU machine need not be able to build. `python -m support.gpu_wheels FOLDER [NAME...]`, run in the
tests' folder, builds them elsewhere, and BUILDTOOL_GPU_WHEELS=FOLDER makes the tests use those.
"""

import os
import sys
from pathlib import Path

from buildtool.recipe.load import read_recipe
from support.cli import REPOSITORY, build_wheels

TAGS = {"linux-x64": "manylinux*x86_64", "win-x64": "win_amd64"}
RECIPES = {
    "cuda_dense": REPOSITORY / "recipes/cuda-dense",
    "cuda_probe": REPOSITORY / "tests/cuda/probe",
    "everyday": REPOSITORY / "tests/cuda/everyday",
    "scale": REPOSITORY / "tests/extensions/scale",
    "xla_extra": REPOSITORY / "recipes/xla-extra",
    "ggml_native": REPOSITORY / "recipes/ggml",
}


def gpu_wheel(name, target, folder):
    """Builds into `folder`, unless the wheels were built elsewhere."""
    if given := os.environ.get("BUILDTOOL_GPU_WHEELS"):
        (found,) = Path(given).glob(f"{name}-*{TAGS[target]}.whl")
        return found
    return build_wheels(RECIPES[name], folder, target)[target]


if __name__ == "__main__":
    for each in sys.argv[2:] or RECIPES:
        listed = read_recipe(RECIPES[each] / "recipe.toml").by_platform
        build_wheels(RECIPES[each], sys.argv[1], *(name for name in TAGS if name in listed))
