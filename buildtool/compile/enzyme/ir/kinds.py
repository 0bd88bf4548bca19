"""Wraps LLVM's types, and defines the enumerators of its C API that this package uses."""

from enum import IntEnum

from buildtool.compile.enzyme.ir import api

GENERIC, SHARED = 0, 3
"""The GPU's address spaces for ordinary pointers and for `__shared__` memory."""


class Op(IntEnum):
    """The opcode of an instruction, from `LLVMOpcode`."""

    RET, BR, SWITCH, INVOKE, UNREACHABLE = 1, 2, 3, 5, 7
    FADD, FSUB, FMUL, FREM, AND, OR, XOR = 9, 11, 13, 19, 23, 24, 25
    ALLOCA, LOAD, STORE, GEP, TRUNC, ZEXT = 26, 27, 28, 29, 30, 31
    TO_UNSIGNED, TO_SIGNED = 33, 34
    PTR_TO_INT, INT_TO_PTR, BITCAST, ICMP, FCMP, PHI, CALL, SELECT = 39, 40, 41, 42, 43, 44, 45, 46
    EXTRACT_VALUE, FENCE, CMPXCHG, RMW, ADDRSPACECAST, FNEG, FREEZE = 53, 55, 56, 57, 60, 66, 68


class Sort(IntEnum):
    """The kind of a value, from `LLVMValueKind`."""

    ARGUMENT, FUNCTION, VARIABLE, EXPRESSION, INTEGER, REAL = 0, 5, 8, 10, 18, 19
    ASSEMBLY, INSTRUCTION = 23, 24


class Update(IntEnum):
    """The operation of an `atomicrmw` instruction, from `LLVMAtomicRMWBinOp`."""

    EXCHANGE, MAX, MIN, UMAX, UMIN, FADD, FSUB, FMAX, FMIN = 0, 7, 8, 9, 10, 11, 12, 13, 14


class Linkage(IntEnum):
    """The linkage of a function or a global variable, from `LLVMLinkage`."""

    EXTERNAL, INTERNAL = 0, 8


class TypeShape(IntEnum):
    """The kind of a type, from `LLVMTypeKind`."""

    VOID, HALF, FLOAT, DOUBLE, INTEGER, STRUCT, ARRAY, POINTER = 0, 1, 2, 3, 8, 10, 11, 12
    VECTOR, BFLOAT = 13, 18


class IrType(int):
    """A handle to an LLVM type."""

    @property
    def shape(self) -> int:
        """The kind of type that this is, to compare with `TypeShape`."""
        return api.number("GetTypeKind", self)

    @property
    def is_real(self) -> bool:
        """Whether it is `float` or `double`."""
        return self.shape in (TypeShape.FLOAT, TypeShape.DOUBLE)

    @property
    def is_pointer(self) -> bool:
        """Whether it is a pointer, in any address space."""
        return self.shape == TypeShape.POINTER

    @property
    def has_real(self) -> bool:
        """Whether it is or contains a floating-point type of any width."""
        if self.shape in (TypeShape.ARRAY, TypeShape.VECTOR):
            return self.element.has_real
        if self.shape == TypeShape.STRUCT:
            return any(part.has_real for part in self.parts)
        return TypeShape.VOID < self.shape < TypeShape.INTEGER - 1 or self.shape == TypeShape.BFLOAT

    @property
    def suffix(self) -> str:
        """The suffix in the names of the built-in rules for this type: "f32" or "f64"."""
        return "f32" if self.shape == TypeShape.FLOAT else "f64"

    @property
    def space(self) -> int:
        """The address space of a pointer type."""
        return api.number("GetPointerAddressSpace", self)

    @property
    def element(self) -> "IrType":
        """The element type of an array or a vector."""
        return IrType(api.handle("GetElementType", self))

    @property
    def parts(self) -> list["IrType"]:
        """The types of a structure's fields, or of each element of an array or a vector.

        The list is empty for any other type.
        """
        if self.shape == TypeShape.STRUCT:
            count = api.number("CountStructElementTypes", self)
            return list(map(IrType, api.filled("GetStructElementTypes", count, self)))
        lengths = {TypeShape.ARRAY.value: "GetArrayLength", TypeShape.VECTOR.value: "GetVectorSize"}
        if self.shape not in lengths:
            return []
        return [self.element] * api.number(lengths[self.shape], self)

    def __str__(self) -> str:
        return api.c_string(api.handle("PrintTypeToString", self))


def integer(bits: int) -> IrType:
    """Returns the integer type of that width."""
    return IrType(api.handle("IntTypeInContext", api.context(), bits))


def pointer(space: int = GENERIC) -> IrType:
    """Returns the pointer type of an address space."""
    return IrType(api.handle("PointerTypeInContext", api.context(), space))


def named(name: str) -> IrType:
    """Returns the type that LLVM's C API calls `name`, which is "Void", "Float" or "Double"."""
    return IrType(api.handle(f"{name}TypeInContext", api.context()))


def unnamed_structure(parts: list[IrType]) -> IrType:
    """Returns the anonymous, unpacked structure type that has these fields."""
    return IrType(api.handle("StructTypeInContext", api.context(), api.array(parts), len(parts), 0))


def signature(result: IrType, parameters: list[IrType]) -> IrType:
    """Returns the type of a function with a fixed number of parameters."""
    return IrType(api.handle("FunctionType", result, api.array(parameters), len(parameters), 0))
