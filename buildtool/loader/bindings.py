"""Makes ctypes' types and prototypes from a package's `_bindings` tables, each on first use.

In the tables a type is `None` for `void`, the name of one of ctypes' scalars, or a tuple:

    ("pointer", TYPE, is_const)    ("array", TYPE, count)    ("callback", RESULT, PARAMETERS)
    ("record", KEY)                ("enum", KEY, SCALAR)
"""

from __future__ import annotations

import _thread
import ctypes
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from . import Package

_BYTES = ("c_char", "c_int8", "c_uint8")
_Reference: Any = type(ctypes.byref(ctypes.c_int()))


class Binder:
    """The factory and cache for one package's ctypes types. `meaning` is a type from the tables."""

    def __init__(self, package: Package) -> None:
        self._api = f"{package.module}.api"
        __import__(f"{package.module}._bindings")
        self.tables: dict[str, dict[str, Any]] = sys.modules[f"{package.module}._bindings"].TABLES
        self._classes: dict[str, Any] = {}
        self._incomplete: dict[str, Any] = {}
        self._lock = _thread.RLock()

    def attribute(self, name: str) -> Any:
        """Returns a constant or a type of the module `api`. Raises `KeyError` if there is none."""
        if name in self.tables["constants"]:
            return self.tables["constants"][name]
        is_record = name in self.tables["records"] and name not in self.tables["types"]
        meaning = ("record", name) if is_record else self.tables["types"][name]
        with self._lock:
            return self._enum(meaning[1]) if meaning and meaning[0] == "enum" else self._of(meaning)

    def function(self, name: str, find: Any) -> Any:
        """Returns a function with its prototype set. `find` looks a symbol up in the library."""
        symbol, result, parameters = self.tables["functions"][name]
        function = find(symbol)
        with self._lock:
            function.restype = self._of(result)
            function.argtypes = [self._parameter(each) for each in parameters]
        return function

    def variable(self, name: str, library: ctypes.CDLL) -> Any:
        """Returns a ctypes object that refers to one of the library's variables."""
        symbol, meaning = self.tables["variables"][name]
        with self._lock:
            return self._of(meaning).in_dll(library, symbol)

    def _of(self, meaning: Any) -> Any:
        """Returns the ctypes type, after completing every record that it refers to."""
        made = self._type(meaning, is_needed_whole=True)
        while self._incomplete:
            self._complete(next(iter(self._incomplete)))
        return made

    def _type(self, meaning: Any, is_needed_whole: bool) -> Any:
        """Returns the ctypes type. A record behind a pointer stays incomplete, to allow cycles."""
        if meaning is None or isinstance(meaning, str):
            return meaning and getattr(ctypes, meaning)
        kind, first = meaning[:2]
        if kind == "pointer":
            return ctypes.POINTER(self._type(first, False))
        if kind == "array":
            return self._type(first, True) * meaning[2]
        if kind == "callback":
            return ctypes.CFUNCTYPE(*(self._type(each, True) for each in (first, *meaning[2])))
        if kind == "enum":
            return getattr(ctypes, meaning[2])
        if first not in self._classes:
            record = self.tables["records"][first]
            base = ctypes.Union if record and record["is_union"] else ctypes.Structure
            # With no slots, a misspelt field is an error and not a new attribute.
            members = {"__slots__": ()} if record else {"__init__": _refuse_instance}
            self._classes[first] = type(first, (base,), {"__module__": self._api, **members})
            self._incomplete.update({first: record} if record else {})
        if is_needed_whole and first in self._incomplete:
            self._complete(first)
        return self._classes[first]

    def _complete(self, key: str) -> None:
        """Gives a record's class its fields, and checks its size against the C compiler's."""
        record, made = self._incomplete.pop(key), self._classes[key]
        fields = [(name, self._type(meaning, True)) for name, meaning in record["fields"]]
        if record["is_packed"]:
            made._pack_, made._layout_ = 1, "ms"
        made._anonymous_, made._fields_ = record["anonymous"], fields
        if ctypes.sizeof(made) != record["size"]:
            raise TypeError(f"this Python's ctypes does not lay {key} out as the C compiler does")
        bit_fields = list(record["bit_fields"])
        for name in record["anonymous"]:
            start = 8 * getattr(made, name).offset
            bit_fields += ((n, start + at, *r) for n, at, *r in dict(fields)[name]._bit_fields_)
        made._bit_fields_ = bit_fields
        for name, offset, bits, is_signed in bit_fields:
            setattr(made, name, _BitField(offset, bits, is_signed))

    def _enum(self, key: str) -> Any:
        if key not in self._classes:
            from enum import IntEnum

            make: Any = IntEnum
            self._classes[key] = make(key, self.tables["enums"][key], module=self._api)
        return self._classes[key]

    def _parameter(self, meaning: Any) -> Any:
        kind = self._of(meaning)
        if meaning == "c_void_p" or meaning[0] in ("pointer", "callback"):
            takes_bytes = meaning[0] == "pointer" and meaning[1] in _BYTES and meaning[2]
            return _Address(kind, takes_bytes or meaning == "c_void_p")
        return kind


class _Address:
    """The converter for a pointer parameter. As in C, it also accepts a `void *`."""

    def __init__(self, kind: Any, takes_bytes: bool) -> None:
        self.kind, self._takes_bytes = kind, takes_bytes
        self._target = getattr(kind, "_type_", None)

    def from_param(self, value: Any) -> Any:
        # This runs for every pointer of every call, so the usual values are recognized first.
        if isinstance(value, ctypes.Array) and value._type_ is self._target:
            return value
        value = getattr(value, "_as_parameter_", value)
        if value is None or type(value) is self.kind or isinstance(value, ctypes.c_void_p):
            return value
        if type(value) is int:
            return ctypes.c_void_p(value)
        if isinstance(value, (str, bytes)):
            if isinstance(value, bytes) and self._takes_bytes:
                return value
            raise TypeError(f"expected {self.kind.__name__}, and not {type(value).__name__}")
        return value if self._is_alike(value) else self.kind.from_param(value)

    def _is_alike(self, value: Any) -> bool:
        """Returns whether `value` points to a caller's own type, such as a struct, that fits."""
        wanted = self._target
        if not isinstance(wanted, type):
            return wanted is None and isinstance(value, ctypes._CFuncPtr)  # type: ignore[attr-defined]
        is_reference: bool = isinstance(value, _Reference)
        given = type(value._obj) if is_reference else getattr(value, "_type_", None)
        return (
            isinstance(given, type)
            and not (given.__module__ == wanted.__module__ and given.__module__.endswith(".api"))
            and _is_real(given) == _is_real(wanted)
            and ctypes.sizeof(given) == ctypes.sizeof(wanted)
        )


class _BitField:
    """A descriptor for a bit field, at the offset that the C compiler gave it."""

    def __init__(self, offset: int, bits: int, is_signed: bool) -> None:
        self.bit_offset, self.bit_size, self._is_signed = offset, bits, is_signed

    def __get__(self, record: Any, owner: object = None) -> Any:
        if record is None:
            return self
        value = int.from_bytes(bytes(record), "little") >> self.bit_offset
        value &= (1 << self.bit_size) - 1
        is_negative = self._is_signed and value >> (self.bit_size - 1)
        return value - (1 << self.bit_size) if is_negative else value

    def __set__(self, record: Any, value: int) -> None:
        mask, size = ((1 << self.bit_size) - 1) << self.bit_offset, ctypes.sizeof(record)
        whole = int.from_bytes(bytes(record), "little") & ~mask | (value << self.bit_offset) & mask
        ctypes.memmove(ctypes.byref(record), whole.to_bytes(size, "little"), size)


def _is_real(kind: type) -> bool:
    return getattr(kind, "_type_", None) in ("f", "d", "g")


def _refuse_instance(record: object, *_: object) -> None:
    raise TypeError(f"{type(record).__name__} is opaque, so only pointers to it can be used")
