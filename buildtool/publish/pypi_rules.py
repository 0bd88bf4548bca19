"""Checks a release against PyPI's rules before any upload.

PyPI itself would refuse a file only after it had accepted the release's earlier files.
"""

import configparser
import email.utils
import io
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import urlsplit

import email_validator
import readme_renderer.rst
import trove_classifiers
from packaging.metadata import InvalidMetadata, Metadata

from buildtool.base import progress
from buildtool.base.errors import UsageError
from buildtool.publish.model import Distribution, Release

_MAX_SUMMARY = 512
_MAX_VERSION = 128
_MAX_URL_LABEL = 32
_MAX_COMPRESSION_RATIO = 50
_RATIO_APPLIES_FROM = 64 << 20

_LINUX_CPUS = "x86_64|i686|aarch64|armv7l|ppc64le|s390x"
_MACOS_CPUS = "x86_64|arm64|universal2|universal|intel|i386|ppc|ppc64|fat|fat3|fat64"
_PLATFORM_TAG = re.compile(
    "any|win32|win_(amd64|arm64|ia64)|linux_armv[67]l"
    f"|manylinux(1|2010)_(x86_64|i686)|manylinux2014_({_LINUX_CPUS}|ppc64)"
    rf"|manylinux_\d+_\d+_ppc64|(many|musl)linux_\d+_\d+_({_LINUX_CPUS}|riscv64)"
    # Apple went from macOS 15 to 26.
    rf"|macosx_(10_\d+|(1[1-5]|2[6-9]|[3-9]\d)_0)_({_MACOS_CPUS})"
)


def check_pypi_rules(releases: Sequence[Release], *, is_pypi: bool) -> None:
    """Raises for a broken rule if the index is PyPI or TestPyPI, and otherwise warns."""
    problems: list[str] = []
    for release in releases:
        found = [problem for file in release.files for problem in _file_problems(file)]
        for text in dict.fromkeys(file.metadata for file in release.files):
            found += _metadata_problems(text)
        # Local versions are meant for other indexes, so there they deserve no warning.
        if is_pypi and release.version.local:
            found.append("PyPI takes no local version; build from a commit that has a release tag")
        problems += (f"{release.project} {release.version}: {p}" for p in dict.fromkeys(found))
    if problems and is_pypi:
        raise UsageError(
            "nothing was uploaded, because PyPI would refuse it"
            + "".join(f"\n  {problem}" for problem in problems),
            hint="correct each of these, and build again.",
        )
    for problem in problems:
        progress.warn(f"PyPI would refuse {problem}")


def _metadata_problems(text: bytes) -> list[str]:
    try:
        metadata = Metadata.from_email(text)
    except ExceptionGroup as group:
        return [f"the metadata is not valid: {error}" for error in group.exceptions]
    return [problem for rule in _METADATA_RULES for problem in rule(metadata)]


def _file_problems(file: Distribution) -> list[str]:
    return [problem for rule in _FILE_RULES for problem in rule(file)]


def _lengths(metadata: Metadata) -> Iterator[str]:
    if len(metadata.summary or "") > _MAX_SUMMARY:
        yield f"project.description is longer than {_MAX_SUMMARY} characters"
    if len(str(metadata.version)) > _MAX_VERSION:
        yield f"the version is longer than {_MAX_VERSION} characters"


def _classifiers(metadata: Metadata) -> Iterator[str]:
    for name in metadata.classifiers or ():
        if name in trove_classifiers.deprecated_classifiers:
            successors = " or ".join(map(repr, trove_classifiers.deprecated_classifiers[name]))
            advice = f"use {successors}" if successors else "remove it"
            yield f"the classifier {name!r} is deprecated; {advice}"
        elif name.startswith("Private ::"):
            yield f"the classifier {name!r} marks the project as private"
        elif name not in trove_classifiers.classifiers:
            yield f"the classifier {name!r} is unknown; if it is new, upgrade trove-classifiers"


def _dependencies(metadata: Metadata) -> Iterator[str]:
    for requirement in metadata.requires_dist or ():
        if requirement.url:  # The URL is not shown, because it may hold a token.
            yield f"the dependency {requirement.name!r} is a direct URL; name a version instead"


def _addresses(metadata: Metadata) -> Iterator[str]:
    for field in filter(None, (metadata.author_email, metadata.maintainer_email)):
        for _, address in email.utils.getaddresses([field]):
            try:
                email_validator.validate_email(address or field, check_deliverability=False)
            except email_validator.EmailNotValidError as error:
                yield f"{address or field!r} is not a valid e-mail address: {error}"


def _urls(metadata: Metadata) -> Iterator[str]:
    for label, url in (metadata.project_urls or {}).items():
        if not 0 < len(label) <= _MAX_URL_LABEL:
            yield f"the label {label!r} in project.urls must have 1 to {_MAX_URL_LABEL} characters"
        if not _is_web_address(url):
            yield f"{label!r} in project.urls is not a valid http or https URL"


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        return False


def _readme(metadata: Metadata) -> Iterator[str]:
    """Yields a problem if the README does not render. Only reStructuredText can fail to."""
    kind = (metadata.description_content_type or "text/x-rst").partition(";")[0].strip().lower()
    if metadata.description and kind == "text/x-rst":
        messages = io.StringIO()
        if readme_renderer.rst.render(metadata.description, stream=messages) is None:
            reason = messages.getvalue().strip().partition("\n")[0].replace("<string>:", "line ")
            yield f"the README does not render as reStructuredText: {reason}"


def _platform_tags(file: Distribution) -> Iterator[str]:
    for tag in sorted(file.platform_tags):
        if not _PLATFORM_TAG.fullmatch(tag):
            why = "; from macOS 11 on, the minor version is 0" if tag.startswith("macosx") else ""
            yield f"the platform tag {tag} is not accepted{why}"


def _license_files(file: Distribution) -> Iterator[str]:
    try:
        declared = Metadata.from_email(file.metadata, validate=False).license_files or []
    except InvalidMetadata:
        return  # `_metadata_problems` reports it.
    folder = f"{file.metadata_folder}/licenses" if file.platform_tags else file.metadata_folder
    for name in declared:
        if f"{folder}/{name}" not in file.members:
            yield f"{file.path.name} lacks the licence file {name}, which its metadata lists"


def _script_names(file: Distribution) -> Iterator[str]:
    parser = configparser.RawConfigParser(delimiters=("=",))
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    try:
        parser.read_string(file.entry_points.decode())
    except (configparser.Error, UnicodeError) as error:
        yield f"the scripts or entry points cannot be read: {' '.join(str(error).split())}"
        return
    for section in filter(parser.has_section, ("console_scripts", "gui_scripts")):
        for name in parser[section]:
            if not re.fullmatch(r"[\w.-]+", name):
                yield f"the script name {name!r} may hold only letters, digits, '_', '.' and '-'"


def _archive(file: Distribution) -> Iterator[str]:
    if not file.platform_tags:
        return
    unpacked = sum(file.members.values())
    if unpacked > max(_RATIO_APPLIES_FROM, _MAX_COMPRESSION_RATIO * file.size):
        yield f"{file.path.name} unpacks to more than {_MAX_COMPRESSION_RATIO} times its size"
    for name in file.members:
        if re.search(r"[\0-\x1f\x7f]", name):
            yield f"the file name {name!r} has a control character"


_METADATA_RULES: tuple[Callable[[Metadata], Iterator[str]], ...] = (
    _lengths,
    _classifiers,
    _dependencies,
    _addresses,
    _urls,
    _readme,
)
_FILE_RULES: tuple[Callable[[Distribution], Iterator[str]], ...] = (
    _platform_tags,
    _license_files,
    _script_names,
    _archive,
)
