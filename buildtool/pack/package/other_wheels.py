"""Writes down what the loader must know of the wheels that supply some of the libraries."""

from collections.abc import Iterator, Mapping

from packaging.requirements import Requirement
from packaging.specifiers import Specifier
from packaging.version import Version

from buildtool.inputs.prefix import Prefix
from buildtool.loader.manifest import OtherWheel
from buildtool.recipe.model import Recipe


def describe(
    recipe: Recipe, from_wheels: Mapping[str, Prefix], cxx_runtime: str | None
) -> list[OtherWheel]:
    """Returns the manifest's record of each wheel that supplies a file in `from_wheels`."""
    described: dict[str, OtherWheel] = {}
    for file, prefix in sorted(from_wheels.items()):
        wheel = prefix.wheel
        assert wheel
        # An indirect dependency gets no limits here. The wheel that requires it records them.
        wanted = Requirement(recipe.requirement_on(wheel.name) or wheel.name).specifier
        record = OtherWheel(
            name=wheel.name,
            import_name=wheel.import_name,
            version=wheel.version,
            requirement=f"{wheel.name}{wanted}",
            limits=sorted(limit for each in wanted for limit in _limits(each)),
            libraries={},
            cxx_runtime=cxx_runtime if prefix.cxx_runtime == cxx_runtime else None,
        )
        described.setdefault(wheel.name, record)["libraries"][file] = wheel.libraries[file]
    return list(described.values())


def _limits(specifier: Specifier) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yields a specifier as comparisons of release numbers, which are all that the loader reads.

    The comparisons may be looser than the specifier, so as not to refuse what pip accepts.
    """
    operator, text = specifier.operator, specifier.version
    if operator == "===" or (operator == "!=" and text.endswith("*")):
        return
    version = Version(text.removesuffix(".*"))
    numbers = version.release
    if operator == "~=" or text.endswith("*"):
        same = numbers[:-1] if operator == "~=" else numbers
        yield from ((">=", numbers), ("<", (*same[:-1], same[-1] + 1)))
    elif operator in (">", "<") and str(version) != version.base_version:
        yield f"{operator}=", numbers
    elif operator != "!=":
        yield operator, numbers
