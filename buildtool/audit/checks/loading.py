"""Checks that the target's loader will map each file at all."""

from collections import Counter
from collections.abc import Iterator

from buildtool.audit.report import Finding
from buildtool.audit.subject import Subject, fits
from buildtool.binary.model import FORMAT_NAMES

# On these architectures, glibc assumes that a file with no PT_GNU_STACK needs an executable stack.
_EXECUTABLE_BY_DEFAULT = ("x86_64", "i686", "armv7l", "s390x")


def architecture(subject: Subject) -> Iterator[Finding]:
    """Reports binaries that have another file format or architecture than the platform's."""
    platform = subject.platform
    wanted = f"{FORMAT_NAMES[platform.binary_format]} for {platform.arch}"
    for member in subject.members:
        if not fits(member.binary, platform):
            yield Finding(
                "architecture",
                member.name,
                f"is {FORMAT_NAMES[member.binary.format]} for {member.binary.arch}, but"
                f" {platform.name} loads {wanted}",
                f"build it for {platform.name}. A build script must use the compiler that it is"
                " given, and a prebuilt file must be chosen per platform.",
            )


def executable_stack(subject: Subject) -> Iterator[Finding]:
    """Reports ELF files that ask for an executable stack, or that get one by default."""
    platform = subject.platform
    by_default = platform.libc == "glibc" and platform.arch in _EXECUTABLE_BY_DEFAULT
    for member in subject.native:
        asks = member.binary.executable_stack
        if asks or (asks is None and by_default):
            how = "asks for an" if asks else "has no PT_GNU_STACK header, so it gets an"
            yield Finding(
                "executable-stack",
                member.name,
                f"{how} executable stack; glibc 2.41 and later refuse to load such a library",
                'end each assembly file with `.section .note.GNU-stack,"",%progbits`, or link'
                " with -Wl,-z,noexecstack.",
            )


def page_alignment(subject: Subject) -> Iterator[Finding]:
    """Reports binaries whose segments are aligned for smaller pages than the platform may have."""
    platform = subject.platform
    page = platform.page_size
    for member in subject.native:
        alignment = member.binary.alignment
        if alignment is not None and alignment < page:
            flag = (
                f"-segalign,{page:x}" if platform.system == "macos" else f"-z,max-page-size={page}"
            )
            yield Finding(
                "page-alignment",
                member.name,
                f"is aligned for {alignment / 1024:g} KiB pages, so it won't load on"
                f" {platform.name} machines with {page // 1024} KiB pages",
                f"link with -Wl,{flag}.",
            )


def duplicate_run_paths(subject: Subject) -> Iterator[Finding]:
    """Reports Mach-O files that list a run path twice, which macOS 15.4 and later refuse."""
    for member in subject.native if subject.platform.binary_format == "macho" else ():
        for path, count in Counter(member.binary.run_paths).items():
            if count > 1:
                yield Finding(
                    "duplicate-rpath",
                    member.name,
                    f"has {count} LC_RPATH commands for {path}; macOS 15.4 and later refuse to"
                    " load such a file",
                    "pass each -rpath to the link once. For a prebuilt file, remove the others"
                    " with `install_name_tool -delete_rpath`, and sign it again.",
                )


def code_signature(subject: Subject) -> Iterator[Finding]:
    """Reports unsigned binaries for macOS on ARM, which runs only signed code."""
    if (subject.platform.system, subject.platform.arch) != ("macos", "aarch64"):
        return
    for member in subject.native:
        if not member.binary.is_signed:
            yield Finding(
                "signature",
                member.name,
                "has no code signature, and Apple's processors run only signed code",
                "link it without -no_adhoc_codesign, or run `codesign --sign -` on it.",
            )
