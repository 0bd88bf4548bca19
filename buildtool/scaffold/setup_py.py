"""Reads the extension modules and the metadata of a setup.py, without running it."""

import ast
import glob
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from buildtool.scaffold.draft import Project

_MAX_DEPTH, _MAX_STEPS = 20, 100_000


@dataclass
class Setup:
    arguments: dict[str, Any] = field(default_factory=dict)
    """Those of `setup()`. A value that only running the file would show is `None`."""
    extensions: list[dict[str, Any]] = field(default_factory=list)
    """The arguments of each `Extension()`, and its class under `kind`."""


def read(project: Project) -> Setup:
    setup = Setup()
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        tree = ast.parse(project.read(PurePosixPath("setup.py")))
        values = _Values(project, tree)
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            name = _called(call)
            given = {each.arg: values.of(each.value) for each in call.keywords if each.arg}
            if name == "setup":
                setup.arguments |= given
            elif name.endswith("Extension"):
                first = dict(zip(("name", "sources"), map(values.of, call.args), strict=False))
                setup.extensions.append({**first, **given, "kind": name})
            elif name == "cythonize" and call.args:
                setup.extensions += _named_by_their_files(project, values.of(call.args[0]))
    return setup


def texts(value: object) -> list[str]:
    """The strings in a value that should be a list of them."""
    return [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)
    ]


def _named_by_their_files(project: Project, patterns: object) -> Iterator[dict[str, Any]]:
    for path in project.with_suffix(".pyx"):
        if any(path.match(pattern) for pattern in texts(patterns) if pattern.strip("./")):
            folders = (p for p in path.parents if project.has(f"{p}/__init__.py") and p.name)
            name = ".".join((*reversed([each.name for each in folders]), path.stem))
            yield {"name": name, "sources": [str(path)], "kind": "Extension"}


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


class _Values:
    """Follows literals, paths and globs through the first assignment to each name."""

    def __init__(self, project: Project, tree: ast.Module) -> None:
        self._project, self._steps = project, 0
        self._assigned: dict[str, ast.expr] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                self._assigned.setdefault(node.targets[0].id, node.value)

    def of(self, node: ast.expr, depth: int = 0) -> Any:
        self._steps += 1
        if depth > _MAX_DEPTH or self._steps > _MAX_STEPS:
            return None
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name) and node.id in self._assigned:
            return self.of(self._assigned[node.id], depth + 1)
        if isinstance(node, ast.List | ast.Tuple):
            return [value for each in node.elts for value in self._items(each, depth + 1)]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            left, right = self.of(node.left, depth + 1), self.of(node.right, depth + 1)
            if isinstance(left, list) or isinstance(right, list):
                return [x for v in (left, right) for x in (v if isinstance(v, list) else [None])]
            return left + right if isinstance(left, str) and isinstance(right, str) else None
        if isinstance(node, ast.Call):
            return self._call(_called(node), [self.of(each, depth + 1) for each in node.args])
        return None

    def _items(self, node: ast.expr, depth: int) -> list[Any]:
        if not isinstance(node, ast.Starred):
            return [self.of(node, depth)]
        value = self.of(node.value, depth)
        return value if isinstance(value, list) else [None]

    def _call(self, name: str, arguments: list[Any]) -> Any:
        if not arguments:
            return None
        if name in ("sorted", "list", "tuple", "str"):
            return arguments[0]
        if texts(arguments) != arguments:
            return None
        if name == "join" and len(arguments) > 1:
            return posixpath.join(*arguments)
        if name == "glob" and not arguments[0].startswith(("/", "..")):
            found = glob.glob(arguments[0], root_dir=self._project.folder, recursive=True)
            return sorted(each.replace("\\", "/") for each in found)
        return None
