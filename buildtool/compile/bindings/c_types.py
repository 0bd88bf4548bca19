"""Converts a type in the compiler's debug information to a type of the bindings."""

from buildtool.base.platforms import Platform
from buildtool.compile.bindings import records
from buildtool.compile.bindings.llvm_text import MetadataNode, Module
from buildtool.compile.bindings.model import Bindings, CType, UnbindableError

_TRANSPARENT = (
    "DW_TAG_typedef",
    "DW_TAG_const_type",
    "DW_TAG_volatile_type",
    "DW_TAG_restrict_type",
)
_RECORDS = ("DW_TAG_structure_type", "DW_TAG_union_type")
_SCALARS = {
    **{("DW_ATE_signed", bits): f"c_int{bits}" for bits in (8, 16, 32, 64)},
    **{("DW_ATE_unsigned", bits): f"c_uint{bits}" for bits in (8, 16, 32, 64)},
    ("DW_ATE_boolean", 8): "c_bool",
    ("DW_ATE_float", 32): "c_float",
    ("DW_ATE_float", 64): "c_double",
}


class TypeReader:
    """Converts types, and adds each struct, union and enum that it meets to the bindings."""

    def __init__(self, module: Module, found: Bindings, platform: Platform) -> None:
        self._module, self._found, self._platform = module, found, platform
        self._keys: dict[str, str] = {}
        self._shapes: dict[str, records.Extent] = {}
        self._pending: dict[str, MetadataNode] = {}
        self._depth = 0

    def of(self, node: MetadataNode | None, name: str = "") -> CType:
        """Returns the bindings' type for a node, or raises `UnbindableError`.

        `name` is used for a struct or an enum that has no name of its own.
        """
        self._depth += 1
        try:
            return self._read(*self._without_aliases(node, name))
        finally:
            # A record that is only pointed to is laid out last, in the outermost call, because it
            # may contain the record that points to it.
            while self._depth == 1 and self._pending:
                self._complete(next(iter(self._pending)))
            self._depth -= 1

    def signature(
        self, node: MetadataNode | None, *, is_callback: bool
    ) -> tuple[CType, tuple[CType, ...], bool]:
        """Returns a function's result type, its parameter types, and whether it is variadic."""
        function, _ = self._without_aliases(node, "")
        assert function
        if function.get("cc", "DW_CC_normal") != "DW_CC_normal":
            raise UnbindableError("has a calling convention that ctypes lacks")
        first, *others = self._module.items(function.get("types"))
        result, *parameters = (self._by_value(each) for each in (first, *filter(None, others)))
        if not is_callback:
            return result, tuple(parameters), None in others
        if None in others or (isinstance(result, tuple) and result[0] == "record"):
            raise UnbindableError("involves a callback that is variadic, or returns a struct")
        # A callback gets `const char *` as a pointer, because bytes would end at the first zero. It
        # returns a pointer as a plain address, because ctypes allows it no pointer type there.
        kept = (("pointer", "c_char", True) if p == "c_char_p" else p for p in parameters)
        is_address = result == "c_char_p" or (result and result[0] in ("pointer", "callback"))
        return "c_void_p" if is_address else result, tuple(kept), False

    def _by_value(self, node: MetadataNode | None) -> CType:
        meaning = self.of(node)
        if meaning and meaning[0] == "record" and not self._shape(meaning).is_plain:
            raise UnbindableError(f"passes {meaning[1]} by value, which ctypes can't do for it")
        return meaning

    def _without_aliases(
        self, node: MetadataNode | None, name: str
    ) -> tuple[MetadataNode | None, str]:
        while node and node.get("tag") in _TRANSPARENT:
            name = node.get("name", name)
            node = self._module.base(node)
            if name == "__builtin_va_list":
                raise UnbindableError("involves a va_list")
        return node, name

    def _read(self, node: MetadataNode | None, name: str) -> CType:
        if node is None:
            return None
        tag = node.get("tag")
        if node["class"] == "DIBasicType":
            return self._scalar(node)
        if node["class"] == "DISubroutineType":
            return ("callback", *self.signature(node, is_callback=True)[:2])
        if tag == "DW_TAG_pointer_type":
            return self._pointer(self._module.base(node), name)
        if tag == "DW_TAG_array_type" and "DIFlagVector" not in node.get("flags", ""):
            meaning = self.of(self._module.base(node), name and f"{name}_item")
            for each in reversed(self._module.items(node.get("elements"))):
                count = (each or {}).get("count", "")
                meaning = ("array", meaning, int(count) if count.isdecimal() else 0)
            return meaning
        if tag == "DW_TAG_enumeration_type":
            return self._enum(node, name)
        if tag in _RECORDS and node.get("name") != "__va_list_tag":
            return self._record(node, name)
        what = "a va_list" if tag in _RECORDS else "a vector or an atomic type"
        raise UnbindableError(f"involves {what}")

    def _scalar(self, node: MetadataNode) -> str:
        name = node.get("name")
        kind = (node.get("encoding", "").removesuffix("_char"), int(node.get("size", 0)))
        if name == "char":
            return "c_char"
        # Python for Windows was built with Microsoft's `long double`, which is a `double`.
        if kind not in _SCALARS and name == "long double" and self._platform.system != "win":
            return "c_longdouble"
        if kind not in _SCALARS:
            raise UnbindableError(f"involves the type {name}, which ctypes lacks here")
        return _SCALARS[kind]

    def _encoding(self, node: MetadataNode | None) -> str:
        return (self._without_aliases(node, "")[0] or {}).get("encoding", "")

    def _pointer(self, target: MetadataNode | None, name: str) -> CType:
        node, is_const = target, False
        while node and node.get("tag") in _TRANSPARENT:
            is_const |= node["tag"] == "DW_TAG_const_type"
            node = self._module.base(node)
        try:
            meaning = self.of(target, name and f"{name}_target")
        except UnbindableError as error:
            if "va_list" in str(error) and node and node["class"] != "DISubroutineType":
                raise
            meaning = None  # An address can still be passed on.
        if meaning is None or (node and node["class"] == "DISubroutineType"):
            return meaning or "c_void_p"
        return "c_char_p" if is_const and meaning == "c_char" else ("pointer", meaning, is_const)

    def _enum(self, node: MetadataNode, name: str) -> CType:
        scalar = self.of(self._module.base(node)) or "c_uint32"
        if not (node.get("name") or name):
            return scalar
        members = filter(None, self._module.items(node.get("elements")))
        key = self._key(node, name)
        self._found.enums[key] = {each["name"]: int(each["value"]) for each in members}
        return ("enum", key, scalar)

    def _record(self, node: MetadataNode, name: str) -> CType:
        key = self._key(node, name or "record")
        if key not in self._found.records:
            self._found.records[key] = None
            if "DIFlagFwdDecl" not in node.get("flags", ""):
                self._pending[key] = node
        return ("record", key)

    def _key(self, node: MetadataNode, name: str) -> str:
        """Returns the unique name of a record or an enum in the tables."""
        if node["id"] not in self._keys:
            key = node.get("name") or name
            while key in self._found.records or key in self._found.enums:
                key += "_"
            self._keys[node["id"]] = key
        return self._keys[node["id"]]

    def _shape(self, meaning: CType) -> records.Extent:
        if meaning[0] == "array":
            item = self._shape(meaning[1])
            return item._replace(size=item.size * meaning[2])
        if meaning[0] != "record":
            return records.scalar_shape(meaning)
        if meaning[1] in self._pending:
            self._complete(meaning[1])
        if meaning[1] not in self._shapes:
            raise UnbindableError(f"involves {meaning[1]}, whose layout is not bound")
        return self._shapes[meaning[1]]

    def _complete(self, key: str) -> None:
        """Lays out a pending struct or union. A member that cannot be bound is left out."""
        node, members = self._pending.pop(key), []
        listed = [e for e in self._module.items(node.get("elements")) if e]
        listed = [each for each in listed if each.get("tag") == "DW_TAG_member"]
        if any(int(each.get("align", 0)) > records.MAX_ALIGNMENT * 8 for each in (node, *listed)):
            self._found.unbound[key] = "needs more alignment than ctypes gives, so it is opaque"
            return
        for index, each in enumerate(listed):
            name = each.get("name", "")
            try:
                meaning = self.of(self._module.base(each), f"{key}_{name or index}")
                bits = int(each["size"]) if "DIFlagBitField" in each.get("flags", "") else 0
                if bits and meaning == "c_char":
                    is_signed = "unsigned" not in self._encoding(self._module.base(each))
                    meaning = "c_int8" if is_signed else "c_uint8"
                offset, shape = int(each.get("offset", 0)), self._shape(meaning)
                members.append(records.Field(name, meaning, shape, offset, bits))
            except UnbindableError as error:
                self._found.unbound[f"{key}.{name}"] = str(error)
        is_union, size = node["tag"] == _RECORDS[1], int(node.get("size", 0)) // 8
        laid_out = records.lay_out(members, size, is_union, is_whole=len(members) == len(listed))
        self._found.records[key], self._shapes[key] = laid_out
