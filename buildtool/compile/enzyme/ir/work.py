"""Holds the state that the passes before Enzyme share, and the edits that many of them make."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from buildtool.compile.enzyme.ir import api, kinds
from buildtool.compile.enzyme.ir.building import IrBuilder, line_of, new_block
from buildtool.compile.enzyme.ir.findings import Problem, SourceFinding
from buildtool.compile.enzyme.ir.kinds import IrType, Sort, TypeShape
from buildtool.compile.enzyme.ir.modules import IrModule
from buildtool.compile.enzyme.ir.values import IrValue

PREFIX = "__buildtool_"
"""The prefix of the functions that buildtool adds, such as those of the built-in rules."""

# Values for LLVM's `memory` attribute. A function accesses no memory, only memory that the module
# cannot reach, or both that and the memory that its arguments point to.
NO_MEMORY, HIDDEN_MEMORY, HIDDEN_AND_ARGUMENT_MEMORY = 0, 0b1100, 0b1111

# The labels that `reproducible.path_flags` gives to the folders of headers that are not the user's.
_NOT_THE_USERS = ("cache/", "buildtool-enzyme/")


@dataclass
class Preparation:
    """A module that is being prepared for Enzyme, and what the passes have found in it so far."""

    module: IrModule
    hidden: IrModule
    """A second module, for the code that Enzyme must not see. It is linked in after Enzyme."""
    is_gpu: bool
    ruled: dict[IrValue, set[str]] = field(default_factory=dict)
    """Maps each function that has a rule to the modes in which Enzyme ignores its body."""
    findings: list[SourceFinding] = field(default_factory=list)
    marks: int = 0
    """How many marks have been placed, which is also the id of the next one."""

    def rule(self, name: str, kind: IrType | None = None) -> IrValue:
        """Returns the built-in function `name`, in its version for `kind`, or 0 if it is absent."""
        return self.module.function(f"{PREFIX}{name}" + (f"_{kind.suffix}" if kind else ""))

    def report(self, at: IrValue, problem: Problem) -> None:
        """Records a problem at an instruction's source line, whether or not that code is active."""
        self.findings.append(SourceFinding(place_of(at), problem))

    def report_if_active(self, at: IrValue, problem: Problem, *values: IrValue) -> None:
        """Records a problem that counts only if all of `values` turn out to have derivatives.

        It places a mark before `at` for each of the values, which are numbers or pointers.
        """
        builder, first = IrBuilder(at), self.marks
        for value in values:
            name = "watch_pointer" if value.type.is_pointer else f"watch_{value.type.suffix}"
            builder.call(self.rule(name), value, self.marks)
            self.marks += 1
        self.findings.append(SourceFinding(place_of(at), problem, tuple(range(first, self.marks))))

    def hide(self, instruction: IrValue, *, touches_memory: bool = True) -> IrValue:
        """Moves an instruction into a hidden function, and returns the call that replaces it.

        Enzyme runs that call once, and never differentiates it.
        """
        passed = [each for each in instruction.operands if _is_passed(each)]
        outside, inside = self.hidden_function(instruction.type, [each.type for each in passed])
        if not touches_memory:
            outside.add("memory", value=HIDDEN_MEMORY)
        parameters, end = iter(inside.parameters), new_block(inside)
        operands = [
            next(parameters) if _is_passed(each) else self.in_hidden(each)
            for each in instruction.operands
        ]
        result = IrBuilder(end).clone(instruction, operands)
        IrBuilder(end).build("Ret", 0 if result.type.shape == TypeShape.VOID else result)
        end.erase()
        call = IrBuilder(instruction).call(outside, *passed)
        instruction.replace(call)
        return call

    def hidden_function(
        self, result: IrType, parameters: Sequence[IrType]
    ) -> tuple[IrValue, IrValue]:
        """Declares a new function in both modules, and returns the two declarations.

        The first is the one that Enzyme sees, and is marked as inactive. The second is in the
        hidden module, where the caller must give it a body.
        """
        name = f"{PREFIX}hidden_{len(self.hidden.functions)}"
        signature = kinds.signature(result, list(parameters))
        outside, inside = self.module.declare(name, signature), self.hidden.declare(name, signature)
        outside.add("enzyme_inactive", "enzyme_no_escaping_allocation", "nofree", "nounwind")
        for each in (outside, inside) if self.is_gpu else ():
            each.add("convergent")
        return outside, inside

    def in_hidden(self, value: IrValue) -> IrValue:
        """Returns a value for use in the hidden module.

        A function is declared there. Anything else, such as a constant, is returned unchanged.
        """
        is_function = value.sort == Sort.FUNCTION
        return self.hidden.declare(value.name, value.value_type) if is_function else value


def _is_passed(value: IrValue) -> bool:
    """Returns whether an operand must be passed to a hidden function, not copied into it."""
    return value.sort not in (Sort.INTEGER, Sort.REAL, Sort.ASSEMBLY, Sort.FUNCTION)


def users_line(instruction: IrValue) -> int:
    """Returns the innermost of an instruction's debug locations that is in the user's source.

    For code that was inlined from a library's header, that is the line of the user's call.
    """
    line = line_of(instruction)
    while line and _file_of(line).startswith(_NOT_THE_USERS):
        if not (outer := api.handle("DILocationGetInlinedAt", line)):
            break
        line = outer
    return line


def place_of(instruction: IrValue) -> str:
    """Returns an instruction's FILE:LINE in the user's source, or "in FUNCTION" if it has none."""
    line = users_line(instruction)
    if not line:
        return f"in {instruction.function.name}"
    return f"{_file_of(line).removeprefix('./')}:{api.number('DILocationGetLine', line)}"


def _file_of(line: int) -> str:
    file = api.handle("DIScopeGetFile", api.handle("DILocationGetScope", line))
    return api.text("DIFileGetFilename", file)


def place_of_function(function: IrValue) -> str:
    """Returns the FILE:LINE of a function's definition, or "" if that is unknown."""
    scope = api.handle("GetSubprogram", function) if function.is_defined else 0
    if not scope:
        return ""
    file = api.text("DIFileGetFilename", api.handle("DIScopeGetFile", scope))
    return f"{file.removeprefix('./')}:{api.number('DISubprogramGetLine', scope)}"


def name_of(function: IrValue) -> str:
    """Returns a function's name for a message. Of a mangled name, it keeps the first identifier."""
    found = re.match(r"_ZN?K?L?(?:12_GLOBAL__N_1)?(\d+)", function.name)
    return function.name[found.end() :][: int(found[1])] if found else function.name


def is_from_library(function: IrValue) -> bool:
    """Returns whether a function is defined in a header that is not the user's, such as CUDA's."""
    return place_of_function(function).startswith(_NOT_THE_USERS)
