"""Checks what must hold for a release before any of it is uploaded."""

from collections.abc import Sequence

from buildtool.base import python_abi
from buildtool.base.errors import TransferError, UsageError
from buildtool.publish.model import Distribution, Index, Release
from buildtool.publish.sources import check_sources


def check_release(release: Release) -> None:
    """Raises unless the release is complete, and is an optimized build of one clean source tree."""
    _check_clean(release)
    _check_one_build(release)
    _check_complete(release)
    check_sources(release.files)


def check_sizes(files: Sequence[Distribution], index: Index) -> None:
    """Raises if a file is over the index's size limit."""
    limit = index.size_limit
    if limit and (large := [file for file in files if file.size > limit]):
        listed = "".join(f"\n  {f.path.name}: {f.size / (1 << 20):.1f} MiB" for f in large)
        raise TransferError(
            f"nothing was uploaded: the limit for {index.name} is {limit >> 20} MiB a file{listed}",
            hint="pass --size-limit if the index allows more, or publish to a folder.",
        )


def _check_clean(release: Release) -> None:
    """Refuses a debug build, and a build from a tree with uncommitted changes."""
    for wheel in (each for each in release.wheels if each.description and each.description.debug):
        raise UsageError(
            f"{wheel.path.name} was built with --debug, so it is not optimized",
            hint="build it again without that. --symbols DIR keeps a release's debug information.",
        )
    if dirty := next((file for file in release.files if file.dirty), None):
        raise UsageError(
            f"{dirty.path.name} was built from a git tree with uncommitted changes",
            hint="commit or discard them, and build again.",
        )


def _check_one_build(release: Release) -> None:
    """Raises if the wheels differ in their metadata or in the platforms that they promise.

    Lock tools read one wheel's metadata, and assume that it holds for all.
    """

    def shared(wheel: Distribution) -> object:
        about = wheel.description
        return wheel.metadata, about and (about.promised, about.has_fallback, about.pythons)

    for wheel in release.wheels[1:]:
        if shared(wheel) != shared(release.wheels[0]):
            raise UsageError(
                f"{release.wheels[0].path.name} and {wheel.path.name} differ in their metadata "
                "or their list of platforms",
                hint="build all the wheels from one state of the recipe.",
            )


def _check_complete(release: Release) -> None:
    """Raises unless the release has every wheel that its description promises."""
    title = f"{release.project} {release.version}"
    if not release.wheels:
        raise UsageError(
            f"{title} has an sdist and no wheels", hint="run `buildtool build --platform all`."
        )
    about = release.wheels[0].description
    if about is None:
        raise UsageError(
            f"{release.wheels[0].path.name} was not made by buildtool",
            hint="move it out of the folder, and upload it with twine.",
        )
    present = {tag for wheel in release.platform_wheels for tag in wheel.platform_tags}
    if missing := [name for name, tags in about.promised.items() if not present >= set(tags)]:
        raise UsageError(
            f"{title} promises wheels that are not in the folder: {', '.join(missing)}",
            hint=f"run `buildtool build --platform {','.join(missing)}`, "
            "or take them out of the recipe's `platforms`.",
        )
    for name, pythons in (about.pythons or {}).items():
        wheels = (w for w in release.platform_wheels if w.platform_tags & set(about.promised[name]))
        built = {str(python_abi.of_wheel(wheel.path.name)) for wheel in wheels}
        if missing := [each for each in pythons if each not in built]:
            raise UsageError(
                f"{title} promises wheels that are not in the folder: {name} for Python"
                f" {', '.join(missing)}",
                hint=f"run `buildtool build --platform {name}`, or narrow the recipe's `pythons`.",
            )
    if about.has_fallback and not release.fallbacks:
        raise UsageError(
            f"{title} lacks its py3-none-any fallback wheel",
            hint="every `buildtool build` writes it; put it into the folder.",
        )
