"""Decides from wheels' file names which of them suits a platform best."""

from collections.abc import Iterable

from packaging.tags import mac_platforms
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from buildtool.base import platform_tags
from buildtool.base.platforms import Platform

_Rank = tuple[int, ...]
_FITS, _PURE, _TOO_NEW = 2, 1, 0


def platforms_of(filename: str) -> set[str]:
    """Returns the wheel's platform tags. A file that is not named as a wheel has none."""
    try:
        return {tag.platform for tag in parse_wheel_filename(filename)[3]}
    except InvalidWheelFilename:
        return set()


def best(filenames: Iterable[str], platform: Platform, *, allow_newer: bool = False) -> str | None:
    """Returns the wheel that pip would prefer on the platform's oldest system, if any runs there.

    With `allow_newer`, a wheel that needs a newer system is taken when no other fits.
    """
    ranks = {name: _rank(name, platform, allow_newer) for name in sorted(filenames)}
    return max(
        filter(ranks.__getitem__, ranks),
        key=lambda name: (ranks[name], parse_wheel_filename(name)[2]),
        default=None,
    )


def _rank(filename: str, platform: Platform, allow_newer: bool) -> _Rank:
    """Returns a sort key that is higher for a better wheel, and empty for an unusable one."""
    ranks = (_tag_rank(tag, own) for tag in platforms_of(filename) for own in platform.wheel_tags)
    return max((rank for rank in ranks if rank and (allow_newer or rank[0] > _TOO_NEW)), default=())


def _tag_rank(tag: str, own_tag: str) -> _Rank:
    """Ranks one of a wheel's platform tags against one of the platform's own."""
    if tag == "any":
        return (_PURE,)
    family, needed, arch = platform_tags.split(tag)
    own_family, oldest, own_arch = platform_tags.split(own_tag)
    architectures = {own_arch}
    if own_family == "macosx":
        # Also accept the tags of files that hold several architectures, such as universal2.
        architectures |= {platform_tags.split(each)[2] for each in mac_platforms((11, 0), own_arch)}
    if family != own_family or arch not in architectures:
        return ()
    major, minor = platform_tags.version(needed or "0.0")
    if (major, minor) > platform_tags.version(oldest or "0.0"):
        return _TOO_NEW, -major, -minor, arch == own_arch
    return _FITS, major, minor, arch == own_arch
