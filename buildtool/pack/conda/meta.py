"""Translates a wheel's metadata into a conda-build recipe."""

import json
import os
import re
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.markers import Marker
from packaging.metadata import RawMetadata, parse_email
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from buildtool.base.python_abi import PythonAbi
from buildtool.inputs.python.requirements import markers_of

_VIRTUAL_PACKAGES = {"glibc": "__glibc", "libsystem": "__osx"}
_PYTHONS = tuple(f"3.{minor}" for minor in range(9, 30))


def meta_yaml(
    dist_info: Path, platform: Platform, recipe_folder: Path, abi: PythonAbi | None = None
) -> str:
    """Returns the `meta.yaml` that packs the unpacked wheel to which `dist_info` belongs."""
    fields, _ = parse_email((dist_info / "METADATA").read_bytes())
    scripts = PathDistribution(dist_info).entry_points.select(group="console_scripts")
    urls = {label.lower(): url for label, url in fields.get("project_urls", {}).items()}
    about = {
        "summary": fields.get("summary"),
        "home": urls.get("homepage"),
        "license": fields.get("license_expression") or fields.get("license"),
        "license_file": ["licenses/"] if (recipe_folder / "licenses").is_dir() else None,
    }
    recipe = {
        "package": {"name": canonicalize_name(fields["name"]), "version": fields["version"]},
        "source": {"path": os.path.relpath(dist_info.parents[1], recipe_folder)},
        "build": {
            "string": f"{_abi_name(abi) if abi else 'py'}_0",
            # The package installs into any Python (CEP 20). Its requirements limit the versions.
            "python_version_independent": True,
            "entry_points": [f"{script.name} = {script.value}" for script in scripts],
            # The binaries are audited and relocatable already, and must not be rewritten.
            "binary_relocation": False,
            "detect_binary_files_with_prefix": False,
            "ignore_prefix_files": True,
            "missing_dso_whitelist": ["*"],
            "runpath_whitelist": ["*"],
        },
        "requirements": {"run": [*run_requirements(fields, platform), *_abi_requirements(abi)]},
        "about": {key: value for key, value in about.items() if value},
    }
    return as_yaml(recipe)


def run_requirements(fields: RawMetadata, platform: Platform) -> list[str]:
    """Returns the wheel's requirements on one platform, as conda's specs.

    A dependency keeps its name. conda has no extras, so the requirements of extras are left out.
    """
    pythons = SpecifierSet(fields.get("requires_python", ""))
    specs = [_spec("python", pythons)]
    if virtual := _VIRTUAL_PACKAGES.get(platform.libc):
        specs.append(f"{virtual} >={platform.minimum}")
    for requirement in map(Requirement, fields.get("requires_dist", [])):
        if requirement.marker and not _may_apply(requirement.marker, platform, pythons):
            continue
        if requirement.url:
            raise UsageError(
                f"a conda package can't depend on a URL, as {fields['name']} does "
                f"for {requirement.name}",
                hint="depend on it by name in project.dependencies.",
            )
        specs.append(_spec(canonicalize_name(requirement.name), requirement.specifier))
    return specs


def _abi_name(abi: PythonAbi) -> str:
    return f"cp{abi.version.replace('.', '')}{'abi3' * abi.is_stable}"


def _abi_requirements(abi: PythonAbi | None) -> list[str]:
    if abi and abi.is_stable:
        return [f"python >={abi.version}", "python-gil"]
    return [f"python_abi 3.{abi.minor}.* *_{_abi_name(abi)}"] if abi else []


def as_yaml(recipe: object) -> str:
    """Returns the recipe as JSON that conda-build reads unchanged.

    JSON is valid YAML, but conda-build first runs it through Jinja and evaluates `[selectors]`. So
    their special characters are escaped inside strings, and brackets get lines of their own.
    """

    def escape(string: re.Match[str]) -> str:
        return re.sub(r"[^\x20-\x7e]|[{}\[\]#%]", lambda c: f"\\U{ord(c[0]):08x}", string[0])

    text = json.dumps(recipe, indent=1, ensure_ascii=False)
    return re.sub(r'"(?:[^"\\]|\\.)*"', escape, text).replace("[]", "[\n]") + "\n"


def _spec(name: str, versions: SpecifierSet) -> str:
    clauses = sorted(re.sub(r"^==(?=.*\*$)|^=(?===)", "", str(clause)) for clause in versions)
    return f"{name} {','.join(clauses)}".strip()


def _may_apply(marker: Marker, platform: Platform, pythons: SpecifierSet) -> bool:
    """Returns whether a marker holds on the platform for any Python, as one package serves all."""
    return any(
        marker.evaluate(markers_of(platform, full))
        for minor in _PYTHONS
        for full in (f"{minor}.0", f"{minor}.99")
        if full in pythons
    )
