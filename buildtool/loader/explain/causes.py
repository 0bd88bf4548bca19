"""Works out from the files' headers why a library will not load."""

from __future__ import annotations

import ctypes
import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from .. import process
from ..host import Host, numbers
from . import dependencies, wording
from .headers import read_headers
from .headers.model import BadFileError, Headers

_SHOWN_SYMBOLS = 3


class Cause(Exception):
    """The reason why a library will not load. It is raised to end the search for one."""

    def __init__(self, why: str, file: str, hint: str = "") -> None:
        super().__init__(why)
        self.why = why
        self.file = file
        """The file that is at fault or missing."""
        self.hint = hint
        """The next step, or empty if that is to replace `file`."""


@dataclass
class _Node:
    """A library in the graph of dependencies."""

    path: str
    headers: Headers
    inherited: list[str]
    """The run paths of the libraries that lead to it."""
    needers: list[str]
    """The chain of libraries that leads to it, nearest first."""
    providers: dict[str, _Node | None] = field(default_factory=dict)
    """The library for each needed name, or `None` for one that can't be inspected."""
    was_loaded: bool = False


def find_cause(
    path: str, host: Host, *, walk: bool = True, meant: Sequence[str] = ()
) -> Cause | None:
    """Returns why a library will not load, or `None` if the headers show no reason.

    Without `walk`, dependencies are not examined. `meant` lists files outside the library's folder
    that it is supposed to be bound to.
    """
    try:
        root = _Node(path, _usable_headers(path, host, path), [], [])
        nodes = _walk(root, host) if walk else []
        for node in reversed(nodes):
            if not node.was_loaded:
                _check_versions(node, host)
                _check_symbols(node, nodes, meant)
    except Cause as cause:
        return cause
    return None


def _usable_headers(path: str, host: Host, subject: str) -> Headers:
    try:
        headers = read_headers(path, host.arch)
    except BadFileError as error:
        raise Cause(f"{subject} {error}.", path) from None
    if problem := _mismatch(headers, host):
        raise Cause(f"{subject} {problem}.", path)
    size = os.path.getsize(path)
    if size < headers.size:
        raise Cause(f"{subject} is truncated: it has {size:,} of {headers.size:,} bytes.", path)
    if host.version and numbers(headers.minimum_os) > numbers(host.version):
        why = f"{subject} needs macOS {headers.minimum_os}, and this is macOS {host.version}."
        raise Cause(why, path, "upgrade macOS, or use a build for an older one.")
    return headers


def _mismatch(headers: Headers, host: Host) -> str | None:
    if headers.system != host.system and host.system in wording.SYSTEM_TITLES:
        titles = wording.SYSTEM_TITLES
        return f"is built for {titles[headers.system]}, and this is {titles[host.system]}"
    if headers.bits != host.bits:
        return f"is {headers.bits}-bit ({headers.arch}), and this Python is {host.bits}-bit"
    if headers.arch != host.arch:
        return f"is built for {headers.arch}, and this Python runs on {host.arch}"
    if not headers.is_library:
        return "is a program or an object file, not a shared library"
    if host.libc == "musl" and "libc.so.6" in headers.needed:
        return "is built for glibc, and this Python uses musl"
    is_musl = any(name == "libc.so" or name.startswith("libc.musl") for name in headers.needed)
    if host.libc == "glibc" and is_musl:
        return "is built for musl, and this Python uses glibc"
    return None


def _walk(root: _Node, host: Host) -> list[_Node]:
    """Returns the root and its dependencies, breadth first and each name once, as systems do."""
    by_name: dict[str, _Node | None] = {os.path.basename(root.path): root}
    pending = deque([root])
    while pending:
        node = pending.popleft()
        for name in node.headers.needed:
            key = os.path.basename(name)
            if key not in by_name:
                by_name[key] = provider = _provider(name, node, host)
                if provider and not provider.was_loaded:
                    pending.append(provider)
            node.providers[name] = by_name[key]
    return [node for node in by_name.values() if node]


def _provider(name: str, needer: _Node, host: Host) -> _Node | None:
    """Returns the library that the system would use for `name`. Raises `Cause` if none works."""
    if dependencies.is_provided(name, host.system):
        return None
    needers = [needer.path, *needer.needers]
    chain = ", which is needed by ".join(map(os.path.basename, needers))
    if loaded := process.loaded_file(name if host.system == "macos" else os.path.basename(name)):
        try:
            return _Node(loaded, read_headers(loaded, host.arch), [], needers, was_loaded=True)
        except BadFileError:
            return None

    paths = dependencies.search_paths(name, needer.path, needer.headers, needer.inherited)
    inherited = [*dependencies.run_paths(needer.path, needer.headers), *needer.inherited]
    unusable = None
    for path in filter(os.path.exists, paths):
        try:
            headers = _usable_headers(path, host, f"{path}, needed by {chain},")
            return _Node(path, headers, inherited, needers)
        except Cause as cause:
            # The systems pass over a file of another architecture.
            unusable = unusable or cause
    folders = ", ".join(dict.fromkeys(map(os.path.dirname, paths)))
    why = f"{name} was not found. It is needed by {chain}.\nLooked in: {folders or 'no folder'}"
    beside = os.path.join(os.path.dirname(needer.path), os.path.basename(name))
    raise unusable or Cause(why, beside, _how_to_get(os.path.basename(name)))


def _how_to_get(name: str) -> str:
    if name.lower().startswith(("vcruntime", "msvcp", "vcomp", "concrt")):
        return "install the Microsoft Visual C++ Redistributable."
    if name.lower().endswith(".dll"):
        return (
            f"install {name}, and pass its folder to os.add_dll_directory (PATH is not searched)."
        )
    return f"install the package that provides {name}."


def _check_versions(node: _Node, host: Host) -> None:
    for library, version in sorted(node.headers.needed_versions, key=_newest_first):
        provider = node.providers.get(library)
        if not provider or not provider.headers.versions or version in provider.headers.versions:
            continue
        if version.startswith("GLIBC_2"):
            raise Cause(
                f"{node.path} needs glibc {version[len('GLIBC_') :]} or newer,"
                f" and this system has glibc {host.version}.",
                provider.path,
                "upgrade the system, or use a build for an older glibc.",
            )
        symbols = [each.symbol for each in node.headers.imports if each.library == library]
        absent = [symbol for symbol in symbols if symbol not in provider.headers.exports]
        raise _lacks(
            node, provider, f"version {version}" + (f" ({_few(absent)})" if absent else "")
        )


def _newest_first(needed: tuple[str, str]) -> list[int]:
    return [-number for number in numbers(needed[1].rpartition("_")[2])]


def _check_symbols(node: _Node, nodes: list[_Node], meant: Sequence[str]) -> None:
    is_flat = node.headers.system == "linux"
    absent: dict[str | None, list[str]] = {}
    for symbol, library in node.headers.imports:
        provider = node.providers.get(library) if library else None
        if is_flat or library is None:
            if not any(symbol in each.headers.exports for each in nodes) and not _is_global(symbol):
                absent.setdefault(library, []).append(symbol)
        elif provider and not provider.headers.reexports and symbol not in provider.headers.exports:
            absent.setdefault(library, []).append(symbol)
    for library, symbols in absent.items():
        provider = node.providers.get(library) if library else _displaced(node, meant)
        if provider:
            raise _lacks(node, provider, _few(symbols))
        files = ", ".join(each.path for each in node.providers.values() if each)
        why = f"{node.path} needs {_few(symbols)}, which none of its dependencies has ({files})."
        raise Cause(why, node.path)


def _is_global(symbol: str) -> bool:
    try:
        ctypes.CDLL(None)[symbol]
    except (AttributeError, ValueError):
        return False
    return True


def _displaced(node: _Node, meant: Sequence[str]) -> _Node | None:
    """Returns a dependency that took the place of the copy that belongs with `node`, if any."""
    for name, provider in node.providers.items():
        file = os.path.basename(name)
        beside = os.path.join(os.path.dirname(node.path), file)
        own = next((path for path in meant if os.path.basename(path) == file), beside)
        if provider and os.path.exists(own) and not process.is_same_file(own, provider.path):
            return provider
    return None


def _lacks(node: _Node, provider: _Node, what: str) -> Cause:
    name = os.path.basename(provider.path)
    if provider.was_loaded:
        return Cause(
            f"{node.path} needs {what}, which the already loaded {provider.path} does not have.",
            provider.path,
            f"upgrade or remove that copy of {name}, or load this package before its user.",
        )
    why = f"{node.path} needs {what}, which {provider.path} does not have."
    return Cause(
        why, provider.path, f"upgrade that copy of {name}, or take it off the search path."
    )


def _few(symbols: list[str]) -> str:
    more = len(symbols) - _SHOWN_SYMBOLS
    return ", ".join(symbols[:_SHOWN_SYMBOLS]) + (f" and {more} more" if more > 0 else "")
