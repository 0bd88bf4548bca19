"""Refuses input that cannot become stubs. Names that pass are safe to put in C and assembly."""

import re
from collections import Counter
from collections.abc import Sequence

from buildtool.base.errors import UsageError
from buildtool.base.platforms import Platform
from stubgen.model import Fallback, Library
from stubgen.targets import target_for

# A POWER stub must be within a branch's 32 MiB of the first-call code.
MAX_SYMBOLS = 500_000
MAX_DLL_EXPORTS = 0xFFFF
MAX_NAME_LENGTH = 16_384

_C_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# This allows C names, and C++ names as Itanium and Microsoft mangle them. A name may not start with
# a dot, which is reserved for the assembler.
_SYMBOL_NAME = re.compile(r"[\w$?@][\w$?@.<>-]*")


def is_identifier(text: str) -> bool:
    """Returns whether the text is a C identifier, in ASCII."""
    return _C_IDENTIFIER.fullmatch(text) is not None


def is_symbol_name(text: str) -> bool:
    """Returns whether the text can name a stub. That includes mangled C++ names."""
    return len(text) <= MAX_NAME_LENGTH and _SYMBOL_NAME.fullmatch(text) is not None


def shown(text: str) -> str:
    """Returns a user's text in a form fit for a message: quoted, on one line, and short."""
    return repr(text if len(text) <= 80 else f"{text[:77]}...")


def _check_prefix(name: str) -> None:
    if not is_identifier(name) or len(name) > 128:
        raise UsageError(
            f"the stubs' name, {shown(name)}, is not a C identifier of up to 128 characters",
            hint="choose a name of letters, digits and _.",
        )


def check_count(count: int, subject: str) -> None:
    """Raises `UsageError` if `subject` has more symbols than the limit."""
    if count > MAX_SYMBOLS:
        raise UsageError(
            f"{subject} has more than the limit of {MAX_SYMBOLS:,} symbols",
            hint="stub only the symbols that you use.",
        )


def check_names(name: str, symbols: Sequence[str], platform: Platform) -> None:
    """Raises `UsageError` unless the stubs of the library `name` can define these symbols."""
    _check_prefix(name)
    count = len(symbols)
    check_count(count, name)
    if platform.binary_format == "pe" and count > MAX_DLL_EXPORTS:
        raise UsageError(
            f"{name} has {count:,} symbols, and a DLL can export at most {MAX_DLL_EXPORTS:,}",
            hint="split the list by DLL, or include only the symbols that you use.",
        )
    if not symbols:
        raise UsageError(f"{name} has no symbols to stub", hint="check the input and the patterns.")
    for symbol in symbols:
        # ELF linkers read what follows an @ as a version.
        if not is_symbol_name(symbol) or ("@" in symbol and platform.binary_format == "elf"):
            raise UsageError(
                f"{name}: {shown(symbol)} cannot be a symbol's name on {platform.name}",
                hint="exclude it.",
            )
    if len(set(symbols)) < len(symbols):
        repeated = Counter(symbols).most_common(1)[0][0]
        raise UsageError(f"{name}: {shown(repeated)} is listed twice", hint="keep one.")


def check_library(library: Library, platform: Platform) -> None:
    """Raises `UsageError` unless stubs can be generated for the library on this platform."""
    name = library.name
    check_names(name, [symbol.name for symbol in library.symbols], platform)
    if not library.load_names:
        raise UsageError(f"{name} has no file name to load", hint="give it a load name.")
    for file in (*library.load_names, *library.preload):
        if not file or not file.isprintable() or '"' in file:
            raise UsageError(
                f"{name}: {shown(file)} cannot be a library's file name",
                hint="leave out quotes and control characters.",
            )
    _check_fallback(name, library.fallback)
    imports, own_prefix = target_for(platform).format.imports, f"{name}_stub_"
    for symbol in library.symbols:
        if symbol.kind == "function" and (
            symbol.name in imports or symbol.name.startswith(own_prefix)
        ):
            raise UsageError(
                f"{name}: {symbol.name} cannot be stubbed, because the stubs use that name",
                hint="exclude it.",
            )
        if symbol.lookup is not None and not is_symbol_name(symbol.lookup):
            raise UsageError(f"{name}: {shown(symbol.lookup)} is no symbol", hint="correct it.")
        if symbol.ordinal is not None and not 1 <= symbol.ordinal <= MAX_DLL_EXPORTS:
            raise UsageError(
                f"{name}: {symbol.name} has the ordinal {symbol.ordinal}",
                hint=f"use one from 1 to {MAX_DLL_EXPORTS}.",
            )
        if symbol.fallback:
            _check_fallback(symbol.name, symbol.fallback)


def _check_fallback(subject: str, fallback: Fallback) -> None:
    if not -(1 << 63) <= fallback.value < 1 << 64:
        raise UsageError(
            f"{subject}: the status to return does not fit in 64 bits", hint="use a smaller one."
        )
