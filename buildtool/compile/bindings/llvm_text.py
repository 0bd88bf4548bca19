"""Reads the global variables of an LLVM module in text form, with their debug information."""

import ctypes
import re
import struct

from buildtool.compile.bindings.model import CType

MetadataNode = dict[str, str]
"""A debug node's fields, as written. `class` is the node's kind, and `id` is its number."""

_METADATA = re.compile(r"(?m)^(!\d+) = (?:distinct )?!(\w*)[({](.*)[)}]$")
_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|([^,]*))')
_ESCAPE = re.compile(rb"\\([0-9A-F]{2})|\\\\")
_GLOBAL = re.compile(
    r'(?m)^@([\w.]+) = .*?\b(?:constant|global) (?:\[(\d+) x i8\]|\S+) (c"[^"]*"|[^,\n]*)(.*)'
)


class Module:
    """The global variables and the debug metadata of one module of textual LLVM IR."""

    def __init__(self, text: str) -> None:
        self._nodes = {found[1]: (found[2], found[3]) for found in _METADATA.finditer(text)}
        self._globals: dict[str, tuple[str, str]] = {}
        for name, length, written, rest in _GLOBAL.findall(text):
            # LLVM writes a string of nothing but zeros in this way.
            is_zeros = (
                0 < len(length) < 7 and written == "zeroinitializer" and name.startswith(".str")
            )
            spelt = 'c"' + "\\00" * int(length) + '"' if is_zeros else written
            self._globals[name] = (spelt, rest)

    def node(self, reference: str | None) -> MetadataNode | None:
        """Returns the node for a reference such as `!12`, or `None`, which stands for `void`."""
        if reference not in self._nodes:
            return None
        kind, body = self._nodes[reference]
        fields = {name: text or word for name, text, word in _FIELD.findall(body)}
        return {**fields, "class": kind, "id": reference}

    def items(self, reference: str | None) -> list[MetadataNode | None]:
        """Returns the nodes in the metadata list that `reference` names."""
        body = self._nodes.get(reference or "", ("", ""))[1]
        return [self.node(each) for each in body.split(", ") if each]

    def base(self, node: MetadataNode | None) -> MetadataNode | None:
        """Returns the type that a node is built on, such as the target of a pointer."""
        return self.node(node.get("baseType")) if node else None

    def type_of(self, variable: str) -> MetadataNode | None:
        """Returns the type of a global variable."""
        attached = re.search(r"!dbg (!\d+)", self._globals.get(variable, ("", ""))[1])
        expression = self.node(attached and attached[1]) or {}
        return self.node((self.node(expression.get("var")) or {}).get("type"))

    def value_of(self, variable: str, meaning: CType) -> int | float | bytes | None:
        """Returns a global variable's value, or `None` if it is neither a number nor a string."""
        written = self._globals.get(variable, ("", ""))[0]
        scalar = meaning[2] if isinstance(meaning, tuple) and meaning[0] == "enum" else meaning
        if scalar in ("c_char_p", ("pointer", "c_char", False)):
            return self._string(written.removeprefix("@"))
        if scalar in ("c_float", "c_double"):
            real = _real(written)
            # The decimal form of a float has only the digits that tell it from its neighbours.
            return ctypes.c_float(real).value if real and scalar == "c_float" else real
        if not (isinstance(scalar, str) and re.fullmatch(r"-?\d+", written)):
            return None
        bits = re.fullmatch(r"c_uint(\d+)", scalar)
        return int(written) % (1 << int(bits[1])) if bits else int(written)

    def _string(self, variable: str) -> bytes | None:
        written = self._globals.get(variable, ("", ""))[0]
        if not written.startswith('c"'):
            return None
        data = _ESCAPE.sub(
            lambda found: bytes.fromhex((found[1] or b"5c").decode()), written.encode()
        )
        return data[2:-1].removesuffix(b"\0")


def _real(written: str) -> float | None:
    """Parses a floating-point constant. LLVM writes its bits if it has no short decimal form."""
    if bits := re.fullmatch(r"f?0x([0-9A-F]{1,16})", written):
        is_single = written.startswith("f") and len(bits[1]) == 8
        data = int(bits[1], 16).to_bytes(4 if is_single else 8, "big")
        return float(struct.unpack(">f" if is_single else ">d", data)[0])
    try:
        return float(written.replace("qnan", "nan"))
    except ValueError:
        return None
