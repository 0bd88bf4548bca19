"""Builds the manifest, which tells the loader about its wheel and the release."""

from collections.abc import Mapping
from dataclasses import astuple

from buildtool.audit.model import Audited
from buildtool.base import platforms
from buildtool.compile.model import Compiled
from buildtool.loader.manifest import FORMAT, Manifest, PlatformRecord
from buildtool.pack.archive import WheelFile
from buildtool.pack.package import cuda, extensions, other_wheels, python_code
from buildtool.pack.package.binaries import describe_build
from buildtool.pack.package.cpu_features import required_features
from buildtool.plan import Plan
from buildtool.recipe.extensions import pythons_of
from buildtool.recipe.model import Recipe


def release_manifest(recipe: Recipe, own: Mapping[str, WheelFile]) -> Manifest:
    """Returns the manifest with only what the whole release shares, as the fallback wheel has it.

    `own` holds the recipe's Python files, by path in the package.
    """
    names = (each.name for settings in recipe.by_platform.values() for each in settings.library)
    # Messages list the platforms in this order: by system and C library, with x86-64 first.
    known = sorted(
        map(platforms.get, (*recipe.by_platform, *recipe.unsupported)),
        key=lambda each: (each.system, each.libc, each.arch != "x86_64", each.name),
    )
    return Manifest(
        format=FORMAT,
        name=recipe.name,
        version=recipe.version,
        platform=None,
        platforms={each.name: _record(each, recipe.unsupported.get(each.name)) for each in known},
        libraries=list(dict.fromkeys(names)),
        builds=[],
        cpu_features=[],
        cuda={},
        cuda_markers={},
        submodules=python_code.submodules(own) + ["api"] * python_code.has_bindings(recipe),
        has_own_init=python_code.OWN_INIT in own,
        own_dunders=python_code.own_dunders(own),
        has_data=any(each.package.data for each in recipe.by_platform.values()),
        has_bindings=python_code.has_bindings(recipe),
        has_portable_bindings=False,
        extensions=extensions.module_names(recipe),
        python=None,
        pythons={
            name: list(map(astuple, abis))
            for name in recipe.by_platform
            if (abis := pythons_of(recipe, name))
        },
        wheels=[],
        cxx_runtime=None,
    )


def platform_manifest(
    plan: Plan, compiled: Compiled, audited: Audited, own: Mapping[str, WheelFile]
) -> Manifest:
    """Returns the release's manifest, completed with the binaries of one platform's wheel."""
    manifest = release_manifest(plan.recipe, own)
    manifest["platform"] = plan.platform.name
    manifest["python"] = astuple(plan.python) if plan.python else None
    majors = sorted(plan.cuda_majors, key=lambda major: -(major or 0))
    manifest["builds"] = [describe_build(plan, audited, major) for major in majors]
    manifest["cpu_features"] = required_features(plan)
    manifest["cuda"] = cuda.libraries(plan)
    manifest["cuda_markers"] = cuda.markers(plan)
    manifest["wheels"] = other_wheels.describe(
        plan.recipe, audited.from_wheels, compiled.cxx_runtime
    )
    manifest["cxx_runtime"] = compiled.cxx_runtime
    return manifest


def _record(platform: platforms.Platform, why_not: str | None) -> PlatformRecord:
    return PlatformRecord(
        system=platform.system,
        arch=platform.arch,
        libc=platform.libc,
        minimum=platform.minimum,
        tag=platform.wheel_tags[0],
        library_file=platform.library_file,
        why_not=why_not,
    )
