"""Checks the rules that a recipe must follow, beyond having valid keys and types."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from buildtool.base import tables
from buildtool.base.errors import UsageError, suggest
from buildtool.base.tables import Place
from buildtool.recipe import extensions
from buildtool.recipe.kinds import INIT_PREFIX
from buildtool.recipe.model import (
    INPUT_REFERENCE,
    INPUT_SOURCES,
    Binary,
    Extension,
    Input,
    Library,
    Settings,
)

_Binary = TypeVar("_Binary", bound=Binary)

# Names end up in file names and in generated C, CMake and shell.
_FILE_STEM = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,99}")
_EXPORT_GLOB = re.compile(r"[A-Za-z0-9_$.@*?\[\]!-]+")
# A package's name, optionally followed by a version and a build. Channels and URLs are refused.
_CONDA_SPEC = re.compile(r"\s*\w[\w.+-]*([ =<>!~][\w.*+,| =<>!~-]*)?", re.ASCII)


def checked(by_platform: Mapping[str, Settings], place: Place) -> dict[str, Settings]:
    """Checks the settings of every platform, and returns them with their lists of names tidied.

    All of the recipe's platforms are checked, whichever is being built, because each wheel tells
    its users that the others are supported. If only some have the fault, the error names them.
    """
    sound, faults = {}, {}
    for name, settings in by_platform.items():
        try:
            sound[name] = _checked(settings, place)
        except UsageError as error:
            faults[name] = error
    if not faults:
        return sound
    first = next(iter(faults.values()))
    affected = [name for name, error in faults.items() if error.message == first.message]
    if len(affected) == len(by_platform):
        raise first
    raise UsageError(
        f"{first.message}\n  This concerns {', '.join(affected)}. Every platform of the recipe is"
        " checked, whichever is being built.",
        hint=f"{first.hint} If those platforms need no wheel, list only the others in"
        " build.platforms.",
    )


def _checked(settings: Settings, place: Place) -> Settings:
    """Checks one platform's settings, and returns them with their lists of names tidied."""
    settings = replace(
        settings,
        build=replace(settings.build, cuda=tuple(dict.fromkeys(settings.build.cuda))),
        library=tuple(
            replace(_tidied(each), exports=_names(each.exports)) for each in settings.library
        ),
        executable=tuple(map(_tidied, settings.executable)),
        extension=tuple(
            replace(_tidied(each), exports=_names(each.exports)) for each in settings.extension
        ),
    )
    if not settings.binaries:
        raise place.error("there is nothing to build", "add a [[library]] or an [[extension]].")
    for table in ("inputs", "stubs", "enzyme"):
        for name in getattr(settings, table):
            _check_name(name, place / table)
    for name, source in settings.inputs.items():
        _check_input(source, place / "inputs" / name)
    for table in ("library", "executable", "extension"):
        binaries = getattr(settings, table)
        for index, binary in enumerate(binaries):
            if binary.name.lower() in (earlier.name.lower() for earlier in binaries[:index]):
                raise (place / table / index).error(f"repeats '{binary.name}'", "rename one.")
            _check_binary(binary, settings, place / table / index)
    _check_build(settings, place / "build")
    extensions.check(settings, place)
    if settings.package.bindings and not settings.library:
        raise (place / "package.bindings").error("has no effect", "add a [[library]].")
    if settings.test.project and settings.build.system not in ("cmake", "meson", "script"):
        raise (place / "test.project").error(
            f'has no effect with system = "{settings.build.system}"', "use test.script."
        )
    for text in _texts(tables.to_table(settings)):
        for name in INPUT_REFERENCE.findall(text):
            if name not in settings.inputs:
                raise UsageError(
                    f"{place.file}: '{text}' refers to an input that is not defined",
                    hint=_define_or_respell(name, settings.inputs, f"an [inputs.{name}] table"),
                )
    return settings


def _tidied(binary: _Binary) -> _Binary:
    return replace(
        binary,
        name=binary.name.strip(),
        links=_names(binary.links),
        uses=_names(binary.uses),
        stubs=_names(binary.stubs),
        enzyme=_names(binary.enzyme),
    )


def _names(written: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the names without surrounding spaces or repeats."""
    return tuple(dict.fromkeys(name.strip() for name in written))


def _check_name(name: str, place: Place) -> None:
    if not _FILE_STEM.fullmatch(name):
        raise place.error(
            f"can't be named {name!r}",
            "use up to 100 ASCII letters, digits, '_', '.', '+' and '-'.",
        )


def _check_build(settings: Settings, place: Place) -> None:
    build = settings.build
    for key, number in (
        ("size-budget-mib", build.size_budget_mib),
        *(("cuda", n) for n in build.cuda),
    ):
        if number is not None and number <= 0:
            raise (place / key).error(f"can't be {number}", "use a positive number.")
    for index, spec in enumerate(build.tools):
        _check_conda_spec(spec, place / "tools" / index)
    if build.script is not None and build.system != "script":
        raise (place / "script").error("has no effect", 'set system = "script", or remove it.')
    if build.system == "sources":
        for key in ("options", "targets"):
            if getattr(build, key):
                raise (place / key).error(
                    'has no effect with system = "sources"',
                    "set build.system, or use the library's cflags.",
                )


def _check_input(source: Input, place: Place) -> None:
    if sum(getattr(source, key) is not None for key in INPUT_SOURCES) != 1:
        raise place.error(f"must have exactly one of {', '.join(INPUT_SOURCES)}", "choose one.")
    if source.conda is not None:
        _check_conda_spec(source.conda, place / "conda")
    if source.only and (source.conda or source.recipe):
        raise (place / "only").error("has no effect", "remove it; only archives are unpacked.")
    if source.license_files and (source.conda or source.recipe):
        raise (place / "license-files").error(
            "has no effect", "remove it; a package or a recipe names its own notices."
        )
    for key, partner in (("url", "sha256"), ("git", "rev")):
        if (getattr(source, key) is None) != (getattr(source, partner) is None):
            raise place.error(f"needs {key} and {partner} together", "add the missing one.")
    if source.sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", source.sha256.strip()):
        raise (place / "sha256").error(
            "is not 64 hexadecimal digits", "paste `sha256sum`'s output."
        )
    if source.pypi is not None and not re.fullmatch(r"\s*[\w.-]+\s*==\s*[\w.!+-]+\s*", source.pypi):
        raise (place / "pypi").error("must name one release", 'write it like "deflate==0.9.0".')
    if source.wheel_platform is not None and (source.pypi is None or source.kind != "wheel"):
        raise (place / "wheel-platform").error("has no effect", 'it needs pypi and kind = "wheel".')


def _check_conda_spec(spec: str, place: Place) -> None:
    if not _CONDA_SPEC.fullmatch(spec):
        raise place.error(
            f"{spec!r} does not name a package of conda-forge", 'write it like "bzip2 >=1.0".'
        )


def _check_binary(binary: Binary, settings: Settings, place: Place) -> None:
    _check_name(binary.name, place)
    if settings.build.system == "sources":
        if binary.file is not None:
            raise (place / "file").error(
                'has no effect with system = "sources"', "set build.system, or list sources."
            )
        if not (binary.sources or binary.enzyme):
            raise place.error("has no sources", 'add some, as in sources = ["src/*.c"].')
    elif binary.sources and settings.build.system == "prebuilt":
        raise (place / "sources").error(
            'has no effect with system = "prebuilt"',
            'name the built file instead, as in file = "**/*hello*".',
        )
    for name in binary.uses:
        if name not in settings.inputs:
            raise (place / "uses").error(
                f"names no input '{name}'",
                _define_or_respell(name, settings.inputs, f"an [inputs.{name}] table"),
            )
    for step in binary.enzyme:
        if step not in settings.enzyme:
            raise (place / "enzyme").error(
                f"names no step '{step}'",
                _define_or_respell(step, settings.enzyme, f"an [enzyme.{step}] table"),
            )
    linkable: list[Binary] = list(settings.library)
    if binary in linkable:
        del linkable[linkable.index(binary) :]
    if isinstance(binary, Library):
        _check_exports(binary, place / "exports")
    names = [library.name for library in linkable]
    for name in binary.links:
        if name not in names:
            raise (place / "links").error(
                f"names no earlier library '{name}'",
                _define_or_respell(name, names, "that [[library]] above this one"),
            )


def _check_exports(library: Library, place: Place) -> None:
    for pattern in library.exports:
        if not _EXPORT_GLOB.fullmatch(pattern):
            raise place.error(
                f"has {pattern!r}, which is not a symbol or a glob",
                'write them like "hello_*"; C++ names are matched mangled.',
            )
        if pattern.startswith(INIT_PREFIX) and not isinstance(library, Extension):
            raise place.error(
                "makes a CPython extension module", "list it as an [[extension]] instead."
            )


def _define_or_respell(name: str, defined: Collection[str], definition: str) -> str:
    """Returns the hint for an undefined name: add its definition, or use a defined one."""
    return f"add {definition}, or {suggest(name, defined)}" if defined else f"add {definition}."


def _texts(value: object) -> Iterator[str]:
    """Yields every string value in nested tables and lists."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
