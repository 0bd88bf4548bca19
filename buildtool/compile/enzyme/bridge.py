"""Converts textual IR between zig's LLVM 22 and Enzyme's LLVM 24.

Both versions are pinned, so this module handles only the differences between those two. It also
undoes the side effects of the entry point through which Enzyme is called. Review it whenever either
pin changes.
"""

import re
from collections.abc import Callable
from fractions import Fraction

_STRING = r'"[^"]*"'
_GLOBAL = rf"@(?:{_STRING}|[-\w$.]+)"

# Matches the linkage and visibility keywords between `define` and the return type.
_VISIBILITY = (
    r"(?:(?:private|internal|available_externally|linkonce(?:_odr)?|weak(?:_odr)?"
    r"|dso_local|hidden|protected|dllexport) )*"
)
_DEFINITION = re.compile(rf"^define ({_VISIBILITY})([^@\n]*)({_GLOBAL})(.*)$", re.M)
_DISCARDABLE = re.compile("private|internal|available_externally|linkonce")

# Enzyme runs as if for this machine's processor, so these attributes of the target's processor are
# renamed to keep it from interpreting them.
_PROCESSOR_ATTRIBUTE = r'(target-cpu|target-features|tune-cpu)"='
_KEPT_TABLE = "buildtool.kept"

# Matches the functions that `assert` calls on Windows, macOS and a GPU. They have to be marked as
# having no derivative, which Enzyme knows only of Linux's.
_ASSERTION_HANDLER = re.compile(
    r"^declare [^@\n]*@(?:_w?assert|__assert_rtn|__assertfail)\(.*\)(?: \w*unnamed_addr)?", re.M
)

# Matches the start of the mangled names of `new` and `delete`. Enzyme recognizes them only if the
# size is an `unsigned long`, which is mangled as `m`. On Windows the size is mangled as `y`.
_ALLOCATOR = r"@_Z(?:n[wa]|d[la]Pv)"

# These function attributes are kept in Enzyme's output, because they affect whether the generated
# code is correct. The other built-in ones are dropped, and LLVM infers them again.
_KEPT_ATTRIBUTES = frozenset(
    """alwaysinline cold convergent naked nobuiltin noinline noreturn nounwind null_pointer_is_valid
    optnone returns_twice ssp sspreq sspstrong strictfp uwtable""".split()  # noqa: SIM905
)
_NEW_PARAMETER_ATTRIBUTE = re.compile(r" (?:nofree|nofreeobj|dead_on_return(?:\(\d+\))?)(?=[ ,)])")

# Maps each floating-point type to the prefix of its literals in LLVM 22, and to the number of bits
# in its exponent and in its fraction.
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
    """Returns zig's IR rewritten so that Enzyme can process it.

    Enzyme makes every function internal and drops the unused ones, so the result has a table that
    refers to each visible function. Unless `vectorize` is set, functions get `noimplicitfloat`,
    which turns LLVM's vectorizers off.
    """
    ir = _rename(ir, "@entry", "@buildtool.entry")  # Enzyme's own wrapper is called `entry`.
    ir = re.sub(f'"{_PROCESSOR_ATTRIBUTE}', r'"buildtool-\1"=', ir)
    # LLVM 24 writes alias scopes in another form, and aborts on the old one. They are only hints.
    ir = re.sub(r", !(?:alias\.scope|noalias) !\d+", "", ir)
    # LLVM 24 also aborts on the values that this module flag has on POWER. The flag only adds a
    # note to the object.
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
    """Returns Enzyme's output rewritten so that zig's LLVM can read it.

    `original` is the IR from before `to_enzyme`. The result gets back its target, and the linkage
    of its visible functions.
    """
    ir = re.sub(r"^define [^@\n]*@entry\(.*?^\}\n", "", ir, flags=re.M | re.S)
    ir = _rename(ir, "@buildtool.entry", "@entry")
    if re.search(r"^target triple = .*windows", original, re.M):
        ir = re.sub(f"({_ALLOCATOR})m", r"\1y", ir)
    # Enzyme marks derivatives as fast math, which makes an infinite or NaN gradient undefined. So
    # those flags are removed, unless the source itself was compiled with fast math.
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
            # Take the function out of its comdat. The linker may discard that in favour of another
            # object's copy, and this internal function would be lost with it.
            rest = _outside_strings(rest, lambda code: re.sub(r" comdat(\(.*?\))?", "", code))
        return f"define {visible.get(name, visibility)}{result}{name}{rest}"

    return _DEFINITION.sub(restore, "\n".join(lines) + "\n")


def _visible_functions(ir: str) -> dict[str, str]:
    """Maps each function that must be kept for outside callers to its linkage keywords."""
    return {
        name: visibility
        for visibility, result, name, _ in _DEFINITION.findall(ir)
        # The host looks a kernel up by its name, whatever its linkage.
        if "ptx_kernel" in result or not _DISCARDABLE.search(visibility)
    }


def _rename(ir: str, old: str, new: str) -> str:
    return re.sub(f"{_GLOBAL}|{_STRING}", lambda found: new if found[0] == old else found[0], ir)


def _outside_strings(line: str, change: Callable[[str], str]) -> str:
    """Applies `change` to a line of IR, but not to its quoted strings, and drops its comment."""
    strings = iter(re.findall(_STRING, line))
    code = change(re.sub(_STRING, '""', line).partition(";")[0].rstrip())
    return re.sub('""', lambda _: next(strings), code)


def _attribute_group(line: str) -> str:
    """Rewrites an `attributes` line to keep only string attributes and `_KEPT_ATTRIBUTES`."""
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
    """Rewrites a line for LLVM 22, without its metadata and the attributes that are too new."""

    def change(code: str) -> str:
        code = re.sub(r",? ![-\w.]+ !\d+", "", code)
        code = _NEW_PARAMETER_ATTRIBUTE.sub("", code)
        if not keep_fast_math:
            code = re.sub(r" (?:fast|reassoc|nnan|ninf|arcp|afn)(?= )", "", code)
        return _rewrite_floats(code)

    return _outside_strings(line, change)


def _rewrite_floats(code: str) -> str:
    """Rewrites each floating-point literal in a line as the exact hex that LLVM 22 requires.

    LLVM 24 writes short decimals, `+inf` and `f0x` bit patterns. A literal is taken to have the
    floating-point type that was last named before it.
    """
    current = "double"

    def rewrite(token: re.Match[str]) -> str:
        nonlocal current
        if token["type"]:
            current = token["type"]
            return token[0]
        return _spell(current, int(token["bits"], 16) if token["bits"] else _encode(current, token))

    return _FLOAT_TOKEN.sub(rewrite, code)


def _encode(kind: str, token: re.Match[str]) -> int:
    """Returns the bits of a decimal, infinite or NaN literal in the floating-point type `kind`."""
    _, exponent_bits, fraction_bits = _FLOAT_FORMATS[kind]
    if special := token["special"]:
        is_quiet = special.startswith(("qnan", "nan"))
        exponent = (1 << exponent_bits) - 1
        fraction = is_quiet << (fraction_bits - 1) | int(token["payload"] or "0", 16)
    else:
        magnitude = _nearest(Fraction(token["decimal"]), exponent_bits, fraction_bits)
        exponent, fraction = divmod(magnitude, 1 << fraction_bits)
    if kind == "x86_fp80":  # This format stores the leading bit explicitly.
        fraction |= (exponent != 0) << fraction_bits
        fraction_bits += 1
    return ((token["sign"] == "-") << exponent_bits | exponent) << fraction_bits | fraction


def _nearest(value: Fraction, exponent_bits: int, fraction_bits: int) -> int:
    """Returns the IEEE 754 bits of the number nearest to `value`, which must not be negative."""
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
    """Returns LLVM 22's hex literal for the number of type `kind` that has these bits."""
    prefix = _FLOAT_FORMATS[kind][0]
    if kind == "float":  # A float is written as the double of the same value.
        sign, exponent, fraction = bits >> 31, bits >> 23 & 0xFF, bits & 0x7FFFFF
        if exponent:
            magnitude = (0x7FF if exponent == 0xFF else exponent + 896) << 52 | fraction << 29
        else:
            magnitude = _nearest(Fraction(fraction, 1 << 149), 11, 52)
        return f"{prefix}{sign << 63 | magnitude:016X}"
    if kind in ("fp128", "ppc_fp128"):  # These are written with the low half first.
        return f"{prefix}{bits & (1 << 64) - 1:016X}{bits >> 64:016X}"
    digits = {"double": 16, "x86_fp80": 20}.get(kind, 4)
    return f"{prefix}{bits:0{digits}X}"
