"""Links in the built-in rules, and redirects calls of the math library to them."""

import re
from collections.abc import Iterable

from buildtool.compile.enzyme.ir import api, kinds, requests, ruled_calls, tables
from buildtool.compile.enzyme.ir.building import IrBuilder
from buildtool.compile.enzyme.ir.flow import closure
from buildtool.compile.enzyme.ir.kinds import Linkage, Op, Sort
from buildtool.compile.enzyme.ir.modules import IrModule
from buildtool.compile.enzyme.ir.requests import FORWARD, REVERSE
from buildtool.compile.enzyme.ir.values import IrValue
from buildtool.compile.enzyme.ir.work import (
    HIDDEN_AND_ARGUMENT_MEMORY,
    HIDDEN_MEMORY,
    NO_MEMORY,
    PREFIX,
    Preparation,
    is_from_library,
)

LIBDEVICE_PREFIX = "__nv_"

# Enzyme's own rules for these functions are correct. It recognizes them by their C library names.
_LEFT_TO_ENZYME = """
    acos asin atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs floor fma
    fmax fmin log log10 log1p log2 nearbyint pow rint round sin sinh sqrt tan tanh trunc
    """.split()  # noqa: SIM905
_PAIR_INTRINSIC = re.compile(r"llvm\.(modf|frexp|sincospi)\.f(32|64)(?:\.i32)?")
_CLASSIFIER = re.compile(r"__?(isnan|isinf|finite|signbit|fpclassify)[fl]?")
_ON_HOST_TOO = (
    *("rsqrt", "rcbrt", "sinpi", "cospi", "erfinv", "erfcinv", "erfcx", "normcdf", "normcdfinv"),
)
# Maps other names of math functions to the names that rules/math.cc uses.
_ALIASES = {
    "_ZL7__tanhff": "fast_tanhf",
    **{f"__{name}{f}": f"{name}{f}" for name in ("sinpi", "cospi", "exp10") for f in ("", "f")},
    **{f"_{name}": name for name in ("hypot", "hypotf", "j0", "j1", "jn", "y0", "y1", "yn")},
}
# Prefixes of the runtime's functions that act as barriers. Memory may change across such a call, so
# a derivative cannot reload a value that was read before it.
_BARRIERS = ("block", "wait_", "warp", "clear", "enter", "leave")
# Prefixes of the runtime's functions that touch no memory that the source can see.
_WITHOUT_EFFECT = ("watch_", "active", "hold_", "zero_", "shuffle_", "send_")


def link(work: Preparation, rules: Iterable[IrModule], runtime: IrModule) -> set[str]:
    """Links the built-in rules into the module, and redirects math calls to them.

    The first of `rules` has the math functions. Those of `runtime` are only declared, so that
    Enzyme cannot see their bodies. Returns the names of the external functions that `rules` added.
    """
    module = work.module
    if not work.is_gpu and requests.needs_enzyme(module):
        _name_host_functions(module)
    called = {each: each.calls for each in module.functions if each not in work.ruled}
    math, *others = (module.link(each) for each in rules)
    added = [*math, *(function for each in others for function in each)]
    for defined in (each for each in runtime.functions if each.name.startswith(PREFIX)):
        _describe(module.declare(defined.name, defined.value_type), defined)
    for function in (each for each in module.functions if each.name.startswith(PREFIX)):
        if module.function(f"{function.name}__forward") or function.name.endswith("__inactive"):
            work.ruled[function] = {FORWARD, REVERSE}
    for function, calls in called.items():
        # The user's own `clear` or `realloc` has nothing to do with our helper of that name.
        is_namesake = (helper := work.rule(function.name)) and helper not in math
        if calls and not (is_namesake or function.name.startswith("llvm.")):
            _redirect(work, function, calls)
    _redirect_intrinsics(work)
    return {each.name for each in added}


def _name_host_functions(module: IrModule) -> None:
    """Gives C names to CUDA's math functions for the host, so that their rules can be found.

    Those functions have mangled names unless the C library declares them too. This also marks
    classifiers such as `__isnan` as having no derivative.
    """
    for name in _ON_HOST_TOO:
        for own, parameter in ((name, "d"), (f"{name}f", "f")):
            function = module.function(f"_Z{len(own)}{own}{parameter}")
            if function and is_from_library(function) and not module.function(own):
                function.rename(own)
    for function in module.functions:
        if _CLASSIFIER.fullmatch(function.name):
            function.add("enzyme_inactive", "nofree", "enzyme_no_escaping_allocation")


def _describe(declared: IrValue, defined: IrValue) -> None:
    """Adds the attributes that tell Enzyme what a runtime function does, as it gets no body."""
    name = declared.name.removeprefix(PREFIX)
    declared.add("nofree", "nounwind", "enzyme_no_escaping_allocation")
    if defined.has("convergent"):
        declared.add("convergent")
    if name.startswith(_BARRIERS):
        # Enzyme would otherwise skip the rule of a call that is given no number.
        declared.add("enzyme_active")
        return
    if name.startswith(("stay_", "hold_")):
        declared.add("enzyme_inactive")
    is_harmless = name.startswith(_WITHOUT_EFFECT)
    declared.add("memory", value=HIDDEN_MEMORY if is_harmless else HIDDEN_AND_ARGUMENT_MEMORY)
    for index, parameter in enumerate(declared.parameters):
        if parameter.type.is_pointer:
            declared.add("captures", parameter=index)


def _redirect(work: Preparation, function: IrValue, calls: list[IrValue]) -> None:
    """Points the calls of a math function at its built-in rule, or at a name that Enzyme knows."""
    # A function with a body is normally left alone. But CUDA's headers define `sinpi` and others
    # for the host with special cases that return constants, so the rule has to replace those.
    has_rule = work.rule(function.name) in work.ruled and is_from_library(function)
    if function.is_defined and not (function.name in _ALIASES or has_rule):
        return
    name = _ALIASES.get(function.name, function.name.removeprefix(LIBDEVICE_PREFIX))
    other = work.rule(name)
    if other and other.value_type != function.value_type:
        # `scalbln` takes a `long`, which on Windows has the size of the `int` that `scalbn` takes.
        other = work.rule(name.replace("scalbln", "scalbn"))
    if function.name.startswith(LIBDEVICE_PREFIX):
        given = [each.type for each in function.parameters]
        if not any(each.is_pointer for each in given):
            function.add("memory", value=NO_MEMORY)
            function.add("nounwind", "willreturn", "nofree")
        if not (function.result_type.has_real and any(each.has_real for each in given)):
            function.add("enzyme_inactive")
        is_known = name in _LEFT_TO_ENZYME or name.removesuffix("f") in _LEFT_TO_ENZYME
        if is_known and not ((own := work.module.function(name)) and own.is_defined):
            other = work.module.declare(name, function.value_type)
            other.add("memory", value=NO_MEMORY)
            other.add("nounwind", "willreturn")
    if other and other.value_type == function.value_type:
        for call in (each for each in calls if each.op == Op.CALL):
            builder, plain = IrBuilder(call), work.rule("integer__inactive")
            given_now = [
                builder.call(plain, each)
                if other in work.ruled
                and each.type == plain.result_type
                and each.sort != Sort.INTEGER
                else each
                for each in call.arguments
            ]
            call.replace(builder.call(other, *given_now))


def _redirect_intrinsics(work: Preparation) -> None:
    """Replaces the intrinsics for `modf`, `frexp` and `sincospi` with calls of built-in functions.

    clang turns those functions into intrinsics, for which Enzyme has no rules.
    """
    for function in (each for each in work.module.functions if not each.name.startswith(PREFIX)):
        if found := _PAIR_INTRINSIC.fullmatch(function.name):
            for call in function.calls:
                name = PREFIX + found[1] + "f" * (found[2] == "32")
                call_instead(work.module, call, name, call.arguments)


def register(work: Preparation, added: set[str]) -> None:
    """Registers with Enzyme the built-in rules that the module uses, and deletes the others.

    `added` is the result of `link`.
    """
    module = work.module

    def halves(function: IrValue) -> list[IrValue]:
        named = (f"{function.name}__{half}" for half in ("forward", "reverse", "tangent"))
        return list(filter(None, map(module.function, named)))

    ruled_calls.pin(work)
    for name in added:
        module.function(name).set_linkage(Linkage.INTERNAL)
    visible = [each for each in module.functions if each.is_defined and each.name not in added]
    for function in closure(visible, lambda each: requests.callees(each) + halves(each)):
        if function.name.startswith(PREFIX) and function.name.endswith("__inactive"):
            tables.register(module, "__enzyme_inactivefn", function)
        elif function.name.startswith(PREFIX) and halves(function):
            forward, reverse, tangent = halves(function)
            tables.register_rule(module, function, forward, reverse)
            tables.register_rule(module, function, tangent)
            if "read_unchanging" in function.name:
                function.add("enzyme_shouldrecompute")
    module.optimize("globaldce")


def call_instead(module: IrModule, instruction: IrValue, name: str, given: list[IrValue]) -> None:
    """Replaces an instruction or an intrinsic with a call of the C-style function `name`."""
    builder, result, parts = IrBuilder(instruction), instruction.type, instruction.type.parts
    # Where an intrinsic returns a pair, the C function stores the second value through a pointer.
    # The `sincos` family stores both.
    stored = parts if "sincos" in name else parts[1:]
    entry = IrBuilder(instruction.function.instructions[0]) if stored else builder
    places = [entry.build("Alloca", kind) for kind in stored]
    if parts:
        result = kinds.named("Void") if stored == parts else parts[0]
    signature = kinds.signature(result, [each.type for each in (*given, *places)])
    made = builder.call(module.declare(name, signature), *given, *places)
    if parts:
        loaded = [builder.build("Load2", *each) for each in zip(stored, places, strict=True)]
        values, made = [made, *loaded][-2:], IrValue(api.handle("GetPoison", instruction.type))
        for index, value in enumerate(values):
            made = builder.build("InsertValue", made, value, index)
    instruction.replace(made)
