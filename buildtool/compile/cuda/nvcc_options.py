"""Parses nvcc's command line, which has a syntax of its own.

Each option has a long and a short name, and its value follows after `=` or in the next word.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

UNKNOWN = "?"
"""The `Option.name` of a flag that nvcc does not know, and that goes to the host compiler."""

# Each entry is LONG:SHORT, or one name that serves as both. A final `=` means that the option takes
# one value, and a final `,` that it takes a comma-separated list.
_TABLE = """
    cuda cubin fatbin ptx optix-ir ltoir preprocess:E generate-dependencies:M
    generate-nonsystem-dependencies:MM generate-dependencies-with-compile:MD
    generate-nonsystem-dependencies-with-compile:MMD dependency-output:MF=
    generate-dependency-targets:MP dependency-target-name:MT= compile:c device-c:dc device-w:dw
    device-link:dlink link lib run output-file:o= pre-include:include, objdir-as-tempdir:objtemp
    library:l, define-macro:D, undefine-macro:U, include-path:I, system-include:isystem,
    library-path:L, output-directory:odir= compiler-bindir:ccbin= allow-unsupported-compiler
    archiver-binary:arbin= cudart= cudadevrt= libdevice-directory:ldir=
    target-directory:target-dir= use-local-env force-cl-env-setup profile:pg debug:g
    device-debug:G generate-line-info:lineinfo optimization-info:opt-info, optimize:O=
    Ofast-compile:Ofc= dopt= dlink-time-opt:dlto lto gen-opt-lto ftemplate-backtrace-limit=
    ftemplate-depth= no-exceptions:noeh shared x= std= no-host-device-initializer-list:nohdinitlist
    no-host-device-move-forward:nohdmoveforward expt-relaxed-constexpr extended-lambda
    expt-extended-lambda machine:m= m64 compiler-options:Xcompiler, linker-options:Xlinker,
    archive-options:Xarchive, ptxas-options:Xptxas, nvlink-options:Xnvlink,
    cudafe-options:Xcudafe, fatbin-options:Xfatbin, cicc-options:Xcicc,
    static-global-template-stub= device-entity-has-hidden-visibility=
    forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts
    dont-use-profile:noprof dryrun verbose:v threads:t= split-compile= split-compile-extended=
    fdevice-syntax-only fdevice-time-trace= keep keep-dir= save-temps clean-targets:clean time=
    run-args, input-drive-prefix:idp= dependency-drive-prefix:ddp= drive-prefix:dp=
    no-align-double no-device-link:nodlink gpu-architecture:arch= gpu-code:code,
    generate-code:gencode= relocatable-device-code:rdc= entries:e, maxrregcount= use_fast_math ftz=
    prec-div= prec-sqrt= fmad= extra-device-vectorization default-stream= disable-warnings:w
    keep-device-functions source-in-ptx:src-in-ptx restrict Wreorder Wdefault-stream-launch
    Wmissing-launch-bounds Wext-lambda-captures-this Wno-deprecated-declarations
    Wno-deprecated-gpu-targets Werror, resource-usage:res-usage extensible-whole-program:ewp
    no-compress qpp-config compile-as-tools-patch:astoolspatch list-gpu-code:code-ls
    list-gpu-arch:arch-ls display-error-number:err-no no-display-error-number:no-err-no diag-error,
    diag-suppress, diag-warn, host-linker-script:hls= augment-host-linker-script:aug-hls
    host-relocatable-link:r relocatable-link:r
    brief-diagnostics:brief-diag= jump-table-density:jtd=
    relocatable-ptx:reloc-ptx device-stack-protector= compress-mode= frandom-seed= sanitize=
    jobserver help:h version:V options-file:optf,
"""
# The value of these options may follow the name directly, as in `-DNAME`.
_MAY_BE_JOINED = ("-D", "-U", "-I", "-L", "-l", "-O", "-isystem")
# A comma ends an item, unless it is escaped or in double quotes.
_ITEM = re.compile(r'(?:\\.|"(?:\\.|[^"\\])*"|[^,])+', re.DOTALL)
_MAX_FILE_DEPTH = 15


class NvccError(Exception):
    """An nvcc command cannot be carried out. The message gives the cause and a next step."""


class Option(NamedTuple):
    """One option of an nvcc command with its values, or one input file."""

    name: str
    """The long name, without dashes. It is empty for an input file."""
    values: tuple[str, ...]
    words: tuple[str, ...]
    """The words as they were on the command line. An option from an options file has none."""

    @property
    def spelling(self) -> str:
        """The option as an error message should show it."""
        return " ".join(self.words) or f"--{self.name}"


def _spellings() -> Iterator[tuple[str, tuple[str, str]]]:
    for entry in _TABLE.split():
        names = entry.rstrip("=,")
        long, _, short = names.partition(":")
        for spelling in (f"--{long}", f"-{short or long}"):
            yield spelling, (long, entry[len(names) :])


SPELLINGS = dict(_spellings())
"""Maps each spelling of an option to its long name and its suffix in `_TABLE`: `=`, `,` or none."""


def parse(words: Iterable[str], cwd: str = "", depth: int = 0) -> list[Option]:
    """Parses the words of an nvcc command into options, in their original order.

    Each `--options-file` stays in the result, followed by the options that its file holds. A
    relative path to such a file is resolved against `cwd`.
    """
    options, stream = [], iter(words)
    for word in stream:
        option = _parse_word(word, stream)
        options.append(option)
        for file in option.values if option.name == "options-file" else ():
            inside = parse(_file_words(os.path.join(cwd, file), depth), cwd, depth + 1)
            options += (each._replace(words=()) for each in inside)
    return options


def last_value(options: Sequence[Option], name: str) -> str | None:
    """Returns the last value given to the option with this long name, or `None`."""
    values = [value for each in options if each.name == name for value in each.values]
    return values[-1] if values else None


def host_words(options: Sequence[Option]) -> list[str]:
    """Returns the words that `-Xcompiler` passes on to the host's compiler."""
    values = (value for each in options if each.name == "compiler-options" for value in each.values)
    return [word for value in values for word in split_words(value)]


def split_words(text: str) -> list[str]:
    """Splits text into words as a POSIX shell would, since nvcc starts its tools through one."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise NvccError(f"cannot read {text!r}: {str(error).lower()}. Correct it.") from None


def _parse_word(word: str, stream: Iterator[str]) -> Option:
    """Parses one word, and takes the option's value from `stream` if it is in the next word."""
    if not word.startswith("-"):
        return Option("", (word,), (word,))
    spelling, equals, value = word.partition("=")
    if spelling not in SPELLINGS:
        spelling = next(filter(word.startswith, _MAY_BE_JOINED), "")
        equals, value = "=", word[len(spelling) :]
    name, takes = SPELLINGS.get(spelling, (UNKNOWN, ""))
    if name == UNKNOWN or (equals and not takes):
        return Option(UNKNOWN, (word,), (word,))
    if not takes:
        return Option(name, (), (word,))
    words: tuple[str, ...] = (word,)
    if not equals:
        if (following := next(stream, None)) is None:
            raise NvccError(f"{word} is the last word of the command. Give it a value.")
        value, words = following, (word, following)
    items = [item.replace("\\,", ",") for item in _ITEM.findall(value)] if takes == "," else [value]
    return Option(name, tuple(items), words)


def _file_words(path: str, depth: int) -> list[str]:
    if depth >= _MAX_FILE_DEPTH:
        raise NvccError(f"the options file {path} names itself. Break the cycle.")
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return split_words(file.read())
    except (OSError, ValueError) as error:
        raise NvccError(f"cannot read the options file: {error}. Correct its name.") from None
