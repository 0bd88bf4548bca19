"""Writes a wheel's third-party licence notices, and its CycloneDX SBOM (PEP 770)."""

import json
import re
from collections.abc import Sequence
from typing import Any

from buildtool import __version__
from buildtool.base.components import Component
from buildtool.pack.archive import WheelFile
from buildtool.recipe.model import Recipe


def notice_members(recipe: Recipe, components: Sequence[Component]) -> list[WheelFile]:
    """Returns the components' licence files and the SBOM, named relative to `.dist-info`."""
    ordered = sorted(components, key=lambda c: (c.name, c.version, c.role, c.sha256 or ""))
    return [
        *_license_members(ordered),
        WheelFile("sboms/buildtool.cdx.json", _sbom(recipe, ordered)),
    ]


def _license_members(components: Sequence[Component]) -> list[WheelFile]:
    members: dict[str, WheelFile] = {}
    seen: set[tuple[str, bytes]] = set()
    for component in components:
        folder = f"licenses/third-party/{re.sub(r'[^A-Za-z0-9+_.-]', '_', component.name)}"
        for file in component.license_files:
            if (folder, text := file.read_bytes()) in seen:
                continue
            seen.add((folder, text))
            name = f"{folder}/{file.name}"
            if name.lower() in members:
                name = f"{folder}/{len(members)}-{file.name}"
            members[name.lower()] = WheelFile(name, file)
    return list(members.values())


def _sbom(recipe: Recipe, components: Sequence[Component]) -> bytes:
    """Returns the SBOM. It has no serial number or time, so that builds are reproducible."""
    own = f"pkg:pypi/{recipe.file_stem.replace('_', '-')}@{recipe.version}"
    entries = {entry["bom-ref"]: entry for entry in map(_entry, components)}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "component": {
                "type": "library",
                "bom-ref": own,
                "name": recipe.name,
                "version": recipe.version,
                "purl": own,
            },
            "tools": {
                "components": [{"type": "application", "name": "buildtool", "version": __version__}]
            },
        },
        "components": list(entries.values()),
        "dependencies": [
            {
                "ref": own,
                "dependsOn": [ref for ref, e in entries.items() if e["scope"] == "required"],
            }
        ],
    }
    return f"{json.dumps(document, indent=1)}\n".encode()


def _entry(component: Component) -> dict[str, Any]:
    is_tool = component.role == "tool"
    entry = {
        "type": "application" if is_tool else "library",
        "bom-ref": f"{component.role}:{component.name}@{component.sha256 or component.version}",
        "name": component.name,
        "version": component.version,
        "scope": "excluded" if is_tool else "required",
        "purl": component.purl,
        "hashes": component.sha256 and [{"alg": "SHA-256", "content": component.sha256}],
        "licenses": component.license and [{"expression": component.license}],
        "properties": [{"name": "buildtool:role", "value": component.role}],
    }
    return {key: value for key, value in entry.items() if value}
