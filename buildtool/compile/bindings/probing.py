"""Compiles a variable for each declared name, and binds the name from what the compiler made."""

import re
from collections.abc import Mapping

from buildtool.compile.bindings.c_types import TypeReader
from buildtool.compile.bindings.clang import PROBE, HeaderCompiler
from buildtool.compile.bindings.declarations import Declaration, Declared
from buildtool.compile.bindings.llvm_text import Module
from buildtool.compile.bindings.model import Bindings, UnbindableError

_VARIABLE = "buildtool_probe_"
_AT_FAULT = re.compile(rf"(?m)^{re.escape(PROBE)}:(\d+):\d+: (?:fatal )?error")
# A macro that contains one of these is not probed. It is not a usable expression, and it could hide
# the errors of the lines after it.
_NO_EXPRESSION = re.compile(
    r"[{};]|\b(_Pragma|__attribute__|__declspec|extern|__LINE__|__FILE__)\b"
)
_LITERAL = re.compile(r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """, re.VERBOSE)
_NOT_CONSTANT = "is no number and no string"


def bind(compiler: HeaderCompiler, declared: Declared, exported: set[str] | None) -> Bindings:
    """Returns the bindings for the declared names. Those that fail are listed in `unbound`.

    If `exported` is given, a function or a variable is bound only if its symbol is in it.
    """
    found = Bindings(comments=declared.comments, unbound=dict(declared.unbound))
    listed = dict(enumerate(declared.listed.values(), 1))
    module, compiled = _compile(compiler, listed, declared.macro_bodies)
    reader = TypeReader(module, found, compiler.platform)
    # Types come first, so that a struct with no tag gets the name of its own typedef.
    for number, each in sorted(listed.items(), key=lambda item: item[1].kind != "type"):
        try:
            if number not in compiled:
                raise UnbindableError(_NOT_CONSTANT if each.kind == "constant" else "is unusable")
            if each.symbol and exported is not None and each.symbol not in exported:
                raise UnbindableError("is exported by no library of the wheel")
            _bind_one(each, f"{_VARIABLE}{number}", module, reader, found)
        except UnbindableError as error:
            found.unbound[each.name] = str(error)
    for name, body in declared.macro_bodies.items():
        # A macro that expands to a function's name becomes an alias of it. Libraries use such
        # macros to rename a function when they change it.
        if body in found.functions:
            found.functions[name] = found.functions[body]
            found.parameter_names[name] = found.parameter_names[body]
    for name in (*found.functions, *found.constants):
        found.unbound.pop(name, None)
    return found


def _bind_one(
    wanted: Declaration, variable: str, module: Module, reader: TypeReader, found: Bindings
) -> None:
    name, node = wanted.name, module.type_of(variable)
    if wanted.kind == "constant":
        if (value := module.value_of(variable, reader.of(node))) is None:
            raise UnbindableError(_NOT_CONSTANT)
        found.constants[name] = value
    elif wanted.kind == "type":
        meaning = reader.of(module.base(node), name)
        # Where a tag and a typedef have one name, the typedef keeps it.
        found.types[name] = found.types.get(name, meaning) if " " in wanted.spelling else meaning
    elif wanted.kind == "variable":
        found.variables[name] = (wanted.symbol, reader.of(module.base(node), f"{name}_type"))
    else:
        result, parameters, is_variadic = reader.signature(module.base(node), is_callback=False)
        given = (*wanted.parameters, *[""] * len(parameters))[: len(parameters)]
        names = [each or f"argument{index}" for index, each in enumerate(given, 1)]
        found.functions[name] = (wanted.symbol, result, parameters)
        found.parameter_names[name] = [*names, *["..."] * is_variadic]
        for each, meaning in zip(names, parameters, strict=True):
            if meaning[0] == "callback" and meaning not in found.types.values():
                found.types.setdefault(f"{name}_{each}", meaning)


def _compile(
    compiler: HeaderCompiler, listed: Mapping[int, Declaration], bodies: Mapping[str, str]
) -> tuple[Module, set[int]]:
    """Compiles a probe variable for each name. Returns the module, and the numbers that compiled.

    Each probe is on the line of its number, so an error shows which one to drop before trying
    again.
    """
    kept = {
        number
        for number, each in listed.items()
        if each.kind != "constant" or _may_be_expression(bodies.get(each.name, ""))
    }
    options = ("-S", "-emit-llvm", "-g", "-fstandalone-debug", "-O0", "-o", "-")
    while True:
        code = "".join(f"{_probe(n, each) * (n in kept)}\n" for n, each in listed.items())
        finished = compiler.run(*options, code=code, check=False)
        if not finished.returncode:
            return Module(finished.stdout), kept
        if not (at_fault := kept.intersection(map(int, _AT_FAULT.findall(finished.stderr)))):
            compiler.run(*options, code=code)  # This raises, with the compiler's message.
        kept -= at_fault


def _may_be_expression(body: str) -> bool:
    code = _LITERAL.sub("0", body)
    return not _NO_EXPRESSION.search(code) and code.count("(") == code.count(")")


def _probe(number: int, wanted: Declaration) -> str:
    if wanted.kind == "constant":
        return f"const __auto_type {_VARIABLE}{number} = ({wanted.spelling});"
    return f"__typeof__({wanted.spelling}) *{_VARIABLE}{number};"
