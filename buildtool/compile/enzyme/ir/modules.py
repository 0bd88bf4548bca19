"""Reads, links, optimizes and writes LLVM's modules."""

import ctypes
from pathlib import Path

from buildtool.compile.enzyme.ir import api
from buildtool.compile.enzyme.ir.kinds import IrType, Linkage, TypeShape
from buildtool.compile.enzyme.ir.values import IrValue, metadata_kind

_RETURN_STATUS = 2


class IrError(Exception):
    """LLVM rejected a module. That is a fault of buildtool, and never of the user's source."""


class IrModule(int):
    """A handle to an LLVM module."""

    @classmethod
    def read(cls, path: Path) -> "IrModule":
        """Parses a file of IR. Raises `IrError` if LLVM rejects it."""
        text = path.read_bytes()
        buffer = api.handle("CreateMemoryBufferWithMemoryRangeCopy", text, len(text), "module")
        module, message = ctypes.c_uint64(), ctypes.c_uint64()
        results = (ctypes.byref(module), ctypes.byref(message))
        if api.number("ParseIRInContext", api.context(), buffer, *results):
            raise IrError(api.c_string(message.value))
        return cls(module.value)

    @classmethod
    def empty(cls) -> "IrModule":
        """Returns a new module with nothing in it."""
        return cls(api.handle("ModuleCreateWithNameInContext", "module", api.context()))

    def write(self, path: Path) -> None:
        """Verifies the module, and writes it as text. Raises `IrError` if it is invalid."""
        message = ctypes.c_uint64()
        if api.number("VerifyModule", self, _RETURN_STATUS, ctypes.byref(message)):
            raise IrError(api.c_string(message.value))
        path.write_bytes(ctypes.string_at(api.handle("PrintModuleToString", self)))

    @property
    def functions(self) -> list[IrValue]:
        """The module's functions, including those that are only declared."""
        return list(map(IrValue, api.chain("GetFirstFunction", "GetNextFunction", self)))

    @property
    def variables(self) -> list[IrValue]:
        """The module's global variables, including those that are only declared."""
        return list(map(IrValue, api.chain("GetFirstGlobal", "GetNextGlobal", self)))

    def function(self, name: str) -> IrValue:
        """Returns the function of that name, or 0 if there is none."""
        return IrValue(api.handle("GetNamedFunction", self, name))

    def variable(self, name: str) -> IrValue:
        """Returns the global variable of that name, or 0 if there is none."""
        return IrValue(api.handle("GetNamedGlobal", self, name))

    def declare(self, name: str, signature: IrType) -> IrValue:
        """Returns the function of that name, and declares it first if the module lacks it."""
        return self.function(name) or IrValue(api.handle("AddFunction", self, name, signature))

    def add_variable(self, name: str, kind: IrType, space: int, start: int = 0) -> IrValue:
        """Adds a global variable in the address space `space`, and returns it.

        `start` is the handle of its initializer. Without one, the variable is only declared.
        """
        variable = IrValue(api.handle("AddGlobalInAddressSpace", self, kind, name, space))
        api.do("SetInitializer", variable, start)
        return variable

    def size_of(self, kind: IrType) -> int:
        """Returns a type's size in bytes on the module's target."""
        return api.handle("ABISizeOfType", api.handle("GetModuleDataLayout", self), kind)

    def offsets(self, kind: IrType) -> list[int]:
        """Returns the byte offset of each of a type's fields or elements."""
        layout = api.handle("GetModuleDataLayout", self)
        if kind.shape == TypeShape.STRUCT:
            return [api.handle("OffsetOfElement", layout, kind, n) for n in range(len(kind.parts))]
        return [n * self.size_of(part) for n, part in enumerate(kind.parts)]

    def optimize(self, passes: str, function: IrValue | None = None) -> None:
        """Runs LLVM's passes on the module, or on one function, written as for `opt -passes`."""
        name = "RunPassesOnFunction" if function else "RunPasses"
        options = api.handle("CreatePassBuilderOptions")
        if error := api.handle(name, function or self, passes, 0, options):
            raise IrError(api.c_string(api.handle("GetErrorMessage", error)))

    def take_target(self, other: "IrModule") -> None:
        """Gives this module the target triple and the data layout of `other`."""
        api.do("SetTarget", self, api.handle("GetTarget", other))
        api.do("SetDataLayout", self, api.handle("GetDataLayoutStr", other))

    def link(self, other: "IrModule") -> list[IrValue]:
        """Moves the content of `other` into this module, and returns its external definitions.

        The moved functions are changed to target the same processor as this module's own. `other`
        cannot be used afterwards.
        """
        model = next((each for each in self.functions if each.has("target-cpu")), None)
        names = []
        for function in (each for each in other.functions if each.is_defined):
            names += [function.name] * (function.linkage == Linkage.EXTERNAL)
            function.remove("no-builtins")
            for attribute in ("target-cpu", "target-features", "tune-cpu"):
                function.remove(attribute)
                if model:
                    function.copy_attribute(model, attribute)
        other.take_target(self)
        if api.number("LinkModules2", self, other):
            raise IrError("a module of buildtool's own could not be linked")
        return [self.function(name) for name in names]


def annotate(variable: IrValue, kind: str, *values: IrValue) -> None:
    """Attaches metadata to a global variable."""
    parts = [api.handle("ValueAsMetadata", value) for value in values]
    node = api.handle("MDNodeInContext2", api.context(), api.array(parts), len(parts))
    api.do("GlobalSetMetadata", variable, metadata_kind(kind), node)


def node_parts(node: IrValue) -> list[IrValue]:
    """Returns the operands of a metadata node."""
    count = api.number("GetMDNodeNumOperands", node)
    return list(map(IrValue, api.filled("GetMDNodeOperands", count, node)))
