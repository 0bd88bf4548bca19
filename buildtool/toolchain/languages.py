"""The one table of source languages, by file suffix."""

import os
from typing import NamedTuple


class Language(NamedTuple):
    """A source language, with the suffixes of its files."""

    name: str
    suffixes: tuple[str, ...]
    is_cxx: bool = False
    """Whether it takes the recipe's `cxxflags`, and needs the C++ runtime."""
    has_own_compiler: bool = False
    """Whether it needs a separate compiler, because the toolchain's does not take its files."""


C = Language("C", (".c", ".i", ".m"))
CXX = Language("C++", (".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".ii", ".mm"), is_cxx=True)
ASSEMBLY = Language("assembly", (".s", ".S", ".sx"))
CUDA = Language("CUDA", (".cu",), is_cxx=True)
NASM = Language("NASM", (".asm", ".nasm"), has_own_compiler=True)
RESOURCES = Language("Windows resources", (".rc",), has_own_compiler=True)
LANGUAGES = (C, CXX, ASSEMBLY, CUDA, NASM, RESOURCES)
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc")
UNSEEN_READS = (".incbin", ".include", "#pragma GCC pch_preprocess")
"""Directives that make the compiler read a file whose content the preprocessed text lacks."""
WITH_OTHER_FILES = ("-fprofile", "-fsanitize-", "-fplugin", "-specs", "-include-pch", "--coverage")
"""How the flags begin with which the compiler reads or writes more than the preprocessor does."""

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def language_of(path: str | os.PathLike[str]) -> Language | None:
    """Returns the language that a file's suffix stands for, or `None` if it is not a source."""
    return _BY_SUFFIX.get(os.path.splitext(path)[1])
