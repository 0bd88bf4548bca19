"""The module that is being prepared for Enzyme, and the edits that many passes make to it."""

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
"""Starts the name of every function in the folder `rules`."""

# The values of LLVM's attribute `memory`.
NO_MEMORY, HIDDEN_MEMORY, HIDDEN_AND_ARGUMENT_MEMORY = 0, 0b1100, 0b1111

# The labels that `reproducible.path_flags` gives to the folders of headers that are not the user's.
_NOT_THE_USERS = ("cache/", "buildtool-enzyme/")


@dataclass
class Preparation:
    module: IrModule
    hidden: IrModule
    """The bodies that Enzyme must not see. They are linked in after it has run."""
    is_gpu: bool
    ruled: dict[IrValue, set[str]] = field(default_factory=dict)
    """The functions that Enzyme does not look into, each with the modes in which that holds."""
    findings: list[SourceFinding] = field(default_factory=list)
    marks: int = 0

    def rule(self, name: str, kind: IrType | None = None) -> IrValue:
        return self.module.function(f"{PREFIX}{name}" + (f"_{kind.suffix}" if kind else ""))

    def report(self, at: IrValue, problem: Problem) -> None:
        self.findings.append(SourceFinding(place_of(at), problem))

    def report_if_active(self, at: IrValue, problem: Problem, *values: IrValue) -> None:
        """Reports the problem if each of the numbers or pointers turns out to have a derivative."""
        builder, first = IrBuilder(at), self.marks
        for value in values:
            name = "watch_pointer" if value.type.is_pointer else f"watch_{value.type.suffix}"
            builder.call(self.rule(name), value, self.marks)
            self.marks += 1
        self.findings.append(SourceFinding(place_of(at), problem, tuple(range(first, self.marks))))

    def hide(self, instruction: IrValue, *, touches_memory: bool = True) -> IrValue:
        """Replaces an instruction with a call that Enzyme runs once, and never differentiates."""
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
        """Returns a declaration for Enzyme, and the same function, empty, among the hidden."""
        name = f"{PREFIX}hidden_{len(self.hidden.functions)}"
        signature = kinds.signature(result, list(parameters))
        outside, inside = self.module.declare(name, signature), self.hidden.declare(name, signature)
        outside.add("enzyme_inactive", "enzyme_no_escaping_allocation", "nofree", "nounwind")
        for each in (outside, inside) if self.is_gpu else ():
            each.add("convergent")
        return outside, inside

    def in_hidden(self, value: IrValue) -> IrValue:
        """The counterpart, among the hidden, of a number or of a declared function."""
        is_function = value.sort == Sort.FUNCTION
        return self.hidden.declare(value.name, value.value_type) if is_function else value


def _is_passed(value: IrValue) -> bool:
    return value.sort not in (Sort.INTEGER, Sort.REAL, Sort.ASSEMBLY, Sort.FUNCTION)


def users_line(instruction: IrValue) -> int:
    """The innermost of an inlined instruction's debug locations that is in the user's source."""
    line = line_of(instruction)
    while line and _file_of(line).startswith(_NOT_THE_USERS):
        if not (outer := api.handle("DILocationGetInlinedAt", line)):
            break
        line = outer
    return line


def place_of(instruction: IrValue) -> str:
    line = users_line(instruction)
    if not line:
        return f"in {instruction.function.name}"
    return f"{_file_of(line).removeprefix('./')}:{api.number('DILocationGetLine', line)}"


def _file_of(line: int) -> str:
    file = api.handle("DIScopeGetFile", api.handle("DILocationGetScope", line))
    return api.text("DIFileGetFilename", file)


def place_of_function(function: IrValue) -> str:
    scope = api.handle("GetSubprogram", function) if function.is_defined else 0
    if not scope:
        return ""
    file = api.text("DIFileGetFilename", api.handle("DIScopeGetFile", scope))
    return f"{file.removeprefix('./')}:{api.number('DISubprogramGetLine', scope)}"


def name_of(function: IrValue) -> str:
    """A function's name without C++'s mangling, as far as a message needs that."""
    found = re.match(r"_ZN?K?L?(?:12_GLOBAL__N_1)?(\d+)", function.name)
    return function.name[found.end() :][: int(found[1])] if found else function.name


def is_from_library(function: IrValue) -> bool:
    return place_of_function(function).startswith(_NOT_THE_USERS)
