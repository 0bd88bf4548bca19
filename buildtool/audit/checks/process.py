"""Checks what a library takes from, or changes in, the process that loads it."""

import re
import struct
from collections.abc import Callable, Iterator

from buildtool.audit.report import Finding
from buildtool.audit.subject import Member, Subject
from buildtool.base.progress import listed

# glibc sets this much aside in each thread, for all the libraries that are opened after start-up.
_STATIC_TLS_RESERVE = 1664
_STATIC_TLS_ALIGNMENT = 64
_STATIC_TLS_FIX = (
    'remove -ftls-model=initial-exec and tls_model("initial-exec") from its build. For jemalloc,'
    " configure with --disable-initial-exec-tls."
)

_X86_END = re.compile(rb"(?<!\x89)\xc3|[\xe9\xeb]|\xff[\x25\xe0-\xe7]")
_X86_LOAD_MXCSR = re.compile(rb"(?:\x0f|\xc5\xf8)\xae[\x10-\x17\x50-\x57\x90-\x97]")
# These are the flush-to-zero and denormals-are-zero bits as an operand, other than that of an AND.
_X86_FLUSH_BITS = re.compile(
    rb"(?<!\x25)(?:[\x00\x40]\x80|[\x80\xc0]\x9f)\0\0|\x80[\xcc-\xcf]\x80|\x83[\xc8-\xcf]\x40"
)
_ARM_RETURN, _ARM_WRITE_FPCR = 0xD65F03C0, 0xD51B4400
# These are MOV and ORR with the flush-to-zero bit, in 32 and 64 bits, with their register masks.
_ARM_FLUSH_BIT = ((0x52A02000, 0x1F), (0xD2A02000, 0x1F), (0x32080000, 0x3FF), (0xB2680000, 0x3FF))


def static_tls(subject: Subject) -> Iterator[Finding]:
    """Reports libraries that need more static thread-local storage than `dlopen` can give them.

    Initial-exec TLS needs a fixed place in every thread. glibc reserves little for libraries that
    are opened after start-up, and musl reserves none.
    """
    storages = [member.binary.thread_storage for member in subject.native]
    if not any(storage.is_static or storage.static_imports for storage in storages):
        return
    for root in subject.libraries:
        loaded = subject.closure(root)
        imported = {name for m in loaded for name in m.binary.thread_storage.static_imports}
        users = [m for m in loaded if _has_static_tls(m, imported)]
        if users and (verdict := _static_tls_problem(subject, users)):
            first, problem, is_fatal = verdict
            is_note = not is_fatal or subject.may_only_serve_programs(root)
            yield Finding("static-tls", first.name, problem, _STATIC_TLS_FIX, is_note=is_note)


def _has_static_tls(member: Member, imported: set[str]) -> bool:
    """Returns whether the member's own code, or an import in `imported`, makes its TLS static."""
    storage = member.binary.thread_storage
    return storage.size > 0 and (storage.is_static or not imported.isdisjoint(member.export_names))


def _static_tls_problem(subject: Subject, users: list[Member]) -> tuple[Member, str, bool] | None:
    """Returns the member to blame, the problem, and whether loading is sure to fail, or `None`."""
    first, *others = sorted(users, key=lambda m: (-m.binary.thread_storage.size, m.name))
    total = sum(member.binary.thread_storage.size for member in users)
    together = f", together with {listed(m.name for m in others)}" if others else ""
    needs = f"needs {total:,} bytes of static thread-local storage (initial-exec TLS){together}"
    if subject.platform.libc == "musl":
        return first, f"{needs}, and musl gives none to a library that Python opens", True
    reserve = f"glibc has about {_STATIC_TLS_RESERVE:,} for all the libraries that Python opens"
    if total > _STATIC_TLS_RESERVE:
        return first, f"{needs}, so it won't load: {reserve}", True
    for member in users:
        if (alignment := member.binary.thread_storage.alignment) > _STATIC_TLS_ALIGNMENT:
            problem = f"aligns its static TLS to {alignment} bytes, which glibc can't in `dlopen`"
            return member, problem, True
    if total > _STATIC_TLS_RESERVE // 2:
        return first, f"{needs}, so it may not load after other packages: {reserve}", False
    return None


def flushed_subnormals(subject: Subject) -> Iterator[Finding]:
    """Reports libraries whose constructors make the processor flush subnormal numbers to zero."""
    flushes = _FLUSH_DETECTORS.get(subject.platform.arch)
    for member in subject.libraries:
        if flushes and any(map(flushes, member.binary.constructors)):
            yield Finding(
                "subnormals",
                member.name,
                "makes the processor flush subnormal numbers to zero when it is loaded, which"
                " changes the results of Python and of every other library",
                "link it without -ffast-math, -Ofast, -funsafe-math-optimizations and -mdaz-ftz,"
                " which add crtfastmath.o; compiling with the first three is harmless. If its own"
                " constructor sets the mode, set and restore it around the computation instead.",
                is_note=subject.may_only_serve_programs(member),
            )


def _flushes_on_x86(code: bytes) -> bool:
    """Returns whether a function returns without a jump, and leaves a flushing bit set in MXCSR.

    This matches bytes and does not decode instructions. An operand that looks like a jump can only
    make it miss a function.
    """
    end = _X86_END.search(code)
    if not end or end[0] != b"\xc3":
        return False
    pieces = _X86_LOAD_MXCSR.split(code[: end.start()])
    return len(pieces) > 1 and _X86_FLUSH_BITS.search(pieces[-2]) is not None


def _flushes_on_arm(code: bytes) -> bool:
    """Returns whether a function returns without a jump, and leaves FPCR's flushing bit set."""
    has_bit = flushes = False
    for (word,) in struct.iter_unpack("<I", code[: len(code) & ~3]):
        if word == _ARM_RETURN:
            return flushes
        if word >> 26 == 0b000101 or word & ~0x3E0 == 0xD61F0000:  # These are B and BR.
            break
        if word & ~0x1F == _ARM_WRITE_FPCR:
            has_bit, flushes = False, has_bit
        elif any(word & ~registers == opcode for opcode, registers in _ARM_FLUSH_BIT):
            has_bit = True
    return False


_FLUSH_DETECTORS: dict[str, Callable[[bytes], bool]] = {
    "x86_64": _flushes_on_x86,
    "aarch64": _flushes_on_arm,
}
