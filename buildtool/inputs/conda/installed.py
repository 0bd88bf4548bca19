"""Installs conda packages for a target platform, and reads what each package installed."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from buildtool.base import cache, files
from buildtool.base.components import Component
from buildtool.base.platforms import Platform
from buildtool.inputs import conda, prefix
from buildtool.inputs.prefix import INSTALL_PREFIX, SYSTEM_CXX, Prefix

_NOTICES = "buildtool-notices"
_CODE = ("buildtool/inputs/conda", "buildtool/inputs/prefix.py")
_SHARED_LIBRARY = re.compile(r".*\.(so[\d.]*|dylib|dll)", re.IGNORECASE)
# A link must take these from its own compiler, whatever conda's packages were built with.
_COMPILER_LIBRARIES = ("stdc++", "c++", "c++abi", "gcc_s", "atomic", "gomp")


@dataclass(frozen=True)
class CondaPackage:
    """Describes one installed package: its SBOM entry, its files and its dependencies' names."""

    component: Component
    files: tuple[Path, ...]
    has_headers: bool
    depends: tuple[str, ...]


def for_target(pins: Sequence[str], platform: Platform) -> Path:
    """Returns a cached environment of exactly these packages, with their licence notices.

    The packages are installed as if into `INSTALL_PREFIX`, so that their binaries hold no path of
    this machine. `prefix.relocate` then puts the real folder into the files that builds read.
    """

    def fill(folder: Path) -> None:
        request = {
            "pins": pins,
            "prefix": str(folder),
            "assumed_prefix": INSTALL_PREFIX,
            "subdir": platform.conda_subdir,
        }
        conda.ask_rattler(request, f"installing packages for {platform.name} from conda-forge")
        prefix.relocate(_root(folder, platform), f"{INSTALL_PREFIX}/Library")
        prefix.relocate(_root(folder, platform), INSTALL_PREFIX)
        for name in _COMPILER_LIBRARIES:
            (folder / "lib" / platform.library_name(name)).unlink(missing_ok=True)
        for record in (json.loads(path.read_bytes()) for path in folder.glob("conda-meta/*.json")):
            info, kept = Path(record["extracted_package_dir"], "info"), folder / _NOTICES
            files.copy_file(info / "index.json", kept / f"{record['name']}.json")
            files.link_tree(info / "licenses", kept / record["name"])

    return cache.entry("conda-inputs", cache.digest(sorted(pins)), fill, ours=_CODE)


def prefix_of(environment: Path, name: str, platform: Platform) -> Prefix:
    """Returns the environment as a `Prefix` for a binary that uses the package `name`."""
    packages, root = packages_in(environment), _root(environment, platform)
    own = packages[name]
    dependency = prefix.dependency_of(root, list(own.files), platform.binary_format)
    if not dependency.libraries and not own.has_headers:
        # This is a metapackage, so take the files of the packages that it depends on.
        behind = [path for each in own.depends if each in packages for path in packages[each].files]
        dependency = prefix.dependency_of(root, behind, platform.binary_format)
    # Any package with headers may have code compiled into the binary, so it is listed in the SBOM.
    # The others are listed only if one of their libraries is bundled.
    compiled_in = (each for each in packages.values() if each is own or each.has_headers)
    owners = {
        path.name: package.component
        for package in packages.values()
        for path in package.files
        if _SHARED_LIBRARY.fullmatch(path.name)
    }
    dependency = replace(
        dependency, components=tuple(each.component for each in compiled_in), owners=owners
    )
    return Prefix(root, f"the conda package {name}", dependency, cxx_runtime=SYSTEM_CXX)


def packages_in(environment: Path) -> dict[str, CondaPackage]:
    """Returns, by name, the packages in an environment that `for_target` made."""
    found = {}
    for file in sorted(environment.glob("conda-meta/*.json")):
        record = json.loads(file.read_bytes())
        name, version = record["name"], record["version"]
        about = json.loads((environment / _NOTICES / f"{name}.json").read_bytes())
        paths = tuple(filter(Path.exists, (environment / path for path in record["files"])))
        # Some packages have no licence file in their metadata, and install one in share/licenses.
        terms = files.walk_files(environment / _NOTICES / name) or [
            path for path in paths if path.is_relative_to(environment / "share" / "licenses")
        ]
        qualifiers = f"build={record['build']}&channel=conda-forge&subdir={about['subdir']}"
        purl = f"pkg:conda/{name}@{version}?{qualifiers}"
        component = Component(
            name, version, "input", purl, record["sha256"], about.get("license"), tuple(terms)
        )
        depends = tuple(each.split()[0] for each in about.get("depends", ()))
        has_headers = any(p.startswith(("include/", "Library/include/")) for p in record["files"])
        found[name] = CondaPackage(component, paths, has_headers, depends)
    return found


def _root(environment: Path, platform: Platform) -> Path:
    return environment / "Library" if platform.system == "win" else environment
