"""Lists the names that some headers declare, with their comments."""

import functools
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from buildtool.compile.bindings.clang import HeaderCompiler

Kind = Literal["function", "variable", "type", "constant"]
_Node = dict[str, Any]

_MARKER = re.compile(r'# (\d+) "(.*)"((?: \d)*)')
_MACRO = re.compile(r"#(define|undef) (\w+)(\(?)(.*)")
_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(/\*.*?\*/|//[^\n]*(?:\n[ \t]*//[^\n]*)*)', re.DOTALL)
_DECORATION = re.compile(r"(?m)^[ \t]*(/\*+[!<]*|//+[!<]*|\*+(?!/))? ?|\s*\*+/\Z")


@dataclass(frozen=True)
class Declaration:
    """One name that the headers declare."""

    kind: Kind
    name: str
    spelling: str
    """How C code refers to it, such as `struct point`."""
    symbol: str = ""
    parameters: tuple[str, ...] = ()


@dataclass
class Declared:
    """Everything that the headers declare, with its comments and the names that can't be bound."""

    listed: dict[str, Declaration] = field(default_factory=dict)
    """The declarations, keyed by their `spelling`."""
    comments: dict[str, str] = field(default_factory=dict)
    unbound: dict[str, str] = field(default_factory=dict)
    macro_bodies: dict[str, str] = field(default_factory=dict)


def declared_in(compiler: HeaderCompiler) -> Declared:
    """Returns the declarations and macros of the compiler's headers.

    A header that they include counts too, if it is under the folder of a listed one.
    """
    folders = tuple(os.path.join(header.parent, "") for header in compiler.headers)
    found, own = Declared(), dict[str, _Source]()
    file, number = "", 0
    for line in compiler.run("-E", "-dD").stdout.split("\n"):
        if marker := _MARKER.fullmatch(line):
            number, file = int(marker[1]) - 1, os.path.normpath(marker[2].replace("\\\\", "\\"))
            if file.startswith(folders) and " 3" not in marker[3] and os.path.isfile(file):
                own.setdefault(file, _Source(Path(file)))
            continue
        number += 1
        if (macro := _MACRO.match(line)) and (file in own or macro[1] == "undef"):
            _note_macro(found, macro, own[file].comment_at(number, number) if file in own else "")

    prefix = "_" * (compiler.platform.binary_format == "macho")
    tree = compiler.run("-fsyntax-only", "-Xclang", "-ast-dump=json").stdout
    for node in json.loads(tree, object_hook=_with_file_filled_in()).get("inner", ()):
        if source := own.get(_place(node.get("loc", {})).get("file", "")):
            for each in _declarations(node, source, found, prefix):
                found.listed.setdefault(each.spelling, each)
    for name in found.macro_bodies:
        found.listed.setdefault(name, Declaration("constant", name, name))
    return found


def _note_macro(found: Declared, macro: re.Match[str], comment: str) -> None:
    directive, name, takes_arguments, body = macro.groups()
    found.macro_bodies.pop(name, None)
    found.unbound.pop(name, None)
    if takes_arguments:
        found.unbound[name] = "is a macro with parameters"
    elif directive == "define" and body.strip():
        found.macro_bodies[name], found.comments[name] = body.strip(), comment


def _declarations(
    node: _Node, source: "_Source", found: Declared, symbol_prefix: str
) -> Iterator[Declaration]:
    kind, name, inner = node.get("kind"), node.get("name", ""), node.get("inner", ())
    if kind not in ("FunctionDecl", "VarDecl", "TypedefDecl", "RecordDecl", "EnumDecl"):
        if kind == "EnumConstantDecl":
            found.comments[name] = source.comment_of(node)
            yield Declaration("constant", name, name)
        return
    # A struct with no tag takes the name of the typedef that follows it.
    owner = name or source.name_after(node)
    found.comments[owner] = found.comments.get(owner) or source.comment_of(node)
    symbol = node.get("mangledName", "").removeprefix("\x01").removeprefix(symbol_prefix)
    if node.get("storageClass") == "static" or node.get("inline"):
        if kind == "VarDecl":
            yield Declaration("constant", name, name)
        else:
            found.unbound[name] = "is an inline function"
    elif kind == "FunctionDecl":
        names = [each.get("name", "") for each in inner if each.get("kind") == "ParmVarDecl"]
        yield Declaration("function", name, name, symbol, tuple(names))
    elif kind == "VarDecl":
        yield Declaration("variable", name, name, symbol)
    elif name:
        tag = "enum" if kind == "EnumDecl" else node.get("tagUsed", "")
        yield Declaration("type", name, f"{tag} {name}".strip())
    for each in inner if kind in ("RecordDecl", "EnumDecl") else ():
        if each.get("kind") == "FieldDecl":
            found.comments[f"{owner}.{each.get('name')}"] = source.comment_of(each)
        else:
            yield from _declarations(each, source, found, symbol_prefix)


def _with_file_filled_in() -> Callable[[_Node], _Node]:
    """Returns a JSON object hook that gives every source location its file.

    clang's dump names the file only where it differs from that of the previous location.
    """
    current = ""

    def fill(node: _Node) -> _Node:
        nonlocal current
        if "offset" in node:
            current = node["file"] = os.path.normpath(node["file"]) if "file" in node else current
        return node

    return fill


def _place(location: _Node) -> _Node:
    place: _Node = location.get("expansionLoc", location)
    return place


class _Source:
    """A header's text, in which comments are looked up by position."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def comment_of(self, node: _Node) -> str:
        offsets = (_place(node["range"][end]).get("offset", 0) for end in ("begin", "end"))
        first, last = (self._content.count(b"\n", 0, offset) + 1 for offset in offsets)
        return self.comment_at(first, last)

    def comment_at(self, first: int, last: int) -> str:
        """Returns the comment at the end of line `last`, or else the one just above `first`."""
        after, above = self._comments
        return after.get(last) or above.get(first - 1, "")

    def name_after(self, node: _Node) -> str:
        start = _place(node["range"]["end"]).get("offset", 0)
        found = re.match(rb"\}\s*(\w+)", self._content[start : start + 200])
        return found[1].decode() if found else ""

    @functools.cached_property
    def _content(self) -> bytes:
        return self._path.read_bytes()

    @functools.cached_property
    def _comments(self) -> tuple[dict[int, str], dict[int, str]]:
        """The comments after code, by first line, and those that stand alone, by last line."""
        text = self._content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        after, above, line, position = {}, {}, 1, 0
        for found in (each for each in _COMMENT.finditer(text) if each[1]):
            line, position = line + text.count("\n", position, found.start()), found.start()
            words = _DECORATION.sub("", found[1]).strip()
            if text[found.end() : found.end() + 200].partition("\n")[0].strip():
                continue
            if text[text.rfind("\n", 0, position) + 1 : position].strip():
                after[line] = words
            else:
                above[line + found[1].count("\n")] = words
        return after, above
