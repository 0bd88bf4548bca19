"""Adds instructions to a function."""

import functools

from buildtool.compile.enzyme.ir import api, kinds
from buildtool.compile.enzyme.ir.kinds import GENERIC, IrType
from buildtool.compile.enzyme.ir.values import IrValue, constant


class IrBuilder:
    """Inserts new instructions before the instruction `before`.

    They get the debug location of `like` if it is given, and otherwise that of `before`.
    """

    def __init__(self, before: IrValue, like: IrValue | None = None) -> None:
        self._before, self._line = before, line_of(like or before)

    def build(self, name: str, *arguments: object) -> IrValue:
        """Inserts an instruction with `LLVMBuild<name>`, and returns it.

        An empty name for the result is always passed last. Functions that take no name ignore it.
        """
        return IrValue(api.handle(f"Build{name}", self._placed(), *arguments, ""))

    def call(self, function: IrValue, *arguments: IrValue | int) -> IrValue:
        """Inserts a call of `function`, and returns it.

        A Python integer becomes a constant of the parameter's type. A pointer is cast to the
        generic address space if its type differs from the parameter's.
        """
        given = []
        for parameter, each in zip(function.parameters, arguments, strict=True):
            if not isinstance(each, IrValue):
                given.append(constant(parameter.type, each))
            else:
                given.append(each if each.type == parameter.type else self.generic(each))
        return self.build("Call2", function.value_type, function, api.array(given), len(given))

    def generic(self, address: IrValue) -> IrValue:
        """Returns the pointer in the generic address space, and inserts a cast if it needs one."""
        if address.type.space == GENERIC:
            return address
        return self.build("AddrSpaceCast", address, kinds.pointer())

    def offset(self, address: IrValue, size: int) -> IrValue:
        """Returns a pointer to `size` bytes after `address`."""
        index = api.array([constant(kinds.integer(64), size)])
        return self.build("InBoundsGEP2", kinds.integer(8), address, index, 1) if size else address

    def load(self, kind: IrType, address: IrValue, alignment: int) -> IrValue:
        """Inserts a load with an explicit alignment, and returns it."""
        made = self.build("Load2", kind, address)
        api.do("SetAlignment", made, alignment)
        return made

    def clone(self, instruction: IrValue, operands: list[IrValue]) -> IrValue:
        """Inserts a copy of an instruction with new operands, and returns it.

        The original's debug location is not copied.
        """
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
    """Appends a block to a function, and returns the `unreachable` that is its only instruction.

    Insert the block's code before that placeholder, and erase it if you add another terminator.
    """
    block = api.handle("AppendBasicBlockInContext", api.context(), function, "")
    api.do("PositionBuilderAtEnd", _builder(), block)
    api.do("SetCurrentDebugLocation2", _builder(), 0)
    return IrValue(api.handle("BuildUnreachable", _builder()))


def line_of(instruction: IrValue) -> int:
    """Returns an instruction's debug location, or else its function's first line, or else 0.

    The fallback is there because LLVM requires a location on each call that it may inline.
    """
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
