"""The tag of a wheel, which says which Pythons and platforms can install it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WheelTag:
    """The platform, Python and ABI tags of one wheel. The defaults suit any Python 3."""

    platforms: tuple[str, ...]
    python: str = "py3"
    abi: str = "none"

    def __str__(self) -> str:
        """Returns the compressed form that a wheel's file name has."""
        return f"{self.python}-{self.abi}-{'.'.join(sorted(self.platforms))}"

    @property
    def expanded(self) -> list[str]:
        """One tag for each platform, as a wheel's metadata lists them."""
        return [f"{self.python}-{self.abi}-{platform}" for platform in sorted(self.platforms)]


FALLBACK_WHEEL = WheelTag(("any",))
