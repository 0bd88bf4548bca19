"""Adds instructions to a function."""

import functools

from buildtool.compile.enzyme.ir import api, kinds
from buildtool.compile.enzyme.ir.kinds import GENERIC, IrType
from buildtool.compile.enzyme.ir.values import IrValue, constant


class IrBuilder:
    """Inserts before one instruction, with the line of that one or of `like`."""

    def __init__(self, before: IrValue, like: IrValue | None = None) -> None:
        self._before, self._line = before, line_of(like or before)

    def build(self, name: str, *arguments: object) -> IrValue:
        """Calls `LLVMBuild<name>`. Those functions that take no name ignore the last argument."""
        return IrValue(api.handle(f"Build{name}", self._placed(), *arguments, ""))

    def call(self, function: IrValue, *arguments: IrValue | int) -> IrValue:
        """Plain integers become constants, and pointers become generic where that is needed."""
        given = []
        for parameter, each in zip(function.parameters, arguments, strict=True):
            if not isinstance(each, IrValue):
                given.append(constant(parameter.type, each))
            else:
                given.append(each if each.type == parameter.type else self.generic(each))
        return self.build("Call2", function.value_type, function, api.array(given), len(given))

    def generic(self, address: IrValue) -> IrValue:
        if address.type.space == GENERIC:
            return address
        return self.build("AddrSpaceCast", address, kinds.pointer())

    def offset(self, address: IrValue, size: int) -> IrValue:
        index = api.array([constant(kinds.integer(64), size)])
        return self.build("InBoundsGEP2", kinds.integer(8), address, index, 1) if size else address

    def load(self, kind: IrType, address: IrValue, alignment: int) -> IrValue:
        made = self.build("Load2", kind, address)
        api.do("SetAlignment", made, alignment)
        return made

    def clone(self, instruction: IrValue, operands: list[IrValue]) -> IrValue:
        made = IrValue(api.handle("InstructionClone", instruction))
        for index, operand in enumerate(operands):
            made.set_operand(index, operand)
        api.do("InstructionSetDebugLoc", made, 0)
        api.do("InsertIntoBuilder", self._placed(), made)
        return made

    def _placed(self) -> int:
        api.do("PositionBuilderBefore", _builder(), self._before)
        api.do("SetCurrentDebugLocation2", _builder(), self._line)
        return _builder()


def new_block(function: IrValue) -> IrValue:
    """Appends a block, and returns the `unreachable` that ends it until something else does."""
    block = api.handle("AppendBasicBlockInContext", api.context(), function, "")
    api.do("PositionBuilderAtEnd", _builder(), block)
    api.do("SetCurrentDebugLocation2", _builder(), 0)
    return IrValue(api.handle("BuildUnreachable", _builder()))


def line_of(instruction: IrValue) -> int:
    """Returns an instruction's debug location. LLVM wants one on each call that it may inline."""
    if found := api.handle("InstructionGetDebugLoc", instruction):
        return found
    scope = api.handle("GetSubprogram", instruction.function)
    if not scope:
        return 0
    line = api.number("DISubprogramGetLine", scope)
    return api.handle("DIBuilderCreateDebugLocation", api.context(), line, 0, scope, 0)


@functools.cache
def _builder() -> int:
    return api.handle("CreateBuilderInContext", api.context())
