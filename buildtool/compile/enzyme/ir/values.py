"""LLVM's values: constants, globals, functions and instructions."""

import ctypes
import functools
from collections.abc import Iterator

from buildtool.compile.enzyme.ir import api
from buildtool.compile.enzyme.ir.kinds import IrType, Op, Sort

_OF_FUNCTION = 0xFFFFFFFF
_KERNEL_CONVENTION = 71


class IrValue(int):
    @property
    def name(self) -> str:
        return api.text("GetValueName2", self)

    def rename(self, name: str) -> None:
        api.do("SetValueName2", self, name, len(name.encode()))

    @property
    def sort(self) -> int:
        return api.number("GetValueKind", self)

    @property
    def type(self) -> IrType:
        return IrType(api.handle("TypeOf", self))

    @property
    def op(self) -> int:
        """The opcode of an instruction or of a constant expression, and otherwise 0."""
        if self.sort == Sort.EXPRESSION:
            return api.number("GetConstOpcode", self)
        return api.number("GetInstructionOpcode", self)

    @property
    def is_constant(self) -> bool:
        return bool(api.number("IsConstant", self))

    @property
    def operands(self) -> list["IrValue"]:
        count = api.number("GetNumOperands", self) if api.handle("IsAUser", self) else 0
        return [IrValue(api.handle("GetOperand", self, index)) for index in range(count)]

    def set_operand(self, index: int, value: "IrValue") -> None:
        api.do("SetOperand", self, index, value)

    @property
    def users(self) -> list["IrValue"]:
        uses = api.chain("GetFirstUse", "GetNextUse", self)
        return list(dict.fromkeys(IrValue(api.handle("GetUser", use)) for use in uses))

    @property
    def as_integer(self) -> int:
        return api.handle("ConstIntGetZExtValue", self)

    @property
    def as_real(self) -> float:
        return api.real("ConstRealGetDouble", self, ctypes.byref(ctypes.c_int()))

    def without_casts(self) -> "IrValue":
        return self.operands[0].without_casts() if self.op == Op.ADDRSPACECAST else self

    def replace(self, other: "IrValue") -> None:
        """Makes every user use `other`, and erases this value if it is an instruction."""
        api.do("ReplaceAllUsesWith", self, other)
        if self.sort == Sort.INSTRUCTION:
            self.erase()

    def __str__(self) -> str:
        return api.c_string(api.handle("PrintValueToString", self)).strip()

    # Instructions.

    @property
    def block(self) -> int:
        return api.handle("GetInstructionParent", self)

    @property
    def function(self) -> "IrValue":
        return IrValue(api.handle("GetBasicBlockParent", self.block))

    @property
    def following(self) -> "IrValue":
        return IrValue(api.handle("GetNextInstruction", self))

    def erase(self) -> None:
        api.do("InstructionEraseFromParent", self)

    @property
    def callee(self) -> "IrValue | None":
        """What a call calls. It is `None` for any other value."""
        is_call = self.op in (Op.CALL, Op.INVOKE)
        return IrValue(api.handle("GetCalledValue", self)) if is_call else None

    @property
    def callee_name(self) -> str:
        callee = self.callee
        return callee.name if callee and callee.sort == Sort.FUNCTION else ""

    @property
    def arguments(self) -> list["IrValue"]:
        return self.operands[: api.number("GetNumArgOperands", self)]

    @property
    def address(self) -> "IrValue":
        """Where a load, a store or an atomic operation goes."""
        return self.operands[self.op == Op.STORE]

    @property
    def incoming(self) -> dict[int, "IrValue"]:
        """A phi's values, by the block that each comes from."""
        pairs = enumerate(self.operands)
        return {api.handle("GetIncomingBlock", self, index): value for index, value in pairs}

    def metadata(self, kind: str) -> "IrValue":
        return IrValue(api.handle("GetMetadata", self, metadata_kind(kind)))

    # Globals and functions.

    @property
    def is_global(self) -> bool:
        return self.sort in (Sort.FUNCTION, Sort.VARIABLE)

    @property
    def is_defined(self) -> bool:
        return self.is_global and not api.number("IsDeclaration", self)

    @property
    def value_type(self) -> IrType:
        """What a global variable holds, or a function's signature."""
        return IrType(api.handle("GlobalGetValueType", self))

    @property
    def result_type(self) -> IrType:
        return IrType(api.handle("GetReturnType", self.value_type))

    @property
    def linkage(self) -> int:
        return api.number("GetLinkage", self)

    def set_linkage(self, linkage: int) -> None:
        api.do("SetLinkage", self, linkage)

    @property
    def is_kernel(self) -> bool:
        return api.number("GetFunctionCallConv", self) == _KERNEL_CONVENTION

    @property
    def parameters(self) -> list["IrValue"]:
        return list(map(IrValue, api.filled("GetParams", api.number("CountParams", self), self)))

    @property
    def blocks(self) -> list[int]:
        return list(api.chain("GetFirstBasicBlock", "GetNextBasicBlock", self))

    @property
    def instructions(self) -> list["IrValue"]:
        return [each for block in self.blocks for each in instructions_of(block)]

    @property
    def calls(self) -> list["IrValue"]:
        """The direct calls of this function."""
        return [user for user in self.users if user.callee == self]

    def has(self, attribute: str, parameter: int | None = None) -> bool:
        place = _OF_FUNCTION if parameter is None else parameter + 1
        if kind := _attribute_kind(attribute):
            return bool(api.handle("GetEnumAttributeAtIndex", self, place, kind))
        return bool(api.handle("GetStringAttributeAtIndex", self, place, attribute, len(attribute)))

    def add(self, *attributes: str, parameter: int | None = None, value: int | str = 0) -> None:
        """Adds attributes to a function or to a call."""
        place = _OF_FUNCTION if parameter is None else parameter + 1
        adder = "AddCallSiteAttribute" if self.callee else "AddAttributeAtIndex"
        text = str(value or "")
        for name in attributes:
            if kind := _attribute_kind(name):
                made = api.handle("CreateEnumAttribute", api.context(), kind, value)
            else:
                made = api.handle(
                    "CreateStringAttribute", api.context(), name, len(name), text, len(text)
                )
            api.do(adder, self, place, made)

    def remove(self, *attributes: str, parameter: int | None = None) -> None:
        place = _OF_FUNCTION if parameter is None else parameter + 1
        pattern = "RemoveCallSite{}Attribute" if self.callee else "Remove{}AttributeAtIndex"
        for name in attributes:
            if kind := _attribute_kind(name):
                api.do(pattern.format("Enum"), self, place, kind)
            else:
                api.do(pattern.format("String"), self, place, name, len(name))

    def copy_attribute(self, other: "IrValue", name: str) -> None:
        """Gives this function the value that `other` has for a string attribute, or none."""
        self.remove(name)
        if found := api.handle("GetStringAttributeAtIndex", other, _OF_FUNCTION, name, len(name)):
            api.do("AddAttributeAtIndex", self, _OF_FUNCTION, found)


def instructions_of(block: int) -> Iterator[IrValue]:
    return map(IrValue, api.chain("GetFirstInstruction", "GetNextInstruction", block))


def terminator(block: int) -> IrValue:
    return IrValue(api.handle("GetBasicBlockTerminator", block))


def successors(block: int) -> list[int]:
    last = terminator(block)
    return [
        api.handle("GetSuccessor", last, n) for n in range(api.number("GetNumSuccessors", last))
    ]


def condition(block: int) -> IrValue | None:
    """What chooses among a block's successors."""
    last = terminator(block)
    chooses = last.op in (Op.BR, Op.SWITCH) and len(successors(block)) > 1
    return last.operands[0] if chooses else None


def constant(kind: IrType, value: int) -> IrValue:
    return IrValue(api.handle("ConstInt", kind, value, 1))


@functools.cache
def metadata_kind(name: str) -> int:
    return api.number("GetMDKindIDInContext", api.context(), name, len(name))


@functools.cache
def _attribute_kind(name: str) -> int:
    return api.number("GetEnumAttributeKindForName", name, len(name))
