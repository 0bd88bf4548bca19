"""Checks for binaries that load, but clash with other libraries or reveal the build machine."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from buildtool.audit.report import Finding
from buildtool.audit.subject import ORIGIN, Member, Subject
from buildtool.base import parallel
from buildtool.base.name_patterns import matcher
from buildtool.base.progress import listed

# Linkers export these of their own accord, and nothing binds to them.
_UNAVOIDABLE = frozenset(
    ("_init", "_fini", "_edata", "_end", "__bss_start", "_mh_dylib_header", "__dso_handle", "")
)
_RUNTIME_SYMBOLS = ("__cxa_throw", "__gxx_personality_v0", "_Unwind_RaiseException")
_RUNTIME_LIBRARY = re.compile(r"lib(stdc\+\+|c\+\+|gcc_s|unwind)")
_SYSTEM_FOLDER = re.compile(r"(/usr)?/lib(64)?(/|$)|/System/")
_SCANNED_AT_ONCE = 1 << 20


def leaked_exports(subject: Subject) -> Iterator[Finding]:
    """Reports exported symbols that the recipe's `exports` does not allow."""
    for member in subject.native:
        if not member.allowed_exports:
            continue
        is_allowed = matcher(member.allowed_exports)
        if leaked := sorted(n for n in member.export_names - _UNAVOIDABLE if not is_allowed(n)):
            yield Finding(
                "exports",
                member.name,
                f"exports {listed(leaked)}, which the recipe's `exports` does not allow",
                "hide them (remove a dllexport, or a linker flag that exports them), or add them"
                " to `exports`.",
                tuple(leaked),
            )


def leaked_runtime(subject: Subject) -> Iterator[Finding]:
    """Yields a note for each ELF file that exports its own copy of the C++ runtime.

    Only ELF has one namespace for all libraries, in which two copies can get mixed.
    """
    for member in subject.native:
        if member.binary.format != "elf" or _RUNTIME_LIBRARY.search(member.name):
            continue
        if leaked := [name for name in _RUNTIME_SYMBOLS if name in member.export_names]:
            yield Finding(
                "exports",
                member.name,
                f"exports its own copy of the C++ runtime ({listed(leaked)}), which can get mixed"
                " with another copy in the process",
                "list its own symbols in the recipe's `exports`, or in a version script.",
                tuple(leaked),
                is_note=True,
            )


def run_paths(subject: Subject) -> Iterator[Finding]:
    """Reports stray run paths. In another tool's wheel, one that nothing uses is only a note."""
    for member in subject.native:
        if stray := [path or "." for path in member.binary.run_paths if is_stray_run_path(path)]:
            is_leftover = subject.is_foreign_wheel and not _may_use(subject, member, stray)
            yield Finding(
                "build-paths",
                member.name,
                f"has a leftover run path that nothing uses: {listed(stray)}"
                if is_leftover
                else f"looks for libraries in {listed(stray)}, on every user's machine",
                "remove that -rpath from the link. Run paths should start with $ORIGIN or"
                " @loader_path.",
                is_note=is_leftover,
            )


def _may_use(subject: Subject, member: Member, stray: list[str]) -> bool:
    """Returns whether the loader could take a needed library from one of the stray run paths."""
    needers = subject.closure(member) if member.binary.inherits_run_paths else [member]
    is_elf = member.binary.format == "elf"
    searched = [
        dependency
        for needer in needers
        for dependency in subject.dependencies[needer]
        if dependency.name.startswith("@rpath/") or (is_elf and "/" not in dependency.name)
    ]
    # A relative path starts at the user's current folder, where any library may lie.
    if any(not path.startswith("/") for path in stray):
        return bool(searched)
    return not all(each.system or (each.member and each.is_on_path) for each in searched)


def build_paths(subject: Subject) -> Iterator[Finding]:
    """Reports binaries that contain the path of the recipe, of an input or of the cache."""
    for member in subject.native if subject.build_folders else ():
        # assert() on Windows keeps its file's name in UTF-16.
        encodings = ("utf-8", "utf-16-le") if member.binary.format == "pe" else ("utf-8",)
        if found := _find_path(member.binary.path, subject.build_folders, encodings):
            yield Finding(
                "build-paths",
                member.name,
                f"contains the path {found}, so it would differ if built elsewhere",
                "keep absolute paths out of macros, generated files and -rpath; for __FILE__ and"
                " debug information, compile with -ffile-prefix-map=FOLDER=.",
                # A file that came ready-made gives the same wheel wherever it is packed.
                is_note=not member.is_compiled_here,
            )


def is_stray_run_path(path: str) -> bool:
    """Returns whether a run path is neither relative to its binary nor a system folder."""
    return not ORIGIN.match(path) and not _SYSTEM_FOLDER.match(path)


def _find_path(file: Path, folders: Iterable[Path], encodings: Iterable[str]) -> str | None:
    """Returns a path in the file's bytes that starts with one of the folders, or `None`."""
    spellings = sorted({text for f in folders for text in (str(f), f.as_posix()) if f.parent != f})
    outermost = [s for s in spellings if not any(s.startswith(o + os.sep) for o in spellings)]
    needles = [(s.encode(code, "replace"), code) for s in outermost for code in encodings]
    margin = max((len(needle) for needle, _ in needles), default=0) + 256
    with file.open("rb") as source:
        for start in range(0, file.stat().st_size, _SCANNED_AT_ONCE):
            parallel.check_interrupted()
            lead = min(start, 8)
            source.seek(start - lead)
            block = source.read(lead + _SCANNED_AT_ONCE + margin)
            for needle, code in needles:
                at = block.find(needle, lead)
                while 0 <= at < lead + _SCANNED_AT_ONCE:
                    if text := _whole_path(block, at, needle, code):
                        return text
                    at = block.find(needle, at + 1)
    return None


def _whole_path(block: bytes, at: int, needle: bytes, encoding: str) -> str | None:
    """Returns the whole path that starts with the match of `needle` at the offset `at`.

    It returns `None` if the match is only part of another path, as `/src` is of `lib/src` and of
    `/srcs`.
    """
    width = len("/".encode(encoding))
    before = block[max(at - 3 * width, 0) : at].decode(encoding, "replace")
    after = block[at + len(needle) :][:256].decode(encoding, "replace")
    folder = needle.decode(encoding)
    is_short = len(Path(folder).parts) <= 2
    if re.match(r"[\w.-]", after, re.ASCII):
        return None
    if is_short and re.search(r"[\w./-]\Z", before, re.ASCII) and not before.endswith(("-I", "-L")):
        return None
    return folder + re.split(r"[^!-~]", after, maxsplit=1)[0]
