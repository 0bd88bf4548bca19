"""Wraps LLVM's values: constants, globals, functions and instructions."""

import ctypes
import functools
from collections.abc import Iterator

from buildtool.compile.enzyme.ir import api
from buildtool.compile.enzyme.ir.kinds import IrType, Op, Sort

_OF_FUNCTION = 0xFFFFFFFF
_KERNEL_CONVENTION = 71


class IrValue(int):
    """A handle to an LLVM value. The null handle is 0, and so is false."""

    @property
    def name(self) -> str:
        return api.text("GetValueName2", self)

    def rename(self, name: str) -> None:
        api.do("SetValueName2", self, name, len(name.encode()))

    @property
    def sort(self) -> int:
        """The kind of value that this is, to compare with `Sort`."""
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
        """The instructions and constants that use this value, each listed once."""
        uses = api.chain("GetFirstUse", "GetNextUse", self)
        return list(dict.fromkeys(IrValue(api.handle("GetUser", use)) for use in uses))

    @property
    def as_integer(self) -> int:
        """The value of an integer constant, read as unsigned."""
        return api.handle("ConstIntGetZExtValue", self)

    @property
    def as_real(self) -> float:
        """The value of a floating-point constant."""
        return api.real("ConstRealGetDouble", self, ctypes.byref(ctypes.c_int()))

    def without_casts(self) -> "IrValue":
        """Returns this value with any casts between address spaces stripped off."""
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
        """The basic block that contains this instruction."""
        return api.handle("GetInstructionParent", self)

    @property
    def function(self) -> "IrValue":
        """The function that contains this instruction."""
        return IrValue(api.handle("GetBasicBlockParent", self.block))

    @property
    def following(self) -> "IrValue":
        """The next instruction in the same block, or 0 after the last."""
        return IrValue(api.handle("GetNextInstruction", self))

    def erase(self) -> None:
        api.do("InstructionEraseFromParent", self)

    @property
    def callee(self) -> "IrValue | None":
        """The target of a call, or `None` if this value is not a call."""
        is_call = self.op in (Op.CALL, Op.INVOKE)
        return IrValue(api.handle("GetCalledValue", self)) if is_call else None

    @property
    def callee_name(self) -> str:
        """The name of the function that this calls directly, and otherwise the empty string."""
        callee = self.callee
        return callee.name if callee and callee.sort == Sort.FUNCTION else ""

    @property
    def arguments(self) -> list["IrValue"]:
        """The arguments of a call, which are its operands without the callee."""
        return self.operands[: api.number("GetNumArgOperands", self)]

    @property
    def address(self) -> "IrValue":
        """The pointer that a load, a store or an atomic operation accesses."""
        return self.operands[self.op == Op.STORE]

    @property
    def incoming(self) -> dict[int, "IrValue"]:
        """A phi's values, by the block that each comes from."""
        pairs = enumerate(self.operands)
        return {api.handle("GetIncomingBlock", self, index): value for index, value in pairs}

    def metadata(self, kind: str) -> "IrValue":
        """Returns this instruction's metadata of the named kind, or 0 if it has none."""
        return IrValue(api.handle("GetMetadata", self, metadata_kind(kind)))

    # Globals and functions.

    @property
    def is_global(self) -> bool:
        return self.sort in (Sort.FUNCTION, Sort.VARIABLE)

    @property
    def is_defined(self) -> bool:
        """Whether this is a function or global variable that is defined, and not just declared."""
        return self.is_global and not api.number("IsDeclaration", self)

    @property
    def value_type(self) -> IrType:
        """The type that a global variable holds, or a function's signature."""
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
        """Whether this function is a GPU kernel."""
        return api.number("GetFunctionCallConv", self) == _KERNEL_CONVENTION

    @property
    def parameters(self) -> list["IrValue"]:
        return list(map(IrValue, api.filled("GetParams", api.number("CountParams", self), self)))

    @property
    def blocks(self) -> list[int]:
        return list(api.chain("GetFirstBasicBlock", "GetNextBasicBlock", self))

    @property
    def instructions(self) -> list["IrValue"]:
        """A list of this function's instructions, which is safe to iterate while editing."""
        return [each for block in self.blocks for each in instructions_of(block)]

    @property
    def calls(self) -> list["IrValue"]:
        """The direct calls of this function."""
        return [user for user in self.users if user.callee == self]

    def has(self, attribute: str, parameter: int | None = None) -> bool:
        """Returns whether this function, or its parameter at that index, has the attribute."""
        place = _OF_FUNCTION if parameter is None else parameter + 1
        if kind := _attribute_kind(attribute):
            return bool(api.handle("GetEnumAttributeAtIndex", self, place, kind))
        return bool(api.handle("GetStringAttributeAtIndex", self, place, attribute, len(attribute)))

    def add(self, *attributes: str, parameter: int | None = None, value: int | str = 0) -> None:
        """Adds attributes to a function or a call, or to its parameter at that index."""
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
        """Removes attributes from a function or a call, or from its parameter at that index."""
        place = _OF_FUNCTION if parameter is None else parameter + 1
        pattern = "RemoveCallSite{}Attribute" if self.callee else "Remove{}AttributeAtIndex"
        for name in attributes:
            if kind := _attribute_kind(name):
                api.do(pattern.format("Enum"), self, place, kind)
            else:
                api.do(pattern.format("String"), self, place, name, len(name))

    def copy_attribute(self, other: "IrValue", name: str) -> None:
        """Copies a string attribute from the function `other`, or removes it if that has none."""
        self.remove(name)
        if found := api.handle("GetStringAttributeAtIndex", other, _OF_FUNCTION, name, len(name)):
            api.do("AddAttributeAtIndex", self, _OF_FUNCTION, found)


def instructions_of(block: int) -> Iterator[IrValue]:
    """Yields a block's instructions in order."""
    return map(IrValue, api.chain("GetFirstInstruction", "GetNextInstruction", block))


def terminator(block: int) -> IrValue:
    """Returns the instruction that ends a block."""
    return IrValue(api.handle("GetBasicBlockTerminator", block))


def successors(block: int) -> list[int]:
    """Returns the blocks to which a block can branch."""
    last = terminator(block)
    return [
        api.handle("GetSuccessor", last, n) for n in range(api.number("GetNumSuccessors", last))
    ]


def condition(block: int) -> IrValue | None:
    """Returns the value that chooses among a block's successors, or `None` if nothing does."""
    last = terminator(block)
    chooses = last.op in (Op.BR, Op.SWITCH) and len(successors(block)) > 1
    return last.operands[0] if chooses else None


def constant(kind: IrType, value: int) -> IrValue:
    """Returns an integer constant of type `kind`."""
    return IrValue(api.handle("ConstInt", kind, value, 1))


@functools.cache
def metadata_kind(name: str) -> int:
    """Returns LLVM's id for a kind of metadata, such as "tbaa"."""
    return api.number("GetMDKindIDInContext", api.context(), name, len(name))


@functools.cache
def _attribute_kind(name: str) -> int:
    return api.number("GetEnumAttributeKindForName", name, len(name))
