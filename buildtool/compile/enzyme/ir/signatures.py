"""Works out which parameters a rule must take, and adapts a rule to what Enzyme passes."""

from buildtool.compile.enzyme.ir import api, kinds
from buildtool.compile.enzyme.ir.building import IrBuilder, new_block
from buildtool.compile.enzyme.ir.kinds import IrType, Linkage, TypeShape
from buildtool.compile.enzyme.ir.modules import IrModule
from buildtool.compile.enzyme.ir.values import IrValue


def is_plain(function: IrValue) -> bool:
    """Returns whether the function neither takes nor returns a structure, array or vector.

    Each platform passes such values in its own way, so their rules' signatures cannot be checked.
    """
    whole = (TypeShape.STRUCT, TypeShape.ARRAY, TypeShape.VECTOR)
    return function.result_type.shape not in whole and not any(
        each.type.shape in whole or function.has("byval", n) or function.has("sret", n)
        for n, each in enumerate(function.parameters)
    )


def given(rule: IrValue) -> list[IrValue]:
    """Returns a rule's parameters, without the hidden one through which it returns a structure."""
    return rule.parameters[rule.has("sret", 0) :]


def wanted(function: IrValue, *, doubles_numbers: bool, doubles_integers: bool) -> list[IrType]:
    """Returns the types of the parameters that a rule for `function` must start with.

    A pointer always appears twice, because a pointer to its derivatives follows it. The two flags
    say whether numbers and integers appear twice as well.
    """
    found = []
    for kind in (each.type for each in function.parameters):
        is_doubled = kind.is_pointer or (doubles_numbers if kind.has_real else doubles_integers)
        found += [kind] * (1 + is_doubled)
    return found


def with_doubled_integers(
    module: IrModule, function: IrValue, rule: IrValue, *, doubles_numbers: bool
) -> IrValue:
    """Returns a wrapper that takes each integer twice, and calls `rule` with each one once.

    Enzyme passes each integer argument twice. If `function` takes no integer, `rule` itself is
    returned.
    """
    short, long = (
        wanted(function, doubles_numbers=doubles_numbers, doubles_integers=each)
        for each in (False, True)
    )
    if short == long:
        return rule
    first, own = int(rule.has("sret", 0)), [each.type for each in rule.parameters]
    returned = rule.result_type
    if doubles_numbers and returned.shape == TypeShape.STRUCT:
        # When an integer argument is constant, Enzyme passes the result on as an anonymous
        # structure, so the wrapper must return that type.
        returned = kinds.unnamed_structure(returned.parts)
    signature = kinds.signature(returned, [*own[:first], *long, *own[first + len(short) :]])
    wrapper = module.declare(f"{rule.name}.doubled", signature)
    if wrapper.is_defined:
        return wrapper
    wrapper.set_linkage(Linkage.INTERNAL)
    wrapper.add("alwaysinline", *["convergent"] * rule.has("convergent"))
    if first:
        kind = api.number("GetEnumAttributeKindForName", "sret", 4)
        api.do(
            "AddAttributeAtIndex", wrapper, 1, api.handle("GetEnumAttributeAtIndex", rule, 1, kind)
        )
    passed, position = wrapper.parameters, first
    for kind in (each.type for each in function.parameters):
        if kind.shape == TypeShape.INTEGER:
            del passed[position + 1]
        position += 1 + (kind.is_pointer or (kind.has_real and doubles_numbers))
    end = new_block(wrapper)
    builder = IrBuilder(end)
    result = builder.call(rule, *passed)
    if returned != rule.result_type:
        parts = [builder.build("ExtractValue", result, i) for i in range(len(returned.parts))]
        result = IrValue(api.handle("GetPoison", returned))
        for index, part in enumerate(parts):
            result = builder.build("InsertValue", result, part, index)
    builder.build("Ret", 0 if result.type.shape == TypeShape.VOID else result)
    end.erase()
    return wrapper
