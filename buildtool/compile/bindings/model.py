"""The tables that are made from the headers. `loader/bindings.py` reads and describes them."""

from dataclasses import dataclass, field
from typing import Any

CType = Any


class UnbindableError(Exception):
    """A name cannot be bound. The message completes a sentence that starts with the name."""


@dataclass(frozen=True)
class Bindings:
    """The declarations of some headers, in the form that ctypes needs."""

    functions: dict[str, tuple[str, CType, tuple[CType, ...]]] = field(default_factory=dict)
    variables: dict[str, tuple[str, CType]] = field(default_factory=dict)
    types: dict[str, CType] = field(default_factory=dict)
    records: dict[str, Any] = field(default_factory=dict)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    constants: dict[str, int | float | bytes] = field(default_factory=dict)
    parameter_names: dict[str, list[str]] = field(default_factory=dict)
    """Each function's parameter names. The last is `...` if the function is variadic."""
    comments: dict[str, str] = field(default_factory=dict)
    """The headers' comments, by name or by `RECORD.FIELD`."""
    unbound: dict[str, str] = field(default_factory=dict)
    """The reason for each name that is left out."""

    @property
    def tables(self) -> dict[str, dict[str, Any]]:
        """The tables that the loader reads, by name."""
        names = ("functions", "variables", "types", "records", "enums", "constants")
        return {name: getattr(self, name) for name in names}
