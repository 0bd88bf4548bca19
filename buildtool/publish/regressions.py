"""Finds the machines that the previous release served and this one does not."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from buildtool.base import platforms
from buildtool.publish.model import FALLBACK_TAG, Release

_LEGACY_TAGS = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
}
_FLOOR_NAMES = {"manylinux": "glibc", "musllinux": "musl", "macosx": "macOS"}
_VERSIONED_TAG = re.compile(rf"({'|'.join(_FLOOR_NAMES)})_(\d{{1,4}})_(\d{{1,4}})_(\w+)")


def regressions(release: Release, published: Iterable[str]) -> list[str]:
    """Returns a warning for each platform that was dropped, or that now needs a newer system.

    `published` holds the names of the project's files on the index.
    """
    earlier: dict[Version, set[str]] = defaultdict(set)
    for name in published:
        with suppress(ValueError):
            _, version, _, tags = parse_wheel_filename(name)
            if version < release.version:
                earlier[version].update(tag.platform for tag in tags)
    if not earlier:
        return []
    # Users have the last final release, whatever release candidates followed it.
    previous = max(earlier, key=lambda version: (not version.is_prerelease, version))
    now = _floors(tag for wheel in release.platform_wheels for tag in wheel.platform_tags)
    title = f"{release.project} {release.version}"
    effect = (
        "an upgrade there replaces a working install with the fallback wheel"
        if release.fallbacks
        else "those machines get no wheel of this release"
    )
    warnings = []
    for family, floor in sorted(_floors(earlier[previous] - {FALLBACK_TAG}).items()):
        label = next((platform.name for platform in platforms.matching(family)), family)
        if family not in now:
            warnings.append(f"{title} drops {label}, which {previous} had: {effect}")
        elif now[family] > floor:
            warnings.append(
                f"{title} needs {_FLOOR_NAMES[family.partition('_')[0]]} {now[family]} on {label}, "
                f"where {previous} needed {floor}: {effect}"
            )
    return warnings


def _floors(tags: Iterable[str]) -> dict[str, Version]:
    """Returns the oldest allowed system version for each family, such as `manylinux_x86_64`."""
    floors: dict[str, Version] = {}
    for tag in tags:
        head, _, rest = tag.partition("_")
        families, floor = [tag], Version("0")
        if match := _VERSIONED_TAG.fullmatch(f"{_LEGACY_TAGS.get(head, head)}_{rest}"):
            archs = ("arm64", "x86_64") if match[4] == "universal2" else (match[4],)
            families = [f"{match[1]}_{arch}" for arch in archs]
            floor = Version(f"{match[2]}.{match[3]}")
        for family in families:
            floors[family] = min(floor, floors.get(family, floor))
    return floors
