"""Turns the recipe's names of CPU features into the loader's checks."""

from typing import cast

from buildtool.base import cpu_features
from buildtool.loader.manifest import CpuFeature
from buildtool.plan import Plan


def required_features(plan: Plan) -> list[CpuFeature]:
    """Returns the manifest's record of each CPU feature that the recipe requires.

    Features of other architectures are skipped, so that one list can serve all platforms.
    """
    known = cpu_features.of_architecture(plan.platform.arch)
    names = cpu_features.named(plan.settings.build.cpu_features, plan.recipe.file)
    required = [
        {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in known[name].items()
            if key not in ("macro", "flag")
        }
        for name in names
        if name in known
    ]
    return cast(list[CpuFeature], required)
