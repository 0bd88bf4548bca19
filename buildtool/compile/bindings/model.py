"""What the headers say. `loader/bindings.py` describes the tables, which it reads."""

from dataclasses import dataclass, field
from typing import Any

CType = Any


class UnbindableError(Exception):
    """Its message reads on from the name of what cannot be bound."""


@dataclass(frozen=True)
class Bindings:
    functions: dict[str, tuple[str, CType, tuple[CType, ...]]] = field(default_factory=dict)
    variables: dict[str, tuple[str, CType]] = field(default_factory=dict)
    types: dict[str, CType] = field(default_factory=dict)
    records: dict[str, Any] = field(default_factory=dict)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    constants: dict[str, int | float | bytes] = field(default_factory=dict)
    parameter_names: dict[str, list[str]] = field(default_factory=dict)
    """For each function. The last is `...` if it takes any number of arguments."""
    comments: dict[str, str] = field(default_factory=dict)
    """By name, or by `RECORD.FIELD`."""
    unbound: dict[str, str] = field(default_factory=dict)
    """The reason for each name that is left out."""

    @property
    def tables(self) -> dict[str, dict[str, Any]]:
        names = ("functions", "variables", "types", "records", "enums", "constants")
        return {name: getattr(self, name) for name in names}
