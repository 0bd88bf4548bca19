"""Parses compiler and linker flags, which are in gcc's syntax wherever they come from.

An option and its value stay together in one `Argument`, and each option has one name however it was
spelt.
"""

# Long lists of names read best as text.
# ruff: noqa: SIM905

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from buildtool.toolchain.languages import language_of
from buildtool.toolchain.response_files import expand

LINKER = "-Wl,"
HEADER_DIR_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
CPU_OPTIONS = ("-march=", "-mcpu=", "-mtune=")
# Windows allows 32,767 characters, and quoting adds some.
LONGEST_COMMAND = 24_000

# These options take a value, either in the same word or in the next.
_JOINABLE = (*HEADER_DIR_OPTIONS, "-L", "-l", "-D", "-U", "-x", "-MF", "-MT", "-MQ", "-o", "-F")
_SEPARATE = frozenset(
    """
    -include -include-pch -imacros -isysroot --sysroot -Xclang -Xassembler -Xpreprocessor -mllvm
    --param -target -arch
    """.split()
)
# The compiler hands these to the linker as they are.
_PASSED_TO_LINKER = frozenset(
    """
    -framework -weak_framework -install_name -current_version -compatibility_version -undefined
    -exported_symbols_list -unexported_symbols_list -force_load -all_load -dead_strip -ObjC
    -headerpad_max_install_names -single_module -bind_at_load -rpath -z -u -e -T
    """.split()
)
_LINKER_VALUED = frozenset(
    """
    soname rpath rpath-link version-script dynamic-list out-implib output-def z u e T Map defsym
    wrap exclude-libs exclude-symbols retain-symbols-file dependency-file export-dynamic-symbol
    require-defined dynamic-linker hash-style sort-section init fini m subsystem image-base stack
    heap icf major-image-version minor-image-version major-os-version minor-os-version
    major-subsystem-version minor-subsystem-version install_name current_version
    compatibility_version exported_symbols_list unexported_symbols_list exported_symbol
    unexported_symbol force_load undefined framework weak_framework oso_prefix headerpad
    stack_size pagezero_size O y U trace-symbol file-alignment section-alignment
    """.split()
)
_LINKER_SYNONYMS = {
    "-h": "soname",
    "-R": "rpath",
    "-E": "export-dynamic",
    "--undefined": "u",
    "--entry": "e",
    "--script": "T",
    "-(": "start-group",
    "-)": "end-group",
    "-s": "strip-all",
    "-S": "strip-debug",
    "-x": "discard-all",
    "-V": "v",
    "--version": "v",
    "-implib": "out-implib",
    **dict.fromkeys(("-static", "-dn", "-non_shared"), "Bstatic"),
    **dict.fromkeys(("-dy", "-call_shared"), "Bdynamic"),
}
_SYNONYMS = {
    "--shared": "-shared",
    "--static": "-static",
    "-nopie": "-no-pie",
    "-static-pie": "-pie",
    "-export-dynamic": "-rdynamic",
    "--no-undefined": "-Wl,--no-undefined",
    "-Wl,/Brepro": "-Wl,-Brepro",
}
_ONLY_FOR_LINKING = frozenset(
    """
    -L -l -s -r -shared -dynamiclib -bundle -static -static-libgcc -static-libstdc++ -shared-libgcc
    -rdynamic -pie -no-pie -fuse-ld= -nostdlib -nostdlib++ -nodefaultlibs -nostartfiles -mwindows
    -mconsole -mdll
    """.split()
)
_NAMING_FILES = frozenset(
    """
    -include -imacros -include-pch -fprofile-use= -fprofile-instr-use= -fsanitize-ignorelist=
    -specs= -Wl,version-script -Wl,dynamic-list -Wl,T -Wl,retain-symbols-file -Wl,force_load
    -Wl,exported_symbols_list -Wl,unexported_symbols_list
    """.split()
)


class Argument(NamedTuple):
    """One option with its value, or one input file."""

    option: str
    """The option's name, such as `-I` or `-std=`. It is empty for an input file.

    A linker option is named `-Wl,NAME`, without NAME's own dashes.
    """
    value: str
    words: tuple[str, ...]
    """The words to pass on. For a linker option they are the linker's own, without `-Wl,`."""

    @property
    def is_for_linker(self) -> bool:
        """Whether this is an option of the linker itself, as opposed to one of the compiler."""
        return self.option.startswith(LINKER)

    @property
    def is_only_for_linking(self) -> bool:
        """Whether this option has no meaning in a compile, like `-l` or a linker option."""
        return self.is_for_linker or self.option in _ONLY_FOR_LINKING

    def with_value(self, value: str) -> "Argument":
        """Returns the same option, spelt the same way, with another value."""
        *before, last = self.words
        return Argument(self.option, value, (*before, last.removesuffix(self.value) + value))


def input_file(path: str | os.PathLike[str]) -> Argument:
    """Returns the argument that names an input file."""
    return Argument("", os.fspath(path), (os.fspath(path),))


def linker_option(*words: str) -> Argument:
    """Parses the words of one linker option. Unlike with `-Wl,`, its value may hold commas."""
    (parsed,) = parse(part for word in words for part in ("-Xlinker", word))
    return parsed


def parse(words: Iterable[str], cwd: str = "", seen: list[str] | None = None) -> list[Argument]:
    """Parses a command line into arguments, and expands its response files.

    Relative paths are looked up from `cwd`. The path of each response file that was looked for is
    appended to `seen`.
    """
    parsed, seen = [], [] if seen is None else seen
    stream = (
        (is_for_linker, inner)
        for is_for_linker, word in _flatten(expand(words, cwd, seen))
        for inner in (expand([word], cwd, seen) if is_for_linker and word[:1] == "@" else [word])
    )
    for is_for_linker, word in stream:
        if is_for_linker or word in _PASSED_TO_LINKER:
            parsed.append(_parse_linker_word(word, stream, cwd))
        else:
            parsed.append(_parse_word(word, stream))
    return parsed


def words_of(arguments: Iterable[Argument]) -> list[str]:
    """Converts arguments back to a compiler's command line, with `-Wl,` or `-Xlinker` as needed."""
    words: list[str] = []
    for argument in arguments:
        if not argument.is_for_linker:
            words += argument.words
        elif all(word and "," not in word for word in argument.words):
            words.append(LINKER + ",".join(argument.words))
        else:
            words += (part for word in argument.words for part in ("-Xlinker", word))
    return words


def value_of(arguments: Iterable[Argument], option: str) -> str | None:
    """Returns an option's last value, which is the one that counts, or `None` if it is absent."""
    values = [argument.value for argument in arguments if argument.option == option]
    return values[-1] if values else None


def may_name_file(argument: Argument) -> bool:
    """Returns whether this is an input, or an option whose value may be a file to read."""
    return not argument.option or argument.option in _NAMING_FILES


def concerns_link(argument: Argument) -> bool:
    """Returns whether a link needs to know that its objects were compiled with this flag."""
    return argument.option in ("-flto", "-flto=", "-fsanitize=", "-municode")


def machine_flags(arguments: Iterable[Argument]) -> tuple[str, ...]:
    """Returns the flags that may let the compiler use more CPU instructions, such as `-mavx2`."""
    words = words_of(each for each in arguments if not is_native(each))
    chosen = []
    for index, word in enumerate(words):
        if word.startswith("-m") and not word.startswith(("-mllvm", "-mtune=")):
            chosen.append(word)
        elif word == "-target-feature":
            chosen += words[index - 1 : index + 3]
    return tuple(chosen)


def is_cxx(arguments: Sequence[Argument], *, by_default: bool) -> bool:
    """Returns whether a command compiles C++. `by_default` is true for a compiler like `g++`."""
    if stated := value_of(arguments, "-x"):
        return "c++" in stated
    languages = (language_of(each.value) for each in arguments if not each.option)
    return by_default or any(language and language.is_cxx for language in languages)


def is_native(argument: Argument) -> bool:
    """Returns whether a flag targets the build machine's own CPU, as `-march=native` does."""
    return argument.option in CPU_OPTIONS and argument.value.startswith("native")


def native_warning(word: str, origin: str) -> str:
    """Returns the warning that a flag such as `-march=native`, from `origin`, was left out."""
    return (
        f"left out {word}, which {origin} asks for: the wheel has to run on other CPUs than this"
        " machine's. To require more than the platform's baseline, name a CPU in the recipe's"
        " cflags, and list its features in build.cpu-features."
    )


def _flatten(words: Iterator[str]) -> Iterator[tuple[bool, str]]:
    """Yields each word, and whether it is addressed to the linker."""
    for word in (_SYNONYMS.get(each, each) for each in words):
        if word == "-Xlinker":
            yield True, next(words, "")
        elif word.startswith(LINKER):
            yield from ((True, part) for part in word.split(",")[1:] if part)
        else:
            yield False, word


def _parse_word(word: str, stream: Iterator[tuple[bool, str]]) -> Argument:
    if word in _SEPARATE or word in _JOINABLE:
        value = next(stream, (False, ""))[1]
        is_joined = value and word in ("-I", "-L", "-l", "-D", "-U")
        return Argument(word, value, (word + value,) if is_joined else (word, value))
    if word == "-" or not word.startswith("-"):
        return input_file(word)
    name, equals, _ = word.partition("=")
    option = next((each for each in (*_JOINABLE, "-O") if word.startswith(each)), name + equals)
    return Argument(option, word[len(option) :], (word,))


def _parse_linker_word(word: str, stream: Iterator[tuple[bool, str]], cwd: str) -> Argument:
    if not word.startswith("-"):
        is_file = os.path.isfile(os.path.join(cwd, word))
        return input_file(word) if is_file else Argument(LINKER, word, (word,))
    if word.startswith(("-L", "-l")):
        return _parse_word(word, stream)
    if word[1:2] in ("z", "O") and word[2:] not in ("", "bjC"):
        return Argument(LINKER + word[1], word[2:], (word,))
    spelling, equals, value = word.partition("=")
    name = _LINKER_SYNONYMS.get(spelling, spelling.lstrip("-"))
    if name in _LINKER_VALUED and not equals:
        value = next(stream, (True, ""))[1]
        return Argument(LINKER + name, value, (word, value))
    return Argument(LINKER + name, value, (word,))
