"""The bridge between zig's LLVM 22 and Enzyme's LLVM 24, as text.

Both versions are pinned, so this holds exactly their differences, and makes up for the habits of
Enzyme's entry point. Raising either pin means revisiting it.
"""

import re
from collections.abc import Callable
from fractions import Fraction

_STRING = r'"[^"]*"'
_GLOBAL = rf"@(?:{_STRING}|[-\w$.]+)"

# The words between `define` and the return type that say who may see a function.
_VISIBILITY = (
    r"(?:(?:private|internal|available_externally|linkonce(?:_odr)?|weak(?:_odr)?"
    r"|dso_local|hidden|protected|dllexport) )*"
)
_DEFINITION = re.compile(rf"^define ({_VISIBILITY})([^@\n]*)({_GLOBAL})(.*)$", re.M)
_DISCARDABLE = re.compile("private|internal|available_externally|linkonce")

# Enzyme runs as if for the host's processor, which must not try to interpret these.
_PROCESSOR_ATTRIBUTE = r'(target-cpu|target-features|tune-cpu)"='
_KEPT_TABLE = "buildtool.kept"

# What `assert` calls on Windows, macOS and a GPU. Enzyme knows only Linux's to be harmless.
_ASSERTION_HANDLER = re.compile(
    r"^declare [^@\n]*@(?:_w?assert|__assert_rtn|__assertfail)\(.*\)(?: \w*unnamed_addr)?", re.M
)

# `new` and `delete`. Enzyme knows their names only where a size is an `unsigned long`, which is
# spelt `m`. On Windows it is `y`.
_ALLOCATOR = r"@_Z(?:n[wa]|d[la]Pv)"

# Function attributes that change what code is right. The rest are inferred again.
_KEPT_ATTRIBUTES = frozenset(
    """alwaysinline cold convergent naked nobuiltin noinline noreturn nounwind null_pointer_is_valid
    optnone returns_twice ssp sspreq sspstrong strictfp uwtable""".split()  # noqa: SIM905
)
_NEW_PARAMETER_ATTRIBUTE = re.compile(r" (?:nofree|nofreeobj|dead_on_return(?:\(\d+\))?)(?=[ ,)])")

# Type: the prefix of its literals in LLVM 22, and the bits of its exponent and its fraction.
_FLOAT_FORMATS = {
    "half": ("0xH", 5, 10),
    "bfloat": ("0xR", 8, 7),
    "float": ("0x", 8, 23),
    "double": ("0x", 11, 52),
    "x86_fp80": ("0xK", 15, 63),
    "fp128": ("0xL", 15, 112),
    "ppc_fp128": ("0xM", 11, 52),
}
_FLOAT_TOKEN = re.compile(
    rf"(?<![-\w$.%@#!])(?:(?P<type>{'|'.join(_FLOAT_FORMATS)})|f0x(?P<bits>[0-9A-Fa-f]+)"
    r"|(?P<sign>[-+]?)(?:(?P<decimal>\d{1,999}\.\d{,999}(?:[eE][-+]?\d{1,4})?)"
    r"|(?<=[-+])(?P<special>inf|qnan|s?nan\(0x(?P<payload>[0-9A-Fa-f]+)\))))(?![-\w$.:])"
)


def to_enzyme(ir: str, *, vectorize: bool) -> str:
    """Prepares zig's IR. Enzyme makes every function internal, and drops those not in use."""
    ir = _rename(ir, "@entry", "@buildtool.entry")  # the name of Enzyme's wrapper
    ir = re.sub(f'"{_PROCESSOR_ATTRIBUTE}', r'"buildtool-\1"=', ir)
    # LLVM 24 writes alias scopes in another form, and aborts on the old one. They are only hints.
    ir = re.sub(r", !(?:alias\.scope|noalias) !\d+", "", ir)
    # It also aborts on POWER's values of this flag, which only adds a note to the object.
    ir = ir.replace('!"float-abi"', '!"buildtool-float-abi"')
    ir = re.sub(f"({_ALLOCATOR})y", r"\1m", ir)
    ir = _ASSERTION_HANDLER.sub(r'\g<0> nofree "enzyme_inactive"', ir)
    if not vectorize:
        ir = re.sub(r"^(attributes #\d+ = \{)", r"\1 noimplicitfloat", ir, flags=re.M)
    kept = [f"ptr {name}" for name in _visible_functions(ir)]
    return (
        f"{ir}\n@{_KEPT_TABLE} = global [{len(kept)} x ptr] [{', '.join(kept)}]\n"
        "define void @buildtool_unused(ptr %out, ptr %in) {\n  ret void\n}\n"
    )


def from_enzyme(ir: str, *, original: str) -> str:
    """Enzyme's output as zig reads it, with the target and the visible functions of `original`."""
    ir = re.sub(r"^define [^@\n]*@entry\(.*?^\}\n", "", ir, flags=re.M | re.S)
    ir = _rename(ir, "@buildtool.entry", "@entry")
    if re.search(r"^target triple = .*windows", original, re.M):
        ir = re.sub(f"({_ALLOCATOR})m", r"\1y", ir)
    # Enzyme marks derivatives as fast math, under which an infinite or NaN gradient is undefined.
    keep_fast_math = '"no-nans-fp-math"="true"' in original
    lines = re.findall(r"^target (?:datalayout|triple) = .*", original, re.M)
    for line in ir.splitlines():
        if line.startswith(("!", "target ", "source_filename", f"@{_KEPT_TABLE} ")):
            continue
        if line.startswith("attributes "):
            lines.append(_attribute_group(line))
        elif not re.search(r"@llvm\.experimental\.noalias\.scope\.decl\(|^\s+#dbg_", line):
            lines.append(_code_line(line, keep_fast_math))
    visible = _visible_functions(original)

    def restore(found: re.Match[str]) -> str:
        visibility, result, name, rest = found.groups()
        if name not in visible:
            # The linker may discard a comdat for another object's, and an internal name with it.
            rest = _outside_strings(rest, lambda code: re.sub(r" comdat(\(.*?\))?", "", code))
        return f"define {visible.get(name, visibility)}{result}{name}{rest}"

    return _DEFINITION.sub(restore, "\n".join(lines) + "\n")


def _visible_functions(ir: str) -> dict[str, str]:
    return {
        name: visibility
        for visibility, result, name, _ in _DEFINITION.findall(ir)
        # The host looks a kernel up by its name, whatever its linkage.
        if "ptx_kernel" in result or not _DISCARDABLE.search(visibility)
    }


def _rename(ir: str, old: str, new: str) -> str:
    return re.sub(f"{_GLOBAL}|{_STRING}", lambda found: new if found[0] == old else found[0], ir)


def _outside_strings(line: str, change: Callable[[str], str]) -> str:
    """Applies `change` to a line whose quoted parts are hidden from it, and its comment gone."""
    strings = iter(re.findall(_STRING, line))
    code = change(re.sub(_STRING, '""', line).partition(";")[0].rstrip())
    return re.sub('""', lambda _: next(strings), code)


def _attribute_group(line: str) -> str:
    head, _, body = line.partition("{")
    words = re.findall(rf"{_STRING}(?:={_STRING})?|\w+(?:\([^)]*\))?", body)
    kept = [
        re.sub(f'^"buildtool-{_PROCESSOR_ATTRIBUTE}', r'"\1"=', word)
        for word in words
        if word.startswith('"') or word.partition("(")[0] in _KEPT_ATTRIBUTES
    ]
    # A group may not be empty.
    return head + " ".join(["{", *(kept or ['"buildtool"']), "}"])


def _code_line(line: str, keep_fast_math: bool) -> str:
    def change(code: str) -> str:
        code = re.sub(r",? ![-\w.]+ !\d+", "", code)
        code = _NEW_PARAMETER_ATTRIBUTE.sub("", code)
        if not keep_fast_math:
            code = re.sub(r" (?:fast|reassoc|nnan|ninf|arcp|afn)(?= )", "", code)
        return _rewrite_floats(code)

    return _outside_strings(line, change)


def _rewrite_floats(code: str) -> str:
    """LLVM 24 writes short decimals, `+inf` and `f0x` bit patterns; LLVM 22 wants exact hex."""
    current = "double"

    def rewrite(token: re.Match[str]) -> str:
        nonlocal current
        if token["type"]:
            current = token["type"]
            return token[0]
        return _spell(current, int(token["bits"], 16) if token["bits"] else _encode(current, token))

    return _FLOAT_TOKEN.sub(rewrite, code)


def _encode(kind: str, token: re.Match[str]) -> int:
    _, exponent_bits, fraction_bits = _FLOAT_FORMATS[kind]
    if special := token["special"]:
        is_quiet = special.startswith(("qnan", "nan"))
        exponent = (1 << exponent_bits) - 1
        fraction = is_quiet << (fraction_bits - 1) | int(token["payload"] or "0", 16)
    else:
        magnitude = _nearest(Fraction(token["decimal"]), exponent_bits, fraction_bits)
        exponent, fraction = divmod(magnitude, 1 << fraction_bits)
    if kind == "x86_fp80":  # stores its leading bit
        fraction |= (exponent != 0) << fraction_bits
        fraction_bits += 1
    return ((token["sign"] == "-") << exponent_bits | exponent) << fraction_bits | fraction


def _nearest(value: Fraction, exponent_bits: int, fraction_bits: int) -> int:
    """The IEEE 754 bits of the number nearest to a value that is not negative."""
    if not value:
        return 0
    lowest = 2 - (1 << (exponent_bits - 1))
    power = value.numerator.bit_length() - value.denominator.bit_length()
    power = max(power - (value < Fraction(2) ** power), lowest)
    # The leading bit, and any carry from rounding, land in the exponent.
    return ((power - lowest) << fraction_bits) + round(
        value / Fraction(2) ** (power - fraction_bits)
    )


def _spell(kind: str, bits: int) -> str:
    prefix = _FLOAT_FORMATS[kind][0]
    if kind == "float":  # written as the double of the same value
        sign, exponent, fraction = bits >> 31, bits >> 23 & 0xFF, bits & 0x7FFFFF
        if exponent:
            magnitude = (0x7FF if exponent == 0xFF else exponent + 896) << 52 | fraction << 29
        else:
            magnitude = _nearest(Fraction(fraction, 1 << 149), 11, 52)
        return f"{prefix}{sign << 63 | magnitude:016X}"
    if kind in ("fp128", "ppc_fp128"):  # low half first
        return f"{prefix}{bits & (1 << 64) - 1:016X}{bits >> 64:016X}"
    digits = {"double": 16, "x86_fp80": 20}.get(kind, 4)
    return f"{prefix}{bits:0{digits}X}"
