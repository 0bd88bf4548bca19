"""Generates the C source of a relay's exported functions.

Each function is an ordinary Windows function that calls through a `sysv_abi` pointer, so the C
compiler does the conversion between the two calling conventions.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from stubgen.catalogue.calls import REASONS, Call, Interface, Passing, Shape


@dataclass(frozen=True)
class _Rule:
    """The C fragments that pass one kind of argument from Windows to Linux.

    In a fragment, `@` stands for the argument's name. `_fill` expands the placeholders.
    """

    windows: str = "void *"
    """The argument's type on Windows."""
    linux: str = ""
    """Its type on Linux, if that differs."""
    before: str = ""
    """A statement to run before the call."""
    value: str = "@"
    """The expression that the Linux function receives."""
    after: str = ""
    """A statement to run after the call."""


# The keys are the type codes that stubgen/catalogue/calls.py explains.
_RULES: Mapping[str, _Rule] = {
    "v": _Rule("void"),
    "b": _Rule("int8_t"),
    "B": _Rule("uint8_t"),
    "h": _Rule("int16_t"),
    "H": _Rule("uint16_t"),
    "i": _Rule("int32_t"),
    "q": _Rule("int64_t"),
    "l": _Rule("int32_t", "int64_t"),
    "L": _Rule("uint32_t", "uint64_t"),
    "f": _Rule("float"),
    "d": _Rule("double"),
    "p": _Rule(),
    "n": _Rule(before="@ = linux_path(@);", after="release(@);"),
    "c": _Rule(value="linux_callback(@, GIVEN)"),
    "e": _Rule(
        before="void *@_found = @;",
        value="@ ? &@_found : NULL",
        after="result = store_entry(@, @_found, a0, result);",
    ),
    "[": _Rule(
        before="_Alignas(16) char @_copy[BYTES] = {0};",
        value="copy_in(@_copy, @, COPIED, GIVEN)",
        after="copy_out(@, @_copy, COPIED);",
    ),
}


def library(interface: Interface, windows_file: str, linux_file: str) -> str:
    """Returns the text of `library.inc`, the macros that describe the library to `relay.c`."""
    return (
        f'#define WINDOWS_FILE "{windows_file}"\n#define LINUX_FILE "{linux_file}"\n'
        f"#define NOT_SUPPORTED {interface.error}\n"
        f"#define FUNCTION_COUNT {len(interface.calls) + len(interface.unsupported)}\n"
    )


def functions(interface: Interface) -> str:
    """Returns the text of `functions.inc`, which defines every export and a table of them all.

    A function that cannot be forwarded is still exported. It reports why, and returns the library's
    code for "not supported".
    """
    calls = interface.calls.values()
    passed = [each for call in calls for each in (Passing(call.result), *call.parameters)]
    lines = list(map(_structure, dict.fromkeys(p.code for p in passed if p.code not in _RULES)))
    shapes = dict.fromkeys(shape for each in passed for shape in (each.copied, each.given) if shape)
    for shape in shapes:
        lines.append(f"static const struct shape {_name(shape)} = {{{', '.join(_facts(shape))}}};")
    table: list[str] = []
    for name, call in interface.calls.items():
        lines += _forwarder(name, len(table), call)
        table.append(f'{{"{name}", {name}, NULL}},')
    for name, reason in interface.unsupported.items():
        lines.append(f"EXPORTED int {name}(void) {{ return refuse({len(table)}); }}")
        table.append(f'{{"{name}", {name}, "{REASONS[reason]}"}},')
    return "\n".join([*lines, "static const struct function functions[] = {", *table, "};\n"])


def _forwarder(name: str, index: int, call: Call) -> Iterator[str]:
    """Yields the C lines of an export that forwards its call. `index` is its row in the table."""
    result, rules = _rule(call.result).windows, [_rule(each.code) for each in call.parameters]

    def filled(part: str) -> list[str]:
        texts = (getattr(rule, part) for rule in rules)
        return [_fill(text, i, call.parameters[i]) for i, text in enumerate(texts) if text]

    own = ", ".join(f"{rule.windows} a{i}" for i, rule in enumerate(rules)) or "void"
    theirs = ", ".join(rule.linux or rule.windows for rule in rules) or "void"
    yield f"EXPORTED {result} {name}({own}) {{"
    yield f"{result} (LINUX *call)({theirs}) = address_of({index}, {call.returns_status:d});"
    if call.returns_status:
        yield "if (!call) return NOT_SUPPORTED;"
    yield from filled("before")
    yield f"{result} result = " * (call.result != "v") + f"call({', '.join(filled('value'))});"
    yield from filled("after")
    yield "return result; }" if call.result != "v" else "}"


def _fill(text: str, index: int, passing: Passing) -> str:
    """Expands the placeholders in a rule's fragment, for the argument at position `index`.

    `COPIED` is the shape of the structure to copy, and `BYTES` is that structure's size on Linux.
    `GIVEN` is the shape of the structures that a callback receives.
    """
    for word, shape in (("COPIED", passing.copied), ("GIVEN", passing.given)):
        text = text.replace(word, f"&{_name(shape)}" if shape else "NULL")
    size = passing.copied.linux if passing.copied else 0
    return text.replace("BYTES", str(size)).replace("@", f"a{index}")


def _rule(code: str) -> _Rule:
    """Returns the rule for a type code. A code outside `_RULES` is a structure passed by value."""
    return _RULES.get(code) or _Rule(f"struct {code.strip('{}').replace('/', '_')}")


def _structure(code: str) -> str:
    """Returns the C definition of a stand-in for a structure that is passed by value.

    The real fields are not needed. Both calling conventions decide how to pass a structure from its
    size, its alignment and whether it holds floats.
    """
    size, *alignment = map(int, re.findall(r"\d+", code))
    members = f"float members[{size // 4}]" if code[1] == "f" else f"char members[{size}]"
    return f"{_rule(code).windows} {{ _Alignas({max([0, *alignment])}) {members}; }};"


def _facts(shape: Shape) -> list[str]:
    """Returns the values that initialize the C `struct shape`, in the order of its fields."""
    facts = (shape.size, shape.linux, int(shape.const), shape.callback, shape.tag, shape.arguments)
    return list(map(str, facts))


def _name(shape: Shape) -> str:
    return "_".join(["shape", *_facts(shape)]).replace("-1", "none")
