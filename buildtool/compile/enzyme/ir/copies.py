"""Splits the copy of a structure into typed loads and stores, one for each field."""

import re

from buildtool.compile.enzyme.ir import api, kinds
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.kinds import IrType, Op, Sort, TypeShape
from buildtool.compile.enzyme.ir.modules import IrModule, node_parts
from buildtool.compile.enzyme.ir.values import IrValue, metadata_kind

BESIDE_NUMBERS = "buildtool.field"
"""The metadata that tags each load of a split copy.

It tells `bits` that a loaded integer is a real field beside the numbers, and not a number's bits.
"""

_LARGEST = 1024
_Fields = list[tuple[int, IrType]]


def is_copy(instruction: IrValue) -> bool:
    """Returns whether an instruction is a `memcpy` or a `memmove`."""
    return instruction.callee_name.startswith(("llvm.memcpy.", "llvm.memmove."))


def split(module: IrModule, function: IrValue) -> None:
    """Replaces each small copy of a structure that holds numbers with loads and stores.

    A copy is left alone if its size is not constant, or if its fields cannot be worked out.
    """
    for copy in filter(is_copy, function.instructions):
        target, source, size, _ = copy.arguments
        if size.sort != Sort.INTEGER or size.as_integer > _LARGEST:
            continue
        fields = _fields_of_copy(module, copy, size.as_integer)
        if not any(kind.is_real for _, kind in fields):
            continue
        builder, loaded = IrBuilder(copy), []
        for offset, kind in fields:
            # A packed structure may put a field anywhere, and a GPU faults on what is misaligned.
            size_of = module.size_of(kind)
            loaded.append(
                builder.load(
                    kind, builder.offset(source, offset), _aligned(copy, 1, offset, size_of)
                )
            )
            empty = api.handle("MDNodeInContext", api.context(), None, 0)
            api.do("SetMetadata", loaded[-1], metadata_kind(BESIDE_NUMBERS), empty)
        for (offset, kind), value in zip(fields, loaded, strict=True):
            stored = builder.build("Store", value, builder.offset(target, offset))
            api.do("SetAlignment", stored, _aligned(copy, 0, offset, module.size_of(kind)))
        copy.erase()


def _aligned(copy: IrValue, argument: int, offset: int, size: int) -> int:
    """Returns the alignment that is certain for a field at `offset` from a copy's pointer."""
    kind = api.number("GetEnumAttributeKindForName", "align", 5)
    stated = api.handle("GetCallSiteEnumAttribute", copy, argument + 1, kind)
    every = (api.handle("GetEnumAttributeValue", stated) if stated else 1) | offset | size
    return every & -every


def _fields_of_copy(module: IrModule, copy: IrValue, size: int) -> _Fields:
    """Returns the offset and type of each copied field, from a pointer's type or else metadata."""
    for address in copy.arguments[:2]:
        kind = _pointed_to(address.without_casts())
        while kind and kind.parts and module.size_of(kind) > size:
            kind = kind.parts[0]
        if kind and module.size_of(kind) == size and kind.has_real and not _has_union(kind):
            return _fields_of_type(module, kind, 0)
    return _fields_of_tags(copy)


def _has_union(kind: IrType) -> bool:
    """Returns whether a type holds a union, whose IR type shows only one of its members."""
    return "union." in str(kind) or any(map(_has_union, kind.parts))


def _pointed_to(address: IrValue) -> IrType | None:
    """Returns the type that an address points to, or `None` if the IR does not show it."""
    if address.op == Op.ALLOCA:
        return IrType(api.handle("GetAllocatedType", address))
    if address.sort == Sort.VARIABLE:
        return address.value_type
    if address.op != Op.GEP:
        return None
    kind = IrType(api.handle("GetGEPSourceElementType", address))
    for index in address.operands[2:]:
        kind = kind.parts[index.as_integer] if kind.shape == TypeShape.STRUCT else kind.element
    return kind


def _fields_of_type(module: IrModule, kind: IrType, start: int) -> _Fields:
    if not kind.parts:
        return [(start, kind)] if module.size_of(kind) else []
    parts = zip(kind.parts, module.offsets(kind), strict=True)
    return [each for part, at in parts for each in _fields_of_type(module, part, start + at)]


def _fields_of_tags(copy: IrValue) -> _Fields:
    """Returns the fields that clang lists in a copy's `tbaa.struct` metadata.

    Each entry has an offset, a size and a type's name. The result is empty if a field is only
    described as a run of bytes.
    """
    listed = node_parts(tags) if (tags := copy.metadata("tbaa.struct")) else []
    fields = []
    for offset, size, tag in zip(listed[::3], listed[1::3], listed[2::3], strict=True):
        name = api.text("GetMDString", node_parts(node_parts(tag)[0])[0])
        if name in ("float", "double"):
            fields.append((offset.as_integer, kinds.named(name.title())))
        elif name == "any pointer" or re.match(r"p\d ", name):
            fields.append((offset.as_integer, kinds.pointer()))
        elif name == "omnipotent char" and size.as_integer > 1:
            return []
        else:
            fields.append((offset.as_integer, kinds.integer(8 * size.as_integer)))
    return fields
