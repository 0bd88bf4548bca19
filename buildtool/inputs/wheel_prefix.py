"""Turns what buildtool built, either a wheel or a recipe that is an input, into a `Prefix`."""

import ast
import json
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement

from buildtool.base import cache, cpu_features, files
from buildtool.base.components import Component
from buildtool.base.dependency import Dependency
from buildtool.base.errors import UnsupportedError, UsageError
from buildtool.base.platforms import Platform
from buildtool.inputs.prefix import INSTALL_PREFIX, Prefix, SharedWheel, relocate
from buildtool.loader.manifest import FORMAT, Manifest
from buildtool.plan import Plan
from buildtool.recipe.model import Recipe, import_name

Content = Mapping[str, Path | bytes]


def from_wheel(plan: Plan, folder: Path) -> Prefix | None:
    """Returns a prefix for the unpacked wheel in `folder`, or `None` if it can't serve as one.

    It must be a wheel that buildtool made for the plan's platform, and hold exactly one build.
    """
    described = next(folder.glob("*.dist-info/buildtool.json"), None)
    package = next((file.parent for file in folder.glob("*/_manifest.py")), None)
    manifest = read_manifest(package) if package else None
    # Any other wheel can still supply its files, through {inputs.NAME}.
    if not (described and package and manifest) or manifest["platform"] != plan.platform.name:
        return None
    if len(manifest["builds"]) != 1:
        return None
    bill = json.loads((described.parent / "sboms/buildtool.cdx.json").read_bytes())
    about = PathDistribution(described.parent).metadata
    content = {
        path.relative_to(package).as_posix(): path
        for part in ("include", "lib", "share")
        for path in files.walk_files(package / part)
    }
    notices = tuple(files.walk_files(described.parent / "licenses"))
    own = component_of(manifest["name"], manifest["version"], about["License-Expression"], notices)
    prefix = from_build(plan, manifest, package.name, content, own)
    inside = (
        Component(each["name"], each["version"], "static", each.get("purl"))
        for each in bill["components"]
        if each["scope"] == "required" and not prefix.wheel
    )
    return replace(prefix, dependency=replace(prefix.dependency, components=(own, *inside)))


def read_manifest(package: Path | zipfile.Path) -> Manifest | None:
    """Reads the manifest of an import package, in a folder or a wheel, without running it.

    It returns `None` if the file is unreadable or has another format. Manifests from older releases
    lack the newer keys.
    """
    try:
        statements = ast.parse((package / "_manifest.py").read_bytes()).body
        (literal,) = (each.value for each in statements if isinstance(each, ast.AnnAssign))
        manifest: Manifest = ast.literal_eval(literal or "")
        return manifest if manifest["format"] == FORMAT else None
    except (SyntaxError, ValueError, TypeError, LookupError, OSError):
        return None


def component_of(name: str, version: str, spdx: object, notices: tuple[Path, ...]) -> Component:
    """Returns the SBOM entry for a project that buildtool built.

    `spdx` becomes its licence if it is a string.
    """
    purl = f"pkg:pypi/{import_name(name).replace('_', '-')}@{version}"
    terms = spdx if isinstance(spdx, str) else None
    return Component(name, version, "input", purl, license=terms, license_files=notices)


def from_build(
    plan: Plan, manifest: Manifest, package: str, content: Content, own: Component
) -> Prefix:
    """Lays a built package out in the cache, and returns it as a prefix.

    `package` is the name of the import package, `content` holds its files, and `own` is its SBOM
    entry. `plan` belongs to the recipe that uses the package. If that recipe depends on the
    package's wheel, the libraries will be loaded from there and not bundled.
    """
    name, platform = manifest["name"], plan.platform
    if len(manifest["builds"]) != 1:
        raise UnsupportedError(
            f"{name} has a build for each of several CUDA majors, so it cannot be an input",
            hint="give it one major in build.cuda.",
        )
    (build,) = manifest["builds"]
    libraries = {n: file for n, file in build["libraries"].items() if "/" not in file}
    every = {**content, **_usual_names(platform, libraries, content)}

    def fill(folder: Path) -> None:
        for path, source in every.items():
            if isinstance(source, Path):
                files.copy_file(source, folder / path)
            else:
                files.write_file(folder / path, source)
            if path.startswith("bin/"):
                (folder / path).chmod(0o755)
        relocate(folder, INSTALL_PREFIX)

    digests = [(n, c if isinstance(c, bytes) else cache.file_digest(c)) for n, c in every.items()]
    root = cache.entry("prefixes", cache.digest(sorted(digests)), fill)
    is_pe = platform.binary_format == "pe"
    linkable = (f"{each}.lib" if is_pe else file for each, file in libraries.items())
    runtime, wheel = platform.library_name(f"c++-{manifest.get('cxx_runtime')}"), None
    if plan.recipe.requirement_on(name):
        _check_version(plan.recipe, name, manifest["version"])
        by_file = {file: each for each, file in libraries.items()}
        wheel = SharedWheel(name, package, manifest["version"], by_file)
    return Prefix(
        root,
        name,
        Dependency(
            include_dirs=(root / "include",),
            libraries=tuple(root / "lib" / file for file in linkable if f"lib/{file}" in every),
            library_dirs=(root / "lib",),
            components=(own,),
            owners=dict.fromkeys(build["files"], own),
        ),
        cxx_runtime=manifest.get("cxx_runtime"),
        runtime_files=tuple(path for path in [root / "lib" / runtime] if path.is_file()),
        wheel=wheel,
        why_not_bundled=_why_not_bundled(plan, manifest),
    )


def _usual_names(platform: Platform, libraries: Mapping[str, str], content: Content) -> Content:
    """Returns copies of the libraries under the file names that `-lNAME` looks for.

    A library's real name may have a suffix or a folder that keeps a linker from finding it.
    """
    if platform.binary_format == "pe":
        # Autoconf and CMake's scripts for MinGW expect these names.
        known = (name for name in libraries if f"lib/{name}.lib" in content)
        return {f"lib/lib{name}.dll.a": content[f"lib/{name}.lib"] for name in known}
    return {f"lib/{platform.library_name(n)}": content[f"lib/{f}"] for n, f in libraries.items()}


def _check_version(recipe: Recipe, name: str, version: str) -> None:
    """Raises unless the input's version satisfies the recipe's `project.dependencies`."""
    wanted = Requirement(str(recipe.requirement_on(name)))
    if not wanted.specifier.contains(version, prereleases=True):
        raise UsageError(
            f"{recipe.file}: project.dependencies asks for {wanted}, but the input is {version}",
            hint=f'write "{name}=={version}", or a range that includes it.',
        )


def _why_not_bundled(plan: Plan, manifest: Manifest) -> str:
    """Returns why the input's libraries work only from its own wheel, or "" if a copy would do."""
    (build,) = manifest["builds"]
    known = cpu_features.of_architecture(plan.platform.arch)
    listed = cpu_features.named(plan.settings.build.cpu_features, plan.recipe.file)
    checked = {known[name]["title"] for name in listed if name in known}
    needs_more = any(feature["title"] not in checked for feature in manifest["cpu_features"])
    reasons = {
        "its loader chooses which CUDA to use": bool(manifest["cuda"]),
        "it has data files or plugins": manifest.get("has_data", False)
        or any("/" in file for file in build["files"]),
        "its loader checks the CPU's features, and this recipe does not list them all": needs_more,
        "it loads libraries from other wheels": bool(manifest.get("wheels")),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")
