"""Checks that the binaries run on every system that the platform tag promises."""

import re
from collections.abc import Iterator

from buildtool.audit import symbols, tags
from buildtool.audit.report import Finding
from buildtool.audit.subject import Member, Subject
from buildtool.audit.system import glibc, policy
from buildtool.base.platforms import Platform
from buildtool.base.progress import listed
from buildtool.toolchain.zig.runtime import macos

_GLIBC_VERSION = re.compile(r"GLIBC_(\d{1,4}\.\d{1,4})(\.\d+)?")
_NEVER = (1 << 30,)
"""Stands in for the version of something that no manylinux policy guarantees."""


def glibc_version(subject: Subject) -> Iterator[Finding]:
    """Reports binaries that need a newer glibc or system library than the tag promises."""
    platform = subject.platform
    if platform.libc != "glibc":
        return
    minimum = tags.version(platform.minimum)
    for member in subject.native:
        too_new = {name: v for name, v in _glibc_needs(subject, member).items() if v > minimum}
        if not too_new:
            continue
        names = sorted(too_new, key=too_new.__getitem__, reverse=True)
        newest = too_new[names[0]]
        if newest == _NEVER:
            verdict, alternative = "no manylinux tag is true", ""
        else:
            verdict = f"the lowest true tag is {tags.with_version(platform, newest)}"
            alternative = f" Or publish for glibc {_shown(newest)}, with a platform file for it."
        yield Finding(
            "tag",
            member.name,
            f"needs {listed(names)}, which {platform.wheel_tags[0]} does not guarantee; {verdict}",
            f"avoid those, and link against glibc {platform.minimum}, as the default toolchain"
            f" does.{alternative}",
            tuple(names),
        )


def c_library(subject: Subject) -> Iterator[Finding]:
    """Reports binaries that are built for glibc under a musl tag, or the reverse."""
    platform = subject.platform
    for member in subject.native:
        needs = [name for name in member.binary.needed if is_other_libc(platform, name)]
        if platform.libc == "musl":
            from_glibc = _glibc_needs(subject, member)
            needs = sorted(from_glibc, key=from_glibc.__getitem__, reverse=True) + needs
            oldest = policy.manylinux(platform.arch)[0].version
            newest = max((oldest, *(v for v in from_glibc.values() if v != _NEVER)))
            other, true_tag = "glibc", f"manylinux_{newest[0]}_{newest[1]}_{platform.arch}"
        else:
            other, true_tag = "musl", f"musllinux_1_2_{platform.arch}"
        if needs:
            yield Finding(
                "tag",
                member.name,
                f"needs {listed(needs)} from {other}, but {platform.wheel_tags[0]} is for"
                f" {platform.libc}; the lowest true tag is {true_tag}",
                f"build it against {platform.libc}, with what only {other} has behind"
                f" `#if{'' if other == 'glibc' else 'n'}def __GLIBC__`, or leave {platform.name}"
                " out of [build] platforms.",
                tuple(needs),
            )


def macos_version(subject: Subject) -> Iterator[Finding]:
    """Reports binaries whose deployment target is a newer macOS than the tag promises."""
    platform = subject.platform
    for member in subject.native:
        built_for = member.binary.minimum_os
        if built_for and tags.version(built_for) > tags.version(platform.minimum):
            major, minor = tags.version(built_for)
            # From macOS 11 on, installers know only tags that end in 0.
            true = (major + 1, 0) if major >= 11 and minor else (major, minor)
            yield Finding(
                "tag",
                member.name,
                f"is built for macOS {built_for}, but {platform.wheel_tags[0]} promises"
                f" {platform.minimum}; the lowest true tag is {tags.with_version(platform, true)}",
                f"build it with MACOSX_DEPLOYMENT_TARGET={platform.minimum}.",
            )


def macos_functions(subject: Subject) -> Iterator[Finding]:
    """Reports imports of functions that the tag's oldest macOS does not have.

    The linker does not catch these: it accepts whatever the newest SDK lists, whichever macOS it
    links for.
    """
    platform = subject.platform
    for member in subject.native if platform.system == "macos" else ():
        newer = macos.newer_imports(platform, member.binary)
        # Apple's header gives 10.10, but thread-local variables have used it since 10.7.
        newer.pop("_tlv_bootstrap", None)
        if newer:
            names = [f"{name} (macOS {release})" for name, release in newer.items()]
            yield Finding(
                "tag",
                member.name,
                f"needs {listed(names)}, but {platform.wheel_tags[0]} promises {platform.minimum}",
                "declare each with its own header, and call it under"
                " `if (__builtin_available(...))`.",
                tuple(newer),
            )


def is_other_libc(platform: Platform, name: str) -> bool:
    """Returns whether a library is part of glibc on a musl platform, or the reverse."""
    if platform.libc == "musl":
        return glibc.is_part(name)
    return platform.libc == "glibc" and tags.is_musl_libc(name)


def _glibc_needs(subject: Subject, member: Member) -> dict[str, tags.Version]:
    """Maps what the member needs from a glibc system to the first manylinux version that has it.

    The keys are symbols, plus any symbol version that is required without a symbol that uses it.
    """
    platform, needs = subject.platform, {}
    system = {
        dependency.name
        for dependency in subject.dependencies[member]
        if glibc.is_part(dependency.name) or (dependency.system and platform.libc == "glibc")
    }
    versions = {
        version: _first_with_version(platform, version)
        for library, version in member.binary.needed_versions
        if library in system
    }
    unused = dict(versions)
    for symbol in member.binary.imports:
        if symbol.library in system and symbol.version in versions:
            needs[symbols.label(symbol)] = versions[symbol.version]
            unused.pop(symbol.version, None)
    for symbol in symbols.resolution(subject).missing.get(member, ()):
        if not symbol.version and (added := glibc.added_in(platform, symbol.name)):
            needs[symbol.name] = added
    imported = {symbol.name for symbol in member.binary.imports if not symbol.is_weak}
    for library in sorted(name for name in system if not glibc.is_part(name)):
        for name in imported.intersection(policy.policy_for(platform).forbidden.get(library, ())):
            known = policy.manylinux(platform.arch)
            allowing = (p.version for p in known if name not in p.forbidden.get(library, ()))
            needs[name] = next(allowing, _NEVER)
    return dict(sorted((unused | needs).items()))


def _first_with_version(platform: Platform, symbol_version: str) -> tags.Version:
    if found := _GLIBC_VERSION.fullmatch(symbol_version):
        return tags.version(found[1])
    known = policy.manylinux(platform.arch)
    return next((p.version for p in known if symbol_version in p.symbol_versions), _NEVER)


def _shown(version: tags.Version) -> str:
    return ".".join(map(str, version))
